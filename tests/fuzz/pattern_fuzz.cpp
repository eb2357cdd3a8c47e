// The lines up to a blank one are patterns, and the rest are paths. They are refused with a UsageError or
// joined, and a path always matches its own literal pattern.
#include <algorithm>
#include <cstdlib>

#include "layout/read/description/description.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace lumi_pack;
  constexpr std::size_t max_lines = 16;
  std::string_view text = io::as_text(io::ByteSpan(data, size));
  std::vector<std::string> match;
  archive::Listing listing;
  bool in_paths = false;
  for (std::size_t lines = 0; !text.empty() && lines < max_lines; ++lines) {
    const std::string line(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (line.empty()) {
      in_paths = true;
    } else if (in_paths) {
      listing.entries.push_back({line});
    } else {
      match.push_back(line);
    }
  }
  try {
    std::vector<std::string> values;
    for (const archive::Entry& entry : listing.entries) {
      const bool is_ascii =
          std::ranges::all_of(entry.name.view(), [](unsigned char byte) { return byte > 0 && byte < 0x80; });
      if (is_ascii &&
          !layout::Pattern("x" + layout::literal_pattern(entry.name)).match("x" + entry.name, values))
        std::abort();
    }
    if (match.empty()) return 0;
    const layout::Description description(match);
    description.join(listing, [&](const layout::Description::Joined& sample) {
      if (!sample.files[0] || sample.values.size() != description.names().size()) std::abort();
    });
  } catch (const UsageError&) {
    return 0;
  }
  return 0;
}
