// A server's own words are never quoted, apart from the name of the error: some repeat the request's key or
// token.
#include "io/remote/client.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <pugixml.hpp>
#include <random>

#include "io/storage/retry.hpp"

namespace lumi_pack::io::remote {
namespace {

using std::chrono::milliseconds;

// S3 refuses a request that was signed further from its own time.
constexpr std::int64_t max_clock_seconds = 15 * 60;

bool is_among(std::string_view code, std::initializer_list<std::string_view> codes) {
  return std::ranges::count(codes, code) > 0;
}

std::string if_plain(const std::string& word) {
  return word.size() <= 40 && url_encoded(word) == word ? word : "";
}

bool has_wrong_clock(const Response& response, const std::string& code) {
  return code == "RequestTimeTooSkewed" ||
         (response.status == 403 && std::abs(clock_difference(response)) > max_clock_seconds);
}

bool may_pass(const Response& response, const std::string& code) {
  // BadDigest: the bytes were changed on their way there.
  return response.status == 408 || response.status == 429 ||
         (response.status >= 500 && response.status != 501) ||
         is_among(code, {"InternalError", "SlowDown", "ServiceUnavailable", "RequestTimeout", "BadDigest",
                         "IncompleteBody"});
}

std::string cause_of_refusal(const Response& response, const std::string& code, const Account& account) {
  const std::string& origin = account.keys.origin;
  const bool is_signed = !account.keys.id.empty();
  const std::string region = if_plain(response.header("x-amz-bucket-region"));
  if (code == "NoSuchBucket")
    return "there is no such bucket; check its name, or make it with `rclone mkdir`";
  if (code == "QuotaExceeded") return "the quota of bytes or of objects is used up";
  if (is_signed && has_wrong_clock(response, code)) {
    const std::int64_t seconds = clock_difference(response);
    if (std::abs(seconds) < 60) return "this machine's clock is wrong, so the server refuses its signatures";
    return fmt::format("this machine's clock is {} minutes {} the server's, which refuses its signatures",
                       (std::abs(seconds) + 30) / 60, seconds > 0 ? "behind" : "ahead of");
  }
  if (is_among(code, {"InvalidAccessKeyId", "ExpiredToken", "InvalidToken", "TokenRefreshRequired"}))
    return fmt::format("the key from {} has expired or is unknown there; renew it", origin);
  if (code == "SignatureDoesNotMatch") return fmt::format("the secret key from {} is wrong", origin);
  if (!region.empty() && region != account.region && response.status != 403)
    return fmt::format("the bucket is in the region {}; set AWS_REGION, or the remote's region, to that",
                       region);
  if (response.status / 100 == 3)
    return "the server redirects, and keys are sent only to the endpoint; correct that";
  if (response.status != 401 && response.status != 403) return "the server refuses the request";
  if (is_signed) return fmt::format("access is denied to the key from {}, which may have expired", origin);
  if (account.endpoint.empty()) return "it is not public, or does not exist";
  return fmt::format("it is not public or does not exist, and no keys were found; {}", how_to_give_keys);
}

// Up to half as long as the server has been busy, so pauses grow exponentially. Chance keeps ranks apart.
milliseconds pause_while_busy(std::atomic<std::int64_t>& since_ms, const Response& response) {
  const std::int64_t now =
      duration_cast<milliseconds>(std::chrono::steady_clock::now().time_since_epoch()).count();
  std::int64_t since = 0;
  if (since_ms.compare_exchange_strong(since, now)) since = now;
  const std::int64_t longest = std::clamp<std::int64_t>((now - since) / 2, 50, 15'000);
  const std::uint64_t asked = std::min<std::uint64_t>(response.number("retry-after").value_or(0), 3600);
  return milliseconds(asked * 1000 + longest / 2 + std::random_device()() % (longest / 2));
}

}  // namespace

std::string error_code(const Response& response) {
  pugi::xml_document document;
  document.load_buffer(response.body.data(), response.body.size());
  return if_plain(document.child("Error").child_value("Code"));
}

// Completing an upload can fail after the status 200 has been sent.
bool succeeded(const Response& response) {
  return response.status / 100 == 2 && response.failure.empty() && error_code(response).empty();
}

bool is_absent(const Response& response) {
  return response.status == 404 && response.failure.empty() && error_code(response) != "NoSuchBucket";
}

bool is_withheld(const Response& response) {
  return response.status == 403 && is_among(error_code(response), {"", "AccessDenied"});
}

std::string Client::key(const std::filesystem::path& path) const {
  return path.native().substr(std::min(name_.size() + 1, path.native().size()));
}

std::string Client::url(const std::filesystem::path& path) const {
  return url_ + url_encoded(path.native().substr(name_.size()), "/");
}

Response Client::send(const Request& request) const {
  Response response = exchange(account_, request);
  if (response.status / 100 == 2) busy_since_ms_ = 0;
  return response;
}

void Client::fail(const Response& response, const std::filesystem::path& path,
                  std::string_view action) const {
  const std::string code = error_code(response);
  const auto text = [&](std::string_view cause) {
    std::string facts = response.status >= 300 ? fmt::format("HTTP {}", response.status) : "";
    if (!code.empty()) facts += (facts.empty() ? "" : " ") + code;
    if (is_s3()) facts += (facts.empty() ? "at " : " from ") + account_.endpoint;
    return fmt::format("{}: cannot {}: {}{}", path.string(), action, cause,
                       facts.empty() ? "" : " (" + facts + ")");
  };
  if (response.failure_lasts) give_up(text(response.failure));
  // Without its body, a refusal does not say what it is.
  if (!response.failure.empty() && code.empty()) throw TransientError(text(response.failure));
  if (may_pass(response, code)) {
    const bool throttles = response.status == 429 || response.status == 503;
    throw TransientError(text(throttles ? "the server is busy" : "the server failed"), false,
                         pause_while_busy(busy_since_ms_, response));
  }
  if (is_absent(response) && code != "NoSuchUpload") throw IoError(text("there is no such file"));
  give_up(text(cause_of_refusal(response, code, account_)));
}

}  // namespace lumi_pack::io::remote
