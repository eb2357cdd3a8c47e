#include "io/remote/locate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/local/paths.hpp"
#include "io/messages/text.hpp"
#include "io/remote/remote_storage.hpp"

namespace lumi_pack::io {
namespace {

namespace fs = std::filesystem;

enum class Kind { local, s3, web, rclone, unknown };

struct Address {
  Kind kind = Kind::local;
  std::string start;  // Before the colon.
  std::string rest;   // After it and any slashes.
};

// An address goes into messages and pickles, so one that may hold a secret is refused and never repeated.
[[noreturn]] void refuse_login() {
  throw UsageError(
      "an address may hold no user, password, ? or #; use s3://, with the keys in the AWS variables");
}

// rclone takes settings within an address, as in ":s3,NAME=VALUE:bucket" and "REMOTE,NAME=VALUE:bucket". A
// value may hold slashes and colons.
bool is_connection_string(const std::string& text) {
  const std::size_t comma = text.find(',');
  const std::size_t equals = text.find('=', comma);
  const bool has_setting = equals < text.find_first_of(":/", 1);
  if (text.starts_with(':')) return has_setting || text.find(':', 1) < text.find('/');
  return has_setting && text.find(':', equals) != text.npos;
}

// Python's pathlib turns "s3://" into "s3:/", so one slash is enough.
Address parse(const fs::path& typed) {
  const std::string& text = typed.native();
  if (is_connection_string(text) && !present(*typed.begin())) {
    throw UsageError(
        "the address is a connection string of rclone, which may hold a key and is not read; save it as a "
        "remote with `rclone config`, and write REMOTE:bucket/prefix. A local path of that form needs ./ in "
        "front");
  }
  const std::size_t colon = text.find_first_of(":/");
  if (colon == 0 || colon == text.npos || text[colon] != ':' || present(typed)) return {};
  const std::size_t after = std::min(text.find_first_not_of('/', colon + 1), text.size());
  const std::string start = text.substr(0, colon);
  const std::string rest = text.substr(after);
  if (const std::string scheme = lower(start); after > colon + 1) {
    if (scheme == "s3") return {Kind::s3, scheme, rest};
    if (scheme == "https" || scheme == "http") return {Kind::web, scheme, rest};
  }
  if (present(*typed.begin())) return {};
  return {std::ranges::count(remote::rclone_remotes(), start) > 0 ? Kind::rclone : Kind::unknown, start,
          rest};
}

[[noreturn]] void refuse_unknown(const fs::path& typed, const Address& address) {
  if (address.rest.find_first_of("@?") != address.rest.npos) refuse_login();
  if (typed.native().starts_with(address.start + "://"))
    throw IoError(address.start +
                  "://: is no kind of address that can be read; those are s3:// and https://");
  const std::vector<std::string> remotes = remote::rclone_remotes();
  throw IoError(
      fmt::format("{}: does not exist here, and {}: {}", typed.string(), remote::rclone_file().string(),
                  remotes.empty() ? "has no remotes" : unknown_choice("remote", address.start, remotes)));
}

}  // namespace

Location locate(const fs::path& typed, Reading reading) {
  const Address address = parse(typed);
  if (address.kind == Kind::local) return {typed};
  if (address.kind == Kind::unknown) refuse_unknown(typed, address);
  const std::string start = address.start + (address.kind == Kind::rclone ? ":" : "://");
  const std::size_t slash = std::min(address.rest.find('/'), address.rest.size());
  const std::string top = address.rest.substr(0, slash);  // The bucket or the host.
  const bool is_web = address.kind == Kind::web;
  // A secret may hold a slash.
  const bool has_login =
      top.find('@') != top.npos || (top.find(':') != top.npos && address.rest.find('@') != top.npos);
  if (has_login || (is_web && address.rest.find_first_of("?#") != top.npos)) refuse_login();
  if (top.empty()) throw UsageError(fmt::format("{}: names no {}", start, is_web ? "host" : "bucket"));
  std::string below = fs::path(address.rest.substr(slash)).lexically_normal();
  below.erase(below.find_last_not_of('/') + 1);

  std::shared_ptr<remote::Client> client;
  if (is_web) {
    // What was typed may be encoded already. The names that are added to it are not.
    const std::string url = start + top + remote::url_encoded(below, "/%:@+,=&;!$'()*");
    client = std::make_shared<remote::Client>(start + top + below, url, remote::web_account());
  } else {
    remote::Account account =
        address.kind == Kind::s3 ? remote::s3_account() : remote::rclone_account(address.start);
    std::string url = account.endpoint + '/' + remote::url_encoded(top);
    client = std::make_shared<remote::Client>(start + top, std::move(url), std::move(account));
  }
  const auto read_ahead = reading == Reading::in_order ? std::make_shared<remote::ReadAhead>() : nullptr;
  return {start + top + below, std::make_shared<remote::RemoteStorage>(std::move(client), read_ahead)};
}

bool is_remote(const Location& location) {
  return dynamic_cast<const remote::RemoteStorage*>(&location.storage()) != nullptr;
}

void require_local(const fs::path& typed, std::string_view what) {
  const Address address = parse(typed);
  if (address.kind == Kind::local || address.kind == Kind::unknown) return;
  throw UsageError(
      fmt::format("{}: is remote, and {} needs a local path; `lumi-pack copy` moves a pack either way",
                  locate(typed).path().string(), what));
}

}  // namespace lumi_pack::io
