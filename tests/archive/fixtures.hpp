#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "archive/tree.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

namespace lumi_pack::test {

/// Content by name.
using Files = std::map<std::string, std::string>;
using Strings = std::vector<std::string>;

/// Empty, tiny, block-sized, compressible and random files, under names that sort awkwardly.
Files varied_files();

void write_files(const std::filesystem::path& folder, const Files& files);
/// In the format that the name's ending gives.
void write_shard(const std::filesystem::path& path, const Files& files);
std::string text_of(const std::filesystem::path& path);

Files read_all(const archive::Tree& tree, const archive::Listing& listing);
Files read_all(const std::filesystem::path& source);
/// "FILE CAUSE" for each.
Strings problems_of(const archive::Listing& listing);

/// Runs a shell command in `folder`. False if one of its programs is not installed, which fails in CI.
bool run(const std::filesystem::path& folder, const std::string& command);

/// One entry of a tar, with no check of what it says. `type` is the header's: '0' file, '1' hard link,
/// '2' symbolic link, '5' folder, '6' pipe. `text` is the content or the target.
std::string tar_entry(const std::string& name, const std::string& text, char type = '0');
inline const std::string tar_end(1024, '\0');

}  // namespace lumi_pack::test
