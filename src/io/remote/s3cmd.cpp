// s3cmd's file looks like an INI file, but has rules of its own. Sections mean nothing, and the last line for
// a setting counts: lumio-conf names its one section after the project. A value may be in double quotes, and
// $NAME stands for that variable.
#include "io/remote/s3cmd.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "io/messages/text.hpp"
#include "io/remote/ini.hpp"
#include "lumi_pack/error.hpp"

namespace lumi_pack::io::remote {
namespace {

constexpr std::string_view bucket_in_host = "%(bucket)s.";
constexpr std::array<std::string_view, 4> words_for_no{"false", "no", "off", "0"};
constexpr std::array<std::string_view, 5> words_for_yes{"true", "yes", "on", "1", ""};

class S3cmdFile {
 public:
  explicit S3cmdFile(const std::filesystem::path& file) : name_(file), settings_(read_flat_ini(file)) {}

  [[nodiscard]] std::string value(const std::string& key) const {
    std::string text = written(key);
    if (!text.starts_with('$')) return text;
    const char* found = std::getenv(text.c_str() + 1);
    return found != nullptr ? found : "";
  }

  // `s3cmd --configure` asks for two names of the server, and people leave either at Amazon's.
  [[nodiscard]] std::string endpoint() const {
    for (const char* key : {"host_base", "host_bucket"}) {
      const std::string name = host(key);
      if (!name.empty() && !is_amazon(name)) return (uses_https() ? "https://" : "http://") + name;
    }
    return {};
  }

  [[nodiscard]] std::string region() const {
    const std::string location = value("bucket_location");
    if (lower(location) == "us") return {};
    return lower(location) == "eu" ? "eu-west-1" : location;
  }

 private:
  [[nodiscard]] std::string written(const std::string& key) const {
    const auto found = settings_.find(key);
    if (found == settings_.end()) return {};
    const std::string& text = found->second;
    const bool is_quoted = text.size() >= 2 && text.front() == '"' && text.back() == '"';
    return is_quoted ? text.substr(1, text.size() - 2) : text;
  }

  // As in s3cmd, use_https decides the protocol, whatever stands in front of the name.
  [[nodiscard]] std::string host(const std::string& key) const {
    std::string name = lower(value(key));
    if (name.empty() && !written(key).empty())
      throw IoError(fmt::format("{}: {} names a variable that is not set", name_, key));
    for (const std::string_view start :
         {std::string_view("https://"), std::string_view("http://"), bucket_in_host}) {
      if (name.starts_with(start)) name.erase(0, start.size());
    }
    return name;
  }

  [[nodiscard]] bool uses_https() const {
    const std::string word = lower(value("use_https"));
    if (std::ranges::count(words_for_yes, word) > 0) return true;
    if (std::ranges::count(words_for_no, word) > 0) return false;
    throw IoError(name_ + ": use_https must be True or False");
  }

  std::string name_;
  Section settings_;
};

}  // namespace

std::optional<Account> read_s3cmd_file(const std::filesystem::path& file) {
  const S3cmdFile settings(file);
  Account account{.endpoint = settings.endpoint(),
                  .region = settings.region(),
                  .keys = {settings.value("access_key"), settings.value("secret_key"),
                           settings.value("access_token"), file},
                  .certificates = settings.value("ca_certs_file")};
  if (account.endpoint.empty() && account.keys.id.empty() && account.keys.secret.empty()) return std::nullopt;
  return account;
}

}  // namespace lumi_pack::io::remote
