#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace lumi_pack::io::remote {

/// Keys are in lower case. One that is indented under `s3 =` is called "s3.KEY".
using Section = std::map<std::string, std::string>;
using Ini = std::map<std::string, Section>;

/// A settings file of AWS's tools or of rclone. One that does not exist is empty. These files hold secrets,
/// so no error quotes a line.
[[nodiscard]] Ini read_ini(const std::filesystem::path& file);
/// The same for a file in which sections and indentation mean nothing. The last line for a key counts.
[[nodiscard]] Section read_flat_ini(const std::filesystem::path& file);

}  // namespace lumi_pack::io::remote
