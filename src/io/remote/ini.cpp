#include "io/remote/ini.hpp"

#include <sstream>

#include "io/messages/text.hpp"
#include "io/storage/storage.hpp"

namespace lumi_pack::io::remote {
namespace {

constexpr std::uint64_t max_bytes = 16 << 20;
constexpr std::string_view blanks = " \t\r";
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

std::string trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(blanks);
  return first == text.npos ? "" : std::string(text.substr(first, text.find_last_not_of(blanks) + 1 - first));
}

}  // namespace

Ini read_ini(const std::filesystem::path& file) {
  // People turn such a file off by naming /dev/null.
  if (std::error_code ignored; !is_regular_file(file, ignored)) return {};
  std::string text(as_text(read_file(file, max_bytes)));
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());

  Ini ini;
  Section* section = nullptr;
  std::string parent;
  std::size_t parent_indent = 0;
  std::istringstream lines(text);
  for (std::string raw; std::getline(lines, raw);) {
    const std::string line = trimmed(raw);
    if (line.empty() || line[0] == '#' || line[0] == ';') continue;
    if (line.starts_with("RCLONE_ENCRYPT_V")) {
      throw IoError(file.string() + ": is encrypted; give the keys in the AWS variables, and use s3://");
    }
    if (line[0] == '[') {
      section = &ini[trimmed(line.substr(1, line.find(']') - 1))];
      parent.clear();
      continue;
    }
    const std::size_t equals = line.find_first_of("=:");
    if (section == nullptr || equals == line.npos) continue;
    const std::string key = lower(trimmed(line.substr(0, equals)));
    const std::string value = trimmed(line.substr(equals + 1));
    const std::size_t indent = raw.find_first_not_of(blanks);
    if (indent <= parent_indent) parent.clear();
    (*section)[parent + key] = value;
    if (parent.empty() && value.empty()) {
      parent = key + '.';
      parent_indent = indent;
    }
  }
  return ini;
}

}  // namespace lumi_pack::io::remote
