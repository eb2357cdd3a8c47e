#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// Where a server is and how to sign for it, from the variables and files that users already have. Nothing
// here uses the network or runs a program.
namespace lumi_pack::io::remote {

struct Keys {
  std::string id;  ///< Empty if requests are not signed.
  std::string secret;
  std::string token;
  std::string origin;  ///< The variable or file that they are from, for messages.
};

struct Account {
  std::string endpoint;  ///< A URL with no slash at its end. Empty for a plain web server.
  std::string region;
  Keys keys;
  std::string acl;           ///< Of what is uploaded, such as "public-read".
  std::string certificates;  ///< The file of those to trust. Empty for libcurl's own.
};

/// These throw IoError for settings that cannot be right.
[[nodiscard]] Account web_account();
/// For s3://, from the settings of AWS's tools and of s3cmd. It also throws if they disagree and no variable
/// chooses.
[[nodiscard]] Account s3_account();
[[nodiscard]] Account rclone_account(const std::string& remote);

/// Whether an endpoint, with or without its protocol, is one of Amazon's public ones.
[[nodiscard]] bool is_amazon(std::string_view endpoint);

[[nodiscard]] std::filesystem::path rclone_file();
[[nodiscard]] std::vector<std::string> rclone_remotes();

}  // namespace lumi_pack::io::remote
