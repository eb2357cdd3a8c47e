#include "io/remote/object.hpp"

#include <algorithm>

#include "io/bytes/checksum.hpp"
#include "io/storage/retry.hpp"

namespace lumi_pack::io::remote {
namespace {

constexpr int past_the_end = 416;

}  // namespace

Object::Object(std::shared_ptr<const Client> client, const std::filesystem::path& path,
               const Response& response, Bytes head)
    : client_(std::move(client)), etag_(response.header("etag")), head_(std::move(head)) {
  name_ = path;
  size_ = response.status == past_the_end ? 0 : whole_size(response, 0);
  head_.resize(response.received);
}

std::uint64_t Object::version() const { return checksum(as_bytes(etag_)); }

std::uint64_t Object::whole_size(const Response& response, std::uint64_t offset) const {
  // The header decides, since rclone's server gives a range the status of a whole file.
  if (response.header("content-range").empty()) {
    // That is a right answer if the range covers all of the file.
    if (offset == 0 && response.number("content-length") == response.received) return response.received;
    if (!response.failure.empty()) client_->fail(response, name_, "read");
  } else if (const auto size = response.number("content-range", "/");
             size && response.number("content-range", " ") == offset) {
    return *size;
  }
  give_up(name_ + ": cannot read: the server ignores requests for a range of bytes, which streaming needs");
}

std::size_t Object::read_once(std::uint64_t offset, std::span<std::uint8_t> out) const {
  if (offset + out.size() <= head_.size()) {
    std::copy_n(head_.begin() + offset, out.size(), out.begin());
    return out.size();
  }
  const Response response = client_->send({.url = client_->url(name_), .offset = offset, .out = out});
  const bool answered = response.status / 100 == 2;
  if (response.status == past_the_end ||
      (answered && (whole_size(response, offset) != size_ || response.header("etag") != etag_))) {
    give_up(name_ + ": was replaced while it was open; open it again");
  }
  // What came before a connection broke is good, and the next request asks for the rest.
  if (response.received > 0) return response.received;
  if (succeeded(response)) throw TransientError(name_ + ": cannot read: the answer was empty");
  client_->fail(response, name_, "read");
}

}  // namespace lumi_pack::io::remote
