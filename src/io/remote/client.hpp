#pragma once

#include <atomic>
#include <filesystem>
#include <string>

#include "io/remote/http.hpp"

namespace lumi_pack::io::remote {

constexpr std::string_view how_to_give_keys =
    "run lumio-conf on LUMI, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or write "
    "REMOTE:bucket/prefix for a "
    "remote of rclone that has keys";

/// Speaks to one bucket or web server, and knows what its refusals mean. Any number of threads may use it.
class Client {
 public:
  /// Paths begin with `name`, such as "s3://bucket", which stands for `url`.
  Client(std::string name, std::string url, Account account)
      : name_(std::move(name)), url_(std::move(url)), account_(std::move(account)) {}

  [[nodiscard]] const Account& account() const { return account_; }
  [[nodiscard]] bool is_s3() const { return !account_.endpoint.empty(); }
  /// What follows the name and a slash.
  [[nodiscard]] std::string key(const std::filesystem::path& path) const;
  [[nodiscard]] std::string url(const std::filesystem::path& path) const;
  [[nodiscard]] const std::string& root_url() const { return url_; }

  /// One attempt, whatever comes of it.
  [[nodiscard]] Response send(const Request& request) const;

  /// Throws TransientError for what may pass, and IoError if there is no such file. Anything else would fail
  /// for every file, so it gives up: a refused key must not be taken for damage.
  [[noreturn]] void fail(const Response& response, const std::filesystem::path& path,
                         std::string_view action) const;

 private:
  std::string name_;
  std::string url_;
  Account account_;
  mutable std::atomic<std::int64_t> busy_since_ms_ = 0;  ///< 0 while the server copes.
};

/// S3's name for the error, such as "NoSuchKey". Empty if there is none.
[[nodiscard]] std::string error_code(const Response& response);
[[nodiscard]] bool succeeded(const Response& response);
/// Whether the file is not there, though its bucket is.
[[nodiscard]] bool is_absent(const Response& response);
/// Whether the server will not show this one thing, with nothing wrong with the keys.
[[nodiscard]] bool is_withheld(const Response& response);

}  // namespace lumi_pack::io::remote
