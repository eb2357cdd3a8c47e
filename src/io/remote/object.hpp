#pragma once

#include <memory>

#include "io/remote/client.hpp"
#include "io/storage/file.hpp"

namespace lumi_pack::io::remote {

/// A file on a server. It holds no connection. Each read is a ranged request, whose answer must have the size
/// and the ETag that the first one had.
class Object final : public File {
 public:
  /// From the server's successful answer to a request for the bytes in `head`, which are the first.
  Object(std::shared_ptr<const Client> client, const std::filesystem::path& path, const Response& response,
         Bytes head);

  [[nodiscard]] std::uint64_t version() const override;
  [[nodiscard]] std::int64_t mtime_ns() const override { return 0; }
  [[nodiscard]] int descriptor() const override { return -1; }

 private:
  [[nodiscard]] std::size_t read_once(std::uint64_t offset, std::span<std::uint8_t> out) const override;
  /// The size of the whole file, from an answer that must begin at `offset`.
  [[nodiscard]] std::uint64_t whole_size(const Response& response, std::uint64_t offset) const;

  std::shared_ptr<const Client> client_;
  std::string etag_;
  Bytes head_;
};

}  // namespace lumi_pack::io::remote
