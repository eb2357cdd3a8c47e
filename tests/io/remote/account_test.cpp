// These tests only read settings. None makes a request.
#include "io/remote/account.hpp"

#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace lumi_pack::test {
namespace {

// An empty home, and none of the user's variables, while it lives.
class Home : public TempFolder {
 public:
  Home() : saved_(std::exchange(environ, nullptr)) { ::setenv("HOME", path().c_str(), 1); }
  ~Home() {
    ::clearenv();
    environ = saved_;
  }

 private:
  char** saved_;
};

// As lumio-conf writes it.
constexpr std::string_view lumi_s3cfg =
    "[lumi-465]\naccess_key   = LUMI\nsecret_key   = a=b\nhost_base    = https://lumidata.eu\n"
    "host_bucket  = https://lumidata.eu\nsignature_v2 = True\nuse_https    = True\n";

std::string server_and_key() {
  const io::remote::Account account = io::remote::s3_account();
  return account.endpoint + ' ' + account.keys.id;
}

std::string default_profile(const std::string& key, const std::string& more = {}) {
  return "[default]\naws_access_key_id = " + key + "\naws_secret_access_key = hush\n" + more;
}

}  // namespace

TEST_CASE("with no settings, s3:// means Amazon without keys") {
  const Home home;
  CHECK(io::remote::s3_account().endpoint == "https://s3.us-east-1.amazonaws.com");
  CHECK(io::remote::s3_account().keys.id.empty());
  write_file(home / ".aws/config", "[default]\nregion=eu-north-1\n");
  CHECK(io::remote::s3_account().endpoint == "https://s3.eu-north-1.amazonaws.com");
}

TEST_CASE("the AWS files of lumio-conf give LUMI-O's endpoint, and variables come before them") {
  const Home home;
  write_file(home / "keys",
             "[lumi-465]\naws_access_key_id = ID\naws_secret_access_key = a=b\nservices = lumi-465\n");
  write_file(home / ".aws/config",
             "[services lumi-465]\nsts =\n  endpoint_url = https://other.invalid\ns3 =\n  endpoint_url = "
             "https://lumidata.eu\n");
  ::setenv("AWS_SHARED_CREDENTIALS_FILE", "~/keys", 1);
  ::setenv("AWS_PROFILE", "lumi-465", 1);
  CHECK(io::remote::s3_account().endpoint == "https://lumidata.eu");
  CHECK(io::remote::s3_account().keys.secret == "a=b");

  ::setenv("AWS_ENDPOINT_URL", "127.0.0.1:9/", 1);
  ::setenv("AWS_ACCESS_KEY_ID", "OTHER", 1);
  CHECK(contains(message_of<IoError>(io::remote::s3_account), "has only one"));
  ::setenv("AWS_SECRET_ACCESS_KEY", "secret\r", 1);
  CHECK(contains(message_of<IoError>(io::remote::s3_account), "a line end"));
  ::setenv("AWS_SECRET_ACCESS_KEY", "secret", 1);
  CHECK(io::remote::s3_account().endpoint == "https://127.0.0.1:9");
  CHECK(io::remote::s3_account().keys.id == "OTHER");
  ::setenv("AWS_PROFILE", "lumi", 1);
  CHECK(contains(message_of<IoError>(io::remote::s3_account), "\"lumi\" is in neither"));
}

TEST_CASE("s3cmd's file gives the server and the keys, by s3cmd's rules") {
  const Home home;
  const auto with = [&](const std::string& more) {
    write_file(home / ".s3cfg", std::string(lumi_s3cfg) + more);
    return server_and_key();
  };
  CHECK(with("") == "https://lumidata.eu LUMI");
  CHECK(io::remote::s3_account().keys.secret == "a=b");
  CHECK(with("[other]\raccess_token =\r  access_key = \"LAST\" \r# access_key = OLD") ==
        "https://lumidata.eu LAST");
  CHECK(with("host_base = Store.invalid:9000\nuse_https = No") == "http://store.invalid:9000 LUMI");
  CHECK(with("host_bucket = %(bucket)s.s3.amazonaws.com") == "https://lumidata.eu LUMI");
  CHECK(with("host_base = s3.amazonaws.com\nhost_bucket = %(bucket)s.lumidata.eu") ==
        "https://lumidata.eu LUMI");
  const std::string amazon = "host_base = s3.amazonaws.com\nhost_bucket = %(bucket)s.s3.amazonaws.com\n";
  CHECK(with(amazon + "bucket_location = US") == "https://s3.us-east-1.amazonaws.com LUMI");
  CHECK(with(amazon + "bucket_location = EU") == "https://s3.eu-west-1.amazonaws.com LUMI");
  CHECK(
      contains(message_of<IoError>([&] { return with("host_base = $STORE"); }), "variable that is not set"));
  ::setenv("STORE", "store.invalid", 1);
  CHECK(server_and_key() == "https://store.invalid LUMI");
  CHECK(contains(message_of<IoError>([&] { return with(std::string(1, '\0')); }), "is not UTF-8"));

  ::setenv("S3CMD_CONFIG", "~/other", 1);
  CHECK(contains(message_of<IoError>(server_and_key), "S3CMD_CONFIG names it"));
  write_file(home / "other", "host_base = other.invalid");
  CHECK(server_and_key() == "https://other.invalid ");
}

TEST_CASE(
    "s3:// is refused where the default AWS profile and s3cmd's file disagree, until a variable chooses") {
  const Home home;
  write_file(home / ".s3cfg", lumi_s3cfg);
  const std::string at_lumi = "endpoint_url = https://lumidata.eu:443/\n";
  for (const std::string& agreeing :
       {default_profile("LUMI"), default_profile("LUMI", at_lumi), "[default]\n" + at_lumi,
        std::string("[default]\nregion = eu-north-1")}) {
    write_file(home / ".aws/credentials", agreeing);
    CHECK(server_and_key().starts_with("https://lumidata.eu"));
    CHECK(server_and_key().ends_with(" LUMI"));
  }
  for (const std::string& other :
       {default_profile("LUMI", "endpoint_url = other.invalid"), default_profile("MINE", at_lumi),
        std::string("[default]\nsso_session = work"), default_profile("MINE")}) {
    write_file(home / ".aws/credentials", other);
    const std::string message = message_of<IoError>(server_and_key);
    CHECK(contains(message, ".s3cfg; set AWS_PROFILE"));
    for (const char* key : {"MINE", "LUMI", "hush", "a=b"}) CHECK(!contains(message, key));
    CHECK(contains(message, "S3CMD_CONFIG"));
    ::setenv("S3CMD_CONFIG", "~/.s3cfg", 1);
    CHECK(server_and_key() == "https://lumidata.eu LUMI");
    ::unsetenv("S3CMD_CONFIG");
  }
  ::setenv("AWS_PROFILE", "default", 1);
  CHECK(server_and_key() == "https://s3.us-east-1.amazonaws.com MINE");
  ::unsetenv("AWS_PROFILE");
  ::setenv("AWS_ENDPOINT_URL", "https://other.invalid", 1);
  CHECK(server_and_key() == "https://other.invalid MINE");
}

TEST_CASE("s3cmd's keys go only to its own server, and other keys do not go there unasked") {
  const Home home;
  write_file(home / ".s3cfg", lumi_s3cfg);
  ::setenv("AWS_ENDPOINT_URL", "https://other.invalid", 1);
  CHECK(server_and_key() == "https://other.invalid ");
  ::setenv("AWS_ENDPOINT_URL", "lumidata.eu", 1);
  CHECK(server_and_key() == "https://lumidata.eu LUMI");
  ::unsetenv("AWS_ENDPOINT_URL");
  ::setenv("AWS_ACCESS_KEY_ID", "MINE", 1);
  ::setenv("AWS_SECRET_ACCESS_KEY", "hush", 1);
  CHECK(contains(message_of<IoError>(server_and_key), "could mean"));
}

TEST_CASE("an rclone remote of another provider never falls back on Amazon") {
  const Home home;
  write_file(home / ".config/rclone/rclone.conf", "[lumi]\ntype = s3\nprovider = Ceph\n");
  CHECK(contains(message_of<IoError>([] { return io::remote::rclone_account("lumi"); }), "has no endpoint"));
  write_file(home / ".config/rclone/rclone.conf", "# Encrypted\n\nRCLONE_ENCRYPT_V0:\nabc\n");
  CHECK(contains(message_of<IoError>(io::remote::rclone_remotes), "is encrypted"));
}

}  // namespace lumi_pack::test
