#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/bytes/bytes.hpp"
#include "io/remote/account.hpp"

namespace lumi_pack::io::remote {

struct Request {
  std::string method = "GET";
  /// Encoded, with the query's names in order and each followed by "=". Older libcurl signs it as it stands.
  std::string url;
  std::vector<std::string> headers;
  ByteSpan body;
  /// If `out` is not empty, the request is for that many bytes from `offset`, and they go there.
  std::uint64_t offset = 0;
  std::span<std::uint8_t> out;
  bool slow = false;  ///< Whether the server may rightly think for minutes.
};

struct Response {
  int status = 0;                              ///< 0 if none came.
  std::map<std::string, std::string> headers;  ///< By their names in lower case.
  std::string body;                            ///< Unless it went to `out`.
  std::size_t received = 0;                    ///< In `out`.
  std::string failure;                         ///< Why the exchange broke off, if it did.
  bool failure_lasts = false;                  ///< Whether it would do so again, as for a bad certificate.

  /// Empty if there is none.
  [[nodiscard]] std::string header(const std::string& name) const;
  /// The number after the first `mark` in a header, or at its start.
  [[nodiscard]] std::optional<std::uint64_t> number(const std::string& name,
                                                    std::string_view mark = {}) const;
};

/// One attempt, signed if the account has keys. Only an unsigned GET follows a redirect.
[[nodiscard]] Response exchange(const Account& account, const Request& request);

/// With %XX for all but letters, digits, "-._~" and what is in `kept`.
[[nodiscard]] std::string url_encoded(std::string_view text, std::string_view kept = {});

/// The Date header less this machine's time, in seconds. 0 if there is none.
[[nodiscard]] std::int64_t clock_difference(const Response& response);

}  // namespace lumi_pack::io::remote
