#include "io/remote/ini.hpp"

#include <algorithm>
#include <sstream>
#include <vector>

#include "io/messages/text.hpp"
#include "io/storage/storage.hpp"

namespace lumi_pack::io::remote {
namespace {

constexpr std::uint64_t max_bytes = 16 << 20;
constexpr std::string_view blanks = " \t";
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

// The name of a section in `value`, or a setting.
struct IniLine {
  bool is_heading = false;
  std::string key;
  std::string value;
  std::size_t indent = 0;
};

std::string trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(blanks);
  return first == text.npos ? "" : std::string(text.substr(first, text.find_last_not_of(blanks) + 1 - first));
}

std::vector<IniLine> ini_lines(const std::filesystem::path& file) {
  // People turn such a file off by naming /dev/null.
  if (std::error_code ignored; !is_regular_file(file, ignored)) return {};
  std::string text(as_text(read_file(file, max_bytes)));
  // Taken for empty, such a file would name no server, which means Amazon.
  if (text.find('\0') != text.npos) throw IoError(file.string() + ": is not UTF-8 text; save it as that");
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  std::ranges::replace(text, '\r', '\n');

  std::vector<IniLine> lines;
  std::istringstream in(text);
  for (std::string raw; std::getline(in, raw);) {
    const std::string line = trimmed(raw);
    if (line.empty() || line[0] == '#' || line[0] == ';') continue;
    if (line.starts_with("RCLONE_ENCRYPT_V")) {
      throw IoError(file.string() + ": is encrypted; give the keys in the AWS variables, and use s3://");
    }
    if (line[0] == '[') {
      lines.push_back({.is_heading = true, .value = trimmed(line.substr(1, line.find(']') - 1))});
    } else if (const std::size_t equals = line.find_first_of("=:"); equals != line.npos) {
      lines.push_back({.key = lower(trimmed(line.substr(0, equals))),
                       .value = trimmed(line.substr(equals + 1)),
                       .indent = raw.find_first_not_of(blanks)});
    }
  }
  return lines;
}

}  // namespace

Ini read_ini(const std::filesystem::path& file) {
  Ini ini;
  Section* section = nullptr;
  std::string parent;
  std::size_t parent_indent = 0;
  for (const IniLine& line : ini_lines(file)) {
    if (line.is_heading) {
      section = &ini[line.value];
      parent.clear();
      continue;
    }
    if (section == nullptr) continue;
    if (line.indent <= parent_indent) parent.clear();
    (*section)[parent + line.key] = line.value;
    if (parent.empty() && line.value.empty()) {
      parent = line.key + '.';
      parent_indent = line.indent;
    }
  }
  return ini;
}

Section read_flat_ini(const std::filesystem::path& file) {
  Section all;
  for (const IniLine& line : ini_lines(file)) {
    if (!line.is_heading) all[line.key] = line.value;
  }
  return all;
}

}  // namespace lumi_pack::io::remote
