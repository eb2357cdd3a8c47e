#include "pack/write/remarks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "io/messages/log.hpp"
#include "io/messages/text.hpp"

namespace lumi_pack::packing {
namespace {

struct Kind {
  std::string_view name;  ///< As it is stored.
  std::string_view warning;
};

// In the order of image::Remark.
constexpr std::array<Kind, 5> kinds{{
    {"dropped_bands",
     "further bands are stored but not loaded, since most of the pictures are photos: a grey picture gives "
     "its first band, and an RGB one its first three"},
    {"dropped_pages", "further pages are stored but not loaded: this TIFF gives its first page"},
    {"dark",
     "scaling to 8 bits, which most of the pictures have, leaves almost only black, because the values are "
     "small for their depth"},
    {"slow", ""},
    {"misfit",
     "the bands or the type differ from those of most pictures, so loading needs bands= that all of them "
     "have, or mode=\"RGB\""},
}};

// A tenth of the pictures at three times the cost make loading a fifth slower.
constexpr std::uint64_t least_slow_share = 10;

void add(std::vector<dataset::Remarked>& all, const dataset::Remarked& more) {
  const auto known = std::ranges::find(all, more.remark, &dataset::Remarked::remark);
  if (known == all.end()) return all.push_back(more);
  known->pictures += more.pictures;
  if (more.example < known->example) known->example = more.example;
}

}  // namespace

void count_remark(dataset::Description& description, image::Remark remark, const std::string& file) {
  add(description.remarks, {std::string(kinds[static_cast<int>(remark)].name), 1, file});
}

std::uint64_t report_remarks(std::span<const dataset::Description> descriptions, std::uint64_t pictures) {
  std::vector<dataset::Remarked> all;
  for (const dataset::Description& description : descriptions)
    for (const dataset::Remarked& remarked : description.remarks) add(all, remarked);
  std::uint64_t slow = 0;
  for (const Kind& kind : kinds) {
    const auto found = std::ranges::find(all, kind.name, &dataset::Remarked::remark);
    if (found == all.end()) continue;
    if (kind.warning.empty()) {
      slow = found->pictures;
    } else {
      const std::uint64_t others = found->pictures - 1;
      io::warn(fmt::format("{}{}: {}", found->example,
                           others == 0 ? "" : " and " + io::count_text(others, "other picture"),
                           kind.warning));
    }
  }
  return slow * least_slow_share >= pictures ? slow : 0;
}

}  // namespace lumi_pack::packing
