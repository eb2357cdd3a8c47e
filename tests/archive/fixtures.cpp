#include "fixtures.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <cstdlib>
#include <numeric>

#include "archive/writer.hpp"

namespace lumi_pack::test {

Files varied_files() {
  const auto noise = [](std::size_t size) { return std::string(io::as_text(random_bytes(size, size))); };
  return {{"a/empty", ""},
          {"a/one", "1"},
          {"a-b/text.txt", std::string(300'000, 'x')},
          {"a.b/block", noise(128 << 10)},
          {"a/deep/er/noise.JPG", noise(400'001)},
          {"a/small noise", noise(3000)},
          {"back\\slash", "b"},
          {"caf\xc3\xa9/cafe\xcc\x81 \xe7\x8c\xab", "accents"},
          {std::string(120, 'l') + "/" + std::string(200, 'm'), "long"}};
}

void write_files(const std::filesystem::path& folder, const Files& files) {
  for (const auto& [name, content] : files) write_file(folder / name, content);
}

void write_shard(const std::filesystem::path& path, const Files& files) {
  io::OutputFile out(path);
  const auto writer = archive::format_of(path)->make_writer(out);
  for (const auto& file : files) {
    writer->add(
        {file.first, file.second.size(), [&](const io::Sink& sink) { sink(io::as_bytes(file.second)); }});
  }
  writer->finish(0);
  out.publish();
}

std::string text_of(const std::filesystem::path& path) { return std::string(io::as_text(read_file(path))); }

Files read_all(const archive::Tree& tree, const archive::Listing& listing) {
  Files files;
  for (const auto& entry : listing.entries) files[entry.name] = io::as_text(tree.read(entry, 64 << 20));
  return files;
}

Files read_all(const std::filesystem::path& source) {
  const auto tree = archive::open_tree(source, {.scratch_folder = source.parent_path()});
  return read_all(*tree, tree->list());
}

Strings problems_of(const archive::Listing& listing) {
  Strings lines;
  for (const Problem& problem : listing.problems) lines.push_back(problem.file + " " + problem.cause);
  return lines;
}

bool run(const std::filesystem::path& folder, const std::string& command) {
  ::setenv("TEST_FOLDER", folder.c_str(), 1);
  // NOLINTNEXTLINE(bugprone-command-processor): the commands are the tests' own.
  const int status = std::system(("cd \"$TEST_FOLDER\" && (" + command + ") >/dev/null").c_str());
  INFO(command);
  if (WEXITSTATUS(status) == 127 && std::getenv("CI") == nullptr) {
    WARN("skipped, because a program is not installed");
    return false;
  }
  REQUIRE(status == 0);
  return true;
}

std::string tar_entry(const std::string& name, const std::string& text, char type) {
  const std::string content = type == '0' ? text : "";
  std::string header(512, '\0');
  const auto put = [&](std::size_t offset, const std::string& field) { field.copy(&header[offset], 100); };
  put(0, name);
  put(100, "0000644");
  put(124, fmt::format("{:011o}", content.size()));
  put(148, std::string(8, ' ') + type + (type == '0' ? "" : text));
  put(257, "ustar  ");
  const io::ByteSpan bytes = io::as_bytes(header);
  put(148, fmt::format("{:06o}", std::accumulate(bytes.begin(), bytes.end(), 0)) + '\0');
  return header + content + std::string(-content.size() % 512, '\0');
}

}  // namespace lumi_pack::test
