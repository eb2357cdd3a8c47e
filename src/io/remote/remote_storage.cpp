#include "io/remote/remote_storage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <pugixml.hpp>

#include "io/remote/object.hpp"
#include "io/storage/retry.hpp"

namespace lumi_pack::io::remote {
namespace {

namespace fs = std::filesystem;

// Most manifests come whole with the request that opens them.
constexpr std::size_t manifest_head_bytes = 256 << 10;

// An empty file has no first byte, which is status 416.
bool is_file(const Response& response) {
  return (response.status / 100 == 2 && response.failure.empty()) || response.status == 416;
}

}  // namespace

// The name of a bucket or a host may have dots too.
bool RemoteStorage::may_be_file(const fs::path& path) const {
  const bool is_top =
      client_->is_s3() ? client_->key(path).empty() : std::ranges::count(path.native(), '/') == 2;
  return !is_top && path.has_extension();
}

// Not a HEAD request, whose refusal has no body to say why.
Response RemoteStorage::ask_for_start(const fs::path& path, std::span<std::uint8_t> out) const {
  return client_->send({.url = client_->url(path), .out = out});
}

std::shared_ptr<const File> RemoteStorage::open(const fs::path& path) const {
  Bytes head(path.extension() == ".json" ? manifest_head_bytes : 1);
  const Response response = ask_for_start(path, head);
  const bool has_part = response.received > 0 && response.headers.contains("content-range");
  if (!is_file(response) && !has_part) client_->fail(response, path, "open");
  const auto object = std::make_shared<Object>(client_, path, response, std::move(head));
  return read_ahead_ && object->size() > response.received ? read_ahead_->around(object) : object;
}

bool RemoteStorage::present(const fs::path& path) const {
  if (!may_be_file(path)) return true;
  Bytes first(1);
  const Response response = ask_for_start(path, first);
  if (!is_file(response) && !is_absent(response)) client_->fail(response, path, "open");
  return is_file(response);
}

bool RemoteStorage::is_folder(const fs::path& path) const {
  if (!may_be_file(path)) return true;
  Bytes first(1);
  const Response response = ask_for_start(path, first);
  if (is_absent(response) || is_withheld(response)) return true;
  if (!is_file(response)) client_->fail(response, path, "open");
  // A web server shows a folder as a page, and some S3 tools mark one with an empty file.
  return response.status == 416 || response.number("content-length") == 0 ||
         response.header("content-type").starts_with("text/html");
}

std::vector<std::string> RemoteStorage::names_in(const fs::path& folder) const {
  if (!client_->is_s3()) return {};
  const std::string prefix = client_->key(folder).empty() ? "" : client_->key(folder) + '/';
  std::vector<std::string> names;
  for (std::string marker;;) {
    const Response response =
        client_->send({.url = fmt::format("{}?delimiter=%2F&{}prefix={}", client_->root_url(), marker,
                                          url_encoded(prefix))});
    if (is_absent(response) || is_withheld(response)) return {};
    if (!succeeded(response)) client_->fail(response, folder, "list");
    pugi::xml_document document;
    document.load_buffer(response.body.data(), response.body.size());
    const pugi::xml_node page = document.child("ListBucketResult");
    std::string last;
    for (const pugi::xml_node entry : page.children("Contents")) {
      last = entry.child_value("Key");
      if (last.size() > prefix.size()) names.push_back(last.substr(prefix.size()));
    }
    if (const std::string next = page.child_value("NextMarker"); !next.empty()) last = next;
    const std::string following = "marker=" + url_encoded(last) + '&';
    if (!page.child("IsTruncated").text().as_bool() || last.empty() || following == marker) break;
    marker = following;
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace lumi_pack::io::remote
