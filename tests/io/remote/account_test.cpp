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

}  // namespace

TEST_CASE("with no settings, s3:// means Amazon without keys") {
  const Home home;
  CHECK(io::remote::aws_account().endpoint == "https://s3.us-east-1.amazonaws.com");
  CHECK(io::remote::aws_account().keys.id.empty());
  write_file(home / ".aws/config", "[default]\nregion=eu-north-1\n");
  CHECK(io::remote::aws_account().endpoint == "https://s3.eu-north-1.amazonaws.com");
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
  CHECK(io::remote::aws_account().endpoint == "https://lumidata.eu");
  CHECK(io::remote::aws_account().keys.secret == "a=b");

  ::setenv("AWS_ENDPOINT_URL", "127.0.0.1:9/", 1);
  ::setenv("AWS_ACCESS_KEY_ID", "OTHER", 1);
  CHECK(contains(message_of<IoError>(io::remote::aws_account), "has only one"));
  ::setenv("AWS_SECRET_ACCESS_KEY", "secret\r", 1);
  CHECK(contains(message_of<IoError>(io::remote::aws_account), "a line end"));
  ::setenv("AWS_SECRET_ACCESS_KEY", "secret", 1);
  CHECK(io::remote::aws_account().endpoint == "https://127.0.0.1:9");
  CHECK(io::remote::aws_account().keys.id == "OTHER");
  ::setenv("AWS_PROFILE", "lumi", 1);
  CHECK(contains(message_of<IoError>(io::remote::aws_account), "\"lumi\" is in neither"));
}

TEST_CASE("an rclone remote of another provider never falls back on Amazon") {
  const Home home;
  write_file(home / ".config/rclone/rclone.conf", "[lumi]\ntype = s3\nprovider = Ceph\n");
  CHECK(contains(message_of<IoError>([] { return io::remote::rclone_account("lumi"); }), "has no endpoint"));
  write_file(home / ".config/rclone/rclone.conf", "# Encrypted\n\nRCLONE_ENCRYPT_V0:\nabc\n");
  CHECK(contains(message_of<IoError>(io::remote::rclone_remotes), "is encrypted"));
}

}  // namespace lumi_pack::test
