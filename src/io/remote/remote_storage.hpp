#pragma once

#include "io/remote/client.hpp"
#include "io/remote/read_ahead.hpp"
#include "io/storage/storage.hpp"

namespace lumi_pack::io::remote {

/// An S3 bucket or a web server. Neither has real folders, so a name without an ending is taken for one, as
/// is any other that is no file.
class RemoteStorage final : public Storage {
 public:
  /// `read_ahead` may be null.
  RemoteStorage(std::shared_ptr<const Client> client, std::shared_ptr<ReadAhead> read_ahead)
      : client_(std::move(client)), read_ahead_(std::move(read_ahead)) {}

  [[nodiscard]] const std::shared_ptr<const Client>& client() const { return client_; }

  [[nodiscard]] std::shared_ptr<const File> open(const std::filesystem::path& path) const override;
  [[nodiscard]] bool present(const std::filesystem::path& path) const override;
  [[nodiscard]] bool is_folder(const std::filesystem::path& path) const override;
  /// Of files only, and none where the server will not list them.
  [[nodiscard]] std::vector<std::string> names_in(const std::filesystem::path& folder) const override;
  [[nodiscard]] std::filesystem::path absolute(const std::filesystem::path& path) const override {
    return path;
  }
  /// A block takes about 70 ms on one connection, so this many fill a link of 10 Gbit/s.
  [[nodiscard]] RequestLimits request_limits() const override {
    return {.at_once = 24, .max_bytes = 5 << 20};
  }

 private:
  [[nodiscard]] bool may_be_file(const std::filesystem::path& path) const;
  [[nodiscard]] Response ask_for_start(const std::filesystem::path& path, std::span<std::uint8_t> out) const;

  std::shared_ptr<const Client> client_;
  std::shared_ptr<ReadAhead> read_ahead_;
};

}  // namespace lumi_pack::io::remote
