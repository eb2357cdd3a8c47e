#include "io/remote/http.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>

#include "io/messages/text.hpp"
#include "io/remote/connection.hpp"
#include "io/storage/retry_settings.hpp"

namespace lumi_pack::io::remote {
namespace {

constexpr std::size_t max_body_bytes = 16 << 20;
constexpr long buffer_bytes = 256 << 10;

struct Transfer {
  const Request& request;
  Response response;
  bool unwanted = false;  // Whether we broke it off ourselves.
};

std::size_t take_header(char* data, std::size_t /*one*/, std::size_t count, Transfer* transfer) {
  std::string_view line(data, count);
  line = line.substr(0, line.find_last_not_of(" \t\r\n") + 1);
  Response& response = transfer->response;
  if (line.starts_with("HTTP/")) {
    response = {};  // What came before was a redirect or a "100 Continue".
    line.remove_prefix(line.find(' ') + 1);
    std::from_chars(line.data(), line.data() + line.size(), response.status);
  } else if (const std::size_t colon = line.find(':'); colon != line.npos) {
    const std::size_t value = std::min(line.find_first_not_of(" \t", colon + 1), line.size());
    response.headers[lower(line.substr(0, colon))] = line.substr(value);
  }
  return count;
}

std::size_t take_body(char* data, std::size_t /*one*/, std::size_t count, Transfer* transfer) {
  Response& response = transfer->response;
  const std::span<std::uint8_t> out = transfer->request.out;
  const bool is_content = !out.empty() && response.status / 100 == 2;
  // A server that ignores the range would send a whole shard.
  transfer->unwanted =
      count > (is_content ? out.size() - response.received : max_body_bytes - response.body.size());
  if (transfer->unwanted) return 0;
  if (is_content) {
    std::memcpy(out.data() + response.received, data, count);
    response.received += count;
  } else {
    response.body.append(data, count);
  }
  return count;
}

// Short enough to leave time for further attempts.
double stall_seconds(const Request& request) {
  const double usual =
      retry_settings().budget ? std::clamp(retry_settings().budget->seconds / 4, 2.0, 20.0) : 10;
  return request.slow ? 15 * usual : usual;
}

void set_security(Connection& connection, const Account& account, const Request& request) {
  connection.set(CURLOPT_PROTOCOLS_STR, "http,https");
  if (!account.certificates.empty()) connection.set(CURLOPT_CAINFO, account.certificates.c_str());
  if (!account.keys.id.empty()) {
    connection.set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", account.region).c_str());
    connection.set(CURLOPT_USERNAME, account.keys.id.c_str());
    connection.set(CURLOPT_PASSWORD, account.keys.secret.c_str());
  } else if (request.method == "GET") {
    connection.set(CURLOPT_FOLLOWLOCATION, 1L);
    connection.set(CURLOPT_MAXREDIRS, 8L);
    connection.set(CURLOPT_REDIR_PROTOCOLS_STR, request.url.starts_with("https:") ? "https" : "http,https");
  }
}

auto header_list(const Keys& keys, std::vector<std::string> lines) {
  if (!keys.id.empty()) {
    lines.emplace_back("x-amz-content-sha256: UNSIGNED-PAYLOAD");
    if (!keys.token.empty()) lines.push_back("x-amz-security-token: " + keys.token);
  }
  curl_slist* list = nullptr;
  for (const std::string& line : lines) list = curl_slist_append(list, line.c_str());
  return std::unique_ptr<curl_slist, void (*)(curl_slist*)>(list, curl_slist_free_all);
}

void explain(CURLcode code, const Account& account, Response& response) {
  constexpr std::array untrusted{CURLE_PEER_FAILED_VERIFICATION, CURLE_SSL_CACERT_BADFILE};
  constexpr std::array lasting{CURLE_URL_MALFORMAT, CURLE_TOO_MANY_REDIRECTS, CURLE_UNSUPPORTED_PROTOCOL};
  response.failure = curl_easy_strerror(code);
  response.failure_lasts = std::ranges::count(untrusted, code) + std::ranges::count(lasting, code) > 0;
  if (code == CURLE_OPERATION_TIMEDOUT) response.failure = "the server stalled";
  if (code == CURLE_PARTIAL_FILE) response.failure = "the answer was cut short";
  if (code == CURLE_UNSUPPORTED_PROTOCOL && response.status / 100 == 3)
    response.failure = "the server redirects to an address that is not https";
  if (std::ranges::count(untrusted, code) > 0) {
    response.failure = fmt::format(
        "the server's certificate cannot be verified with {}; SSL_CERT_FILE or AWS_CA_BUNDLE names those to "
        "trust",
        account.certificates.empty() ? "libcurl's own list" : account.certificates);
  }
}

}  // namespace

Response exchange(const Account& account, const Request& request) {
  Transfer transfer{request};
  const auto headers = header_list(account.keys, request.headers);
  auto connection = Connection::take();
  connection->set(CURLOPT_URL, request.url.c_str());
  connection->set(CURLOPT_USERAGENT, "lumi-pack");
  connection->set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  connection->set(CURLOPT_HTTPHEADER, headers.get());
  connection->set(CURLOPT_BUFFERSIZE, buffer_bytes);
  connection->set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  connection->set(CURLOPT_HEADERFUNCTION, take_header);
  connection->set(CURLOPT_HEADERDATA, &transfer);
  connection->set(CURLOPT_WRITEFUNCTION, take_body);
  connection->set(CURLOPT_WRITEDATA, &transfer);
  set_security(*connection, account, request);
  if (!request.out.empty()) {
    const std::uint64_t last = request.offset + request.out.size() - 1;
    connection->set(CURLOPT_RANGE, fmt::format("{}-{}", request.offset, last).c_str());
  }
  if (request.method != "GET") connection->set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method == "PUT" || request.method == "POST") {
    connection->set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    connection->set(CURLOPT_POSTFIELDS, request.body.empty() ? "" : as_text(request.body).data());
  }
  const CURLcode code = connection->run(stall_seconds(request));
  Connection::give_back(std::move(connection));
  if (code != CURLE_OK && !transfer.unwanted) explain(code, account, transfer.response);
  return std::move(transfer.response);
}

std::string Response::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found != headers.end() ? found->second : "";
}

std::optional<std::uint64_t> Response::number(const std::string& name, std::string_view mark) const {
  const std::string text = header(name);
  const std::size_t at = text.find(mark);
  std::uint64_t value = 0;
  if (at == text.npos ||
      std::from_chars(&text[at + mark.size()], text.data() + text.size(), value).ec != std::errc())
    return std::nullopt;
  return value;
}

std::string url_encoded(std::string_view text, std::string_view kept) {
  constexpr std::string_view plain = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~";
  std::string encoded;
  for (const char letter : text) {
    const bool stays = plain.find(letter) != plain.npos || kept.find(letter) != kept.npos;
    encoded += stays ? std::string(1, letter) : fmt::format("%{:02X}", static_cast<std::uint8_t>(letter));
  }
  return encoded;
}

std::int64_t clock_difference(const Response& response) {
  const std::time_t theirs = curl_getdate(response.header("date").c_str(), nullptr);
  return theirs < 0 ? 0 : theirs - std::time(nullptr);
}

}  // namespace lumi_pack::io::remote
