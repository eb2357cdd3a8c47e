#include "io/remote/upload.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <pugixml.hpp>
#include <sstream>
#include <utility>

#include "io/remote/remote_storage.hpp"
#include "io/storage/retry.hpp"

namespace lumi_pack::io::remote {
namespace {

constexpr std::uint64_t least_part_bytes = 8 << 20;
// As lumio-conf tells rclone.
constexpr std::uint64_t max_parts = 1000;
constexpr std::size_t parts_at_once = 3;
constexpr std::chrono::milliseconds time_to_abort{500};

const std::shared_ptr<const Client>& client_of(const Location& location) {
  return dynamic_cast<const RemoteStorage&>(location.storage()).client();
}

std::string md5_header(ByteSpan bytes) {
  std::array<unsigned char, 16> sum{};
  std::array<unsigned char, 25> text{};
  if (EVP_Digest(bytes.data(), bytes.size(), sum.data(), nullptr, EVP_md5(), nullptr) != 1)
    throw IoError("this OpenSSL has no MD5, which an upload needs");
  const int length = EVP_EncodeBlock(text.data(), sum.data(), sum.size());
  return "Content-MD5: " + std::string(as_text(ByteSpan(text).first(length)));
}

pugi::xml_document parsed(const Response& response) {
  pugi::xml_document document;
  document.load_buffer(response.body.data(), response.body.size());
  return document;
}

}  // namespace

void require_writable(const Location& location) {
  const Client& client = *client_of(location);
  if (!client.is_s3()) {
    throw UsageError(location.path().string() +
                     ": can only be read; write to s3://bucket/prefix or REMOTE:bucket/prefix");
  }
  // A server refuses an unsigned upload only once it has the bytes, and a stranger's open bucket takes them.
  if (client.account().keys.id.empty()) {
    throw UsageError(fmt::format("{}: nothing was sent to {}, since no keys were found; {}",
                                 location.path().string(), client.account().endpoint, how_to_give_keys));
  }
}

Upload::Upload(const Location& location, std::uint64_t bytes)
    : location_(location),
      client_(client_of(location)),
      bytes_(bytes),
      part_bytes_(std::max(least_part_bytes, bytes / max_parts + 1)) {
  require_writable(location);
}

// Parts that are left behind count against the quota.
Upload::~Upload() {
  under_way_.clear();
  if (id_query_.empty()) return;
  const auto tick = [end = std::chrono::steady_clock::now() + time_to_abort] {
    if (std::chrono::steady_clock::now() > end) throw Outage("no answer");
  };
  try {
    const RetryScope scope({std::make_shared<RetryBudget>(0), tick});
    std::ignore = client_->send(request("DELETE", id_query_));
  } catch (const std::exception&) {
    return;  // The next upload of this name takes them back.
  }
}

Request Upload::request(std::string method, const std::string& query, ByteSpan body) const {
  Request made{.method = std::move(method),
               .url = client_->url(location_.path()) + (query.empty() ? "" : "?") + query,
               .body = body};
  if (made.method == "DELETE") return made;
  made.headers = {"Content-Type: application/octet-stream"};
  if (made.method == "PUT") made.headers.push_back(md5_header(body));
  const bool creates = query.empty() || query == "uploads=";
  if (creates && !client_->account().acl.empty())
    made.headers.push_back("x-amz-acl: " + client_->account().acl);
  return made;
}

Response Upload::send(const Request& request) const {
  return retrying([&] {
    Response response = client_->send(request);
    // Another process has finished the object and ended this upload. Or an earlier attempt to finish it
    // worked, and only its answer was lost.
    const bool is_finished =
        error_code(response) == "NoSuchUpload" && location_.present() && location_.open()->size() == bytes_;
    if (!succeeded(response) && !is_finished) client_->fail(response, location_.path(), "write");
    return response;
  });
}

// What a killed run left cannot be told from another process's work, so this waits until the object is there.
// Not every server lists uploads, and not every key may.
void Upload::abort_others() const {
  const std::string key = client_->key(location_.path());
  const auto listing = parsed(
      client_->send({.url = fmt::format("{}?prefix={}&uploads=", client_->root_url(), url_encoded(key))}));
  for (const pugi::xml_node upload : listing.document_element().children("Upload")) {
    if (upload.child_value("Key") != key) continue;
    std::ignore = client_->send(request("DELETE", "uploadId=" + url_encoded(upload.child_value("UploadId"))));
  }
}

void Upload::begin_parts() {
  const std::string id = parsed(send(request("POST", "uploads="))).document_element().child_value("UploadId");
  if (id.empty())
    throw IoError(location_.path().string() + ": cannot write: the server takes no upload in parts");
  id_query_ = "uploadId=" + url_encoded(id);
}

void Upload::await_part() {
  while (under_way_.front().wait_for(std::chrono::milliseconds(50)) != std::future_status::ready)
    check_for_stop();
  etags_.push_back(under_way_.front().get());
  under_way_.pop_front();
}

void Upload::send_part() {
  if (id_query_.empty()) begin_parts();
  if (under_way_.size() == parts_at_once) await_part();
  const std::string query = fmt::format("partNumber={}&{}", etags_.size() + under_way_.size() + 1, id_query_);
  under_way_.push_back(std::async(
      std::launch::async, [this, query, part = std::exchange(part_, {}), how = retry_settings_for_helper()] {
        const RetryScope scope(how);
        return send(request("PUT", query, part)).header("etag");
      }));
}

void Upload::append(ByteSpan bytes) {
  while (!bytes.empty()) {
    if (part_.size() == part_bytes_) send_part();
    part_.reserve(std::min(part_bytes_, bytes_));
    const std::size_t count = std::min<std::size_t>(bytes.size(), part_bytes_ - part_.size());
    part_.insert(part_.end(), bytes.begin(), bytes.begin() + count);
    bytes = bytes.subspan(count);
  }
}

void Upload::publish() {
  if (id_query_.empty()) {
    std::ignore = send(request("PUT", "", part_));
    return;
  }
  send_part();
  while (!under_way_.empty()) await_part();
  pugi::xml_document document;
  pugi::xml_node list = document.append_child("CompleteMultipartUpload");
  for (std::size_t i = 0; i < etags_.size(); ++i) {
    pugi::xml_node part = list.append_child("Part");
    part.append_child("PartNumber").text() = static_cast<unsigned>(i + 1);
    part.append_child("ETag").text() = etags_[i].c_str();
  }
  std::ostringstream text;
  document.save(text, "", pugi::format_raw);
  const std::string body = text.str();
  Request completion = request("POST", id_query_, as_bytes(body));
  completion.slow = true;
  std::ignore = send(completion);
  id_query_.clear();
  abort_others();
}

}  // namespace lumi_pack::io::remote
