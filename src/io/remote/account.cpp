#include "io/remote/account.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "io/local/paths.hpp"
#include "io/messages/text.hpp"
#include "io/remote/ini.hpp"
#include "io/remote/s3cmd.hpp"
#include "lumi_pack/error.hpp"

namespace lumi_pack::io::remote {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string first_of(std::initializer_list<std::string> choices) {
  const auto* found = std::ranges::find_if_not(choices, &std::string::empty);
  return found != choices.end() ? *found : "";
}

std::string at_home(const std::string& path) {
  return path.starts_with("~/") ? variable("HOME") + path.substr(1) : path;
}

// libcurl's own choice is fixed when it is built, and a wheel is built elsewhere.
std::string certificates(const std::string& of_profile = {}) {
  const std::string chosen = first_of(
      {variable("AWS_CA_BUNDLE"), of_profile, variable("SSL_CERT_FILE"), variable("CURL_CA_BUNDLE")});
  if (!chosen.empty()) return at_home(chosen);
  for (const char* usual : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                            "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (present(usual)) return usual;
  }
  return {};
}

bool is_one_word(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return letter > ' ' && letter <= '~'; });
}

// `source` is where the endpoint was set.
Account completed(Account account, std::string_view source) {
  const Keys& keys = account.keys;
  if (keys.id.empty() != keys.secret.empty())
    throw IoError(keys.origin + ": needs both an access key and a secret key, and has only one");
  if (!is_one_word(keys.id + keys.secret + keys.token))
    throw IoError(keys.origin + ": a key holds a space, a line end or a letter that no key has");
  if (account.region.empty()) account.region = "us-east-1";
  std::string& endpoint = account.endpoint;
  if (endpoint.empty()) endpoint = fmt::format("https://s3.{}.amazonaws.com", account.region);
  if (endpoint.find("://") == endpoint.npos) endpoint = "https://" + endpoint;
  endpoint.erase(endpoint.find_last_not_of('/') + 1);
  if (!is_one_word(endpoint + account.region) || endpoint.find_first_of("@?#\"'") != endpoint.npos ||
      !(endpoint.starts_with("https://") || endpoint.starts_with("http://"))) {
    throw IoError(fmt::format(
        "{}: the S3 endpoint must be a plain address such as https://lumidata.eu, and the region a word",
        source));
  }
  return account;
}

std::string endpoint_variable() {
  return first_of({variable("AWS_ENDPOINT_URL_S3"), variable("AWS_ENDPOINT_URL")});
}
std::string profile_variable() {
  return first_of({variable("AWS_PROFILE"), variable("AWS_DEFAULT_PROFILE")});
}
std::string region_variable() { return first_of({variable("AWS_REGION"), variable("AWS_DEFAULT_REGION")}); }

struct AwsSettings {
  Account account;  // Unchecked. The endpoint is empty unless one is set.
  // Whether AWS's own tools would have keys, if only in a way that lumi-pack does not follow.
  bool has_identity = false;
};

AwsSettings aws_settings(const std::string& wanted_profile = {}) {
  const std::string config_file = at_home(first_of({variable("AWS_CONFIG_FILE"), "~/.aws/config"}));
  const std::string keys_file =
      at_home(first_of({variable("AWS_SHARED_CREDENTIALS_FILE"), "~/.aws/credentials"}));
  const std::string name = first_of({wanted_profile, profile_variable(), "default"});
  Ini config = read_ini(config_file);
  Ini credentials = read_ini(keys_file);
  if (name != "default" && !credentials.contains(name) && !config.contains("profile " + name))
    throw IoError(fmt::format("the profile \"{}\" is in neither {} nor {}", name, keys_file, config_file));

  Section profile = credentials[name];
  const std::string& file = profile.contains("aws_access_key_id") ? keys_file : config_file;
  profile.merge(config["profile " + name]);
  if (name == "default") profile.merge(config[name]);
  Keys keys{variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"), variable("AWS_SESSION_TOKEN"),
            "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"};
  if (keys.id.empty() && keys.secret.empty()) {
    keys = {profile["aws_access_key_id"], profile["aws_secret_access_key"], profile["aws_session_token"],
            fmt::format("[{}] in {}", name, file)};
  }
  const bool has_identity = !first_of({keys.id, keys.secret, profile["role_arn"], profile["sso_session"],
                                       profile["sso_start_url"], profile["credential_process"]})
                                 .empty();
  return {{.endpoint =
               first_of({endpoint_variable(), config["services " + profile["services"]]["s3.endpoint_url"],
                         profile["endpoint_url"], profile["s3.endpoint_url"]}),
           .region = first_of({region_variable(), profile["region"]}),
           .keys = std::move(keys),
           .certificates = certificates(profile["ca_bundle"])},
          has_identity};
}

std::optional<Account> s3cmd_account() {
  const std::string chosen = at_home(variable("S3CMD_CONFIG"));
  // Without the file, the request would go to Amazon.
  if (!chosen.empty() && !present(chosen))
    throw IoError(chosen + ": does not exist, and S3CMD_CONFIG names it");
  const std::string file = first_of({chosen, at_home("~/.s3cfg")});
  std::optional<Account> account = read_s3cmd_file(file);
  if (!account) return std::nullopt;
  account->region = first_of({region_variable(), account->region});
  account->certificates = certificates(account->certificates);
  return completed(*account, file);
}

// An endpoint without its protocol, its usual port and a last slash.
std::string server_of(std::string_view endpoint) {
  std::string server = lower(endpoint);
  if (const std::size_t mark = server.find("://"); mark != server.npos) server.erase(0, mark + 3);
  for (const std::string_view end : {"/", ":443", ":80"}) {
    if (server.ends_with(end)) server.resize(server.size() - end.size());
  }
  return server;
}

bool has_same_server(const Account& one, const Account& other) {
  const bool both_are_amazon = is_amazon(one.endpoint) && is_amazon(other.endpoint);
  return both_are_amazon || server_of(one.endpoint) == server_of(other.endpoint);
}

// They disagree, so the user must have chosen.
Account chosen_of(const Account& aws, const Account& s3cmd) {
  if (!variable("S3CMD_CONFIG").empty()) return s3cmd;
  const std::string& of_aws = aws.keys.origin;
  const std::string choices =
      has_same_server(aws, s3cmd)
          ? fmt::format("{} with the key from {}, or with the other key from {}", aws.endpoint, of_aws,
                        s3cmd.keys.origin)
          : fmt::format("{}, by {}, or {}, by {}", aws.endpoint, of_aws, s3cmd.endpoint, s3cmd.keys.origin);
  throw IoError(
      fmt::format("s3:// could mean {}; set AWS_PROFILE=default for the first or S3CMD_CONFIG for the "
                  "second, or choose with AWS_ENDPOINT_URL and the keys' "
                  "variables, or write REMOTE:bucket/prefix for a remote of rclone",
                  choices));
}

}  // namespace

bool is_amazon(std::string_view endpoint) {
  const std::string server = server_of(endpoint);
  return server.starts_with("s3") && server.ends_with(".amazonaws.com");
}

Account web_account() { return {.certificates = certificates()}; }

Account s3_account() {
  const AwsSettings settings = aws_settings();
  Account aws = completed(settings.account, "the AWS settings");
  const bool endpoint_is_chosen = !endpoint_variable().empty();
  if (!profile_variable().empty() || (endpoint_is_chosen && settings.has_identity)) return aws;
  const std::optional<Account> s3cmd = s3cmd_account();
  if (!s3cmd) return aws;

  const bool has_same_key = !aws.keys.id.empty() && aws.keys.id == s3cmd->keys.id;
  const bool adds_own_key = settings.has_identity && !has_same_key;
  if (has_same_server(aws, *s3cmd)) {
    if (has_same_key || s3cmd->keys.id.empty()) return aws;
    // On LUMI-O each project has its own buckets, so another key means another place.
    if (adds_own_key) return chosen_of(aws, *s3cmd);
    if (settings.account.endpoint.empty()) return *s3cmd;
    aws.keys = s3cmd->keys;
    return aws;
  }
  // s3cmd's keys go to no server but its own.
  if (endpoint_is_chosen) return aws;
  if (adds_own_key || !settings.account.endpoint.empty()) return chosen_of(aws, *s3cmd);
  return *s3cmd;
}

std::filesystem::path rclone_file() {
  if (const std::string chosen = variable("RCLONE_CONFIG"); !chosen.empty()) return at_home(chosen);
  std::string usual = at_home(first_of({variable("XDG_CONFIG_HOME"), "~/.config"}) + "/rclone/rclone.conf");
  for (const std::string& file :
       {usual, at_home("~/.config/rclone/rclone.conf"), at_home("~/.rclone.conf")}) {
    if (present(file)) return file;
  }
  return usual;
}

std::vector<std::string> rclone_remotes() {
  std::vector<std::string> names;
  for (const auto& [name, section] : read_ini(rclone_file())) names.push_back(name);
  return names;
}

Account rclone_account(const std::string& remote) {
  Section section = read_ini(rclone_file())[remote];
  const std::string origin = fmt::format("[{}] in {}", remote, rclone_file().string());
  if (section["type"] != "s3")
    throw IoError(fmt::format("{}: has the type \"{}\", and only s3 can be read", origin, section["type"]));
  Keys keys{section["access_key_id"], section["secret_access_key"], section["session_token"], origin};
  if (keys.id.empty() && lower(section["env_auth"]) == "true")
    keys = aws_settings(section["profile"]).account.keys;
  // Amazon must not get requests that are meant for another provider.
  if (section["endpoint"].empty() && first_of({section["provider"], "AWS"}) != "AWS")
    throw IoError(origin + ": has no endpoint");
  return completed({section["endpoint"], section["region"], std::move(keys), section["acl"], certificates()},
                   origin);
}

}  // namespace lumi_pack::io::remote
