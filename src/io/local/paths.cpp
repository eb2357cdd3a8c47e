#include "io/local/paths.hpp"

#include <algorithm>

#include "io/local/system.hpp"

namespace lumi_pack::io {

namespace fs = std::filesystem;

bool present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

fs::path resolved(const fs::path& path) {
  std::error_code ignored;
  const fs::path full = fs::weakly_canonical(fs::absolute(path), ignored);
  return full.has_filename() ? full : full.parent_path();
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator next(folder, error); !error && next != fs::directory_iterator();
       next.increment(error)) {
    names.push_back(next->path().filename());
  }
  if (error && error != std::errc::no_such_file_or_directory) fail(folder, "list", error.value());
  std::ranges::sort(names);
  return names;
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error && !is_folder(folder)) fail(folder, "create", error.value());
}

void remove_tree(const fs::path& path) {
  // Another process may be removing the same tree, or still adding to it.
  constexpr int most_failures = 8;
  // A file that the other has removed first ends an attempt too, but the tree has shrunk.
  constexpr int most_attempts = 1 << 16;
  std::error_code error;
  for (int attempt = 0, failures = 0; attempt < most_attempts && failures < most_failures; ++attempt) {
    fs::remove_all(path, error);
    if (!error || !present(path)) return;
    failures += error != std::errc::no_such_file_or_directory;
  }
  fail(path, "remove", error.value());
}

}  // namespace lumi_pack::io
