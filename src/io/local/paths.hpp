#pragma once

#include <filesystem>
#include <string>
#include <vector>

// std::filesystem, with this project's errors.
namespace lumi_pack::io {

/// These two are false for what cannot be looked at.
[[nodiscard]] bool present(const std::filesystem::path& path);
[[nodiscard]] bool is_folder(const std::filesystem::path& path);

/// Absolute, with links followed as far as it exists, and no slash at the end.
[[nodiscard]] std::filesystem::path resolved(const std::filesystem::path& path);

/// The sorted names in a folder; none if it does not exist.
[[nodiscard]] std::vector<std::string> names_in(const std::filesystem::path& folder);

/// With the folders on the way.
void make_folder(const std::filesystem::path& folder);

/// Removes a file, or a folder with all in it. What is gone already is no error.
void remove_tree(const std::filesystem::path& path);

}  // namespace lumi_pack::io
