#include "archive/names.hpp"

#include <algorithm>
#include <array>

#include "io/messages/text.hpp"

namespace lumi_pack::archive {

bool is_hidden(std::string_view part) { return part.starts_with('.') || part == "__MACOSX"; }

void sort_listing(Listing& listing) {
  std::ranges::sort(listing.entries, {}, &Entry::name);
  std::ranges::sort(listing.empty_folders);
  std::ranges::sort(listing.problems);
  std::ranges::sort(listing.hidden_names);
}

std::string_view archive_stem(std::string_view name) {
  constexpr auto endings =
      std::to_array<std::string_view>({".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz",
                                       ".tar.zst", ".zip", ".sqfs", ".sqsh", ".squashfs", ".parquet"});
  const std::string lower = io::lower(name);
  for (const std::string_view ending : endings) {
    if (lower.ends_with(ending)) return name.substr(0, name.size() - ending.size());
  }
  return {};
}

}  // namespace lumi_pack::archive
