// Some tools write "\" between folders. But in the code pages of East Asia that byte is also the second half
// of some characters, and splitting there would make folders, hidden files and equal names. So in a name that
// is not UTF-8 it parts folders only if the rest of the zip shows that habit.
#include "archive/zip/windows_names.hpp"

#include <algorithm>

#include "io/messages/text.hpp"

namespace lumi_pack::archive {

WindowsNames::WindowsNames(std::span<const std::string_view> stored) {
  const auto is_high = [](unsigned char byte) { return byte >= 0x80; };
  bool all_have_one = stored.size() > 1;
  bool has_slash = false;
  for (const std::string_view name : stored) {
    if (std::ranges::any_of(name, is_high)) beyond_ascii_.insert(name);
    const std::size_t at = name.find('\\');
    all_have_one &= at != std::string_view::npos;
    has_slash |= name.find('/') != std::string_view::npos;
    has_backslash_folders_ |= at != std::string_view::npos && at > 0 && !is_high(name[at - 1]);
  }
  has_backslash_folders_ |= all_have_one && !has_slash;
}

std::string WindowsNames::name(std::string_view stored, std::string_view decoded) const {
  // Decoding must not give a file the name that another has already.
  std::string name(beyond_ascii_.contains(decoded) ? stored : decoded);
  if (has_backslash_folders_ || io::is_utf8(stored)) std::ranges::replace(name, '\\', '/');
  return name;
}

}  // namespace lumi_pack::archive
