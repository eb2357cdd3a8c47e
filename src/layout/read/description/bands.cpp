// {band} stacks files as the bands of one picture. Each band's file is stored as a field of its own, so the
// files are joined, checked and unpacked like any others.
#include "layout/read/description/bands.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "layout/common/name_words.hpp"
#include "layout/common/natural_order.hpp"
#include "layout/read/description/description.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t max_band_files = 200;

std::string with_band(std::string text, const std::string& band) {
  const std::string literal = literal_pattern(band);
  for (std::size_t at = 0; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text.compare(at, 6, "{band}") != 0 && text.compare(at, 6, "{band:") != 0) continue;
    text.replace(at, text.find('}', at) + 1 - at, literal);
  }
  return text;
}

// A file that another field's pattern spells out more is no band.
std::vector<std::string> bands_found(const Description& description, const Description::Part& part,
                                     const archive::Listing& listing) {
  std::set<std::string> found;
  std::vector<std::string> values;
  for (const Pattern& pattern : part.patterns) {
    const std::size_t place = std::ranges::find(pattern.names(), "band") - pattern.names().begin();
    if (place == pattern.names().size()) continue;
    for (const archive::Entry& entry : listing.entries) {
      if (!pattern.match(entry.name, values)) continue;
      const std::string band = values[place];
      const auto claims = [&](const Pattern& other) {
        return other.spelt_bytes() > pattern.spelt_bytes() && other.match(entry.name, values);
      };
      const auto takes = [&](const Description::Part& other) {
        return &other != &part && std::ranges::any_of(other.patterns, claims);
      };
      if (found.contains(band) || std::ranges::any_of(description.parts(), takes)) continue;
      found.insert(band);
      if (found.size() <= max_band_files) continue;
      throw UsageError(fmt::format(
          "{{band}} in \"{}\" finds more than {} bands, such as \"{}\"; spell out more of the name around it",
          pattern.text(), max_band_files, band));
    }
  }
  std::vector<std::string> bands(found.begin(), found.end());
  std::ranges::stable_sort(bands, {}, natural_key);
  return bands;
}

}  // namespace

SpeltBands spell_bands(const std::vector<std::string>& match, const archive::Listing& listing) {
  const Description description(match);
  if (!description.place_of("band")) return {match};
  SpeltBands spelt;
  std::vector<std::string> further;
  for (const Description::Part& part : description.parts()) {
    std::vector<std::string> bands = bands_found(description, part, listing);
    if (!bands.empty())
      spelt.description += fmt::format("; the bands of {} are {}", part.field, fmt::join(bands, ", "));
    for (std::size_t i = 0; i < std::max<std::size_t>(bands.size(), 1); ++i) {
      // It has the names of this band and the first, so that other bands cannot be joined to them.
      const std::string field =
          i == 0 ? part.field
                 : fmt::format("{}_band_{}_{}_{}", part.field, i, squeezed(bands[0]), squeezed(bands[i]));
      if (i > 0) spelt.band_of[field] = part.field;
      for (const Pattern& pattern : part.patterns) {
        const std::string text = bands.empty() ? pattern.text() : with_band(pattern.text(), bands[i]);
        (i == 0 ? spelt.match : further)
            .push_back(fmt::format("{}{}={}", field, part.is_optional ? "?" : "", text));
      }
    }
  }
  std::ranges::move(further, std::back_inserter(spelt.match));
  return spelt;
}

}  // namespace lumi_pack::layout
