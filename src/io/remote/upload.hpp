#pragma once

#include <deque>
#include <future>

#include "io/remote/client.hpp"
#include "io/storage/storage.hpp"

namespace lumi_pack::io::remote {

/// Throws UsageError unless `location`, which is remote, is in a bucket and there are keys for it. It makes
/// no request.
void require_writable(const Location& location);

/// An object that appears under its name whole or not at all. A large one goes in parts, several at once, and
/// the server checks each against its MD5 sum. Destruction before `publish` takes the parts back.
/// Several processes may upload the same bytes under one name at once.
class Upload {
 public:
  /// `bytes` is the size that it will have. Throws as `require_writable` does.
  Upload(const Location& location, std::uint64_t bytes);
  Upload(const Upload&) = delete;
  ~Upload();

  void append(ByteSpan bytes);
  void publish();

 private:
  void begin_parts();
  void abort_others() const;
  void send_part();
  void await_part();
  [[nodiscard]] Request request(std::string method, const std::string& query, ByteSpan body = {}) const;
  [[nodiscard]] Response send(const Request& request) const;

  Location location_;
  std::shared_ptr<const Client> client_;
  std::uint64_t bytes_;
  std::uint64_t part_bytes_;
  Bytes part_;
  std::string id_query_;  ///< Empty unless there are parts on the server.
  std::vector<std::string> etags_;
  std::deque<std::future<std::string>> under_way_;
};

}  // namespace lumi_pack::io::remote
