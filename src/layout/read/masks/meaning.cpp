// Masks hold class numbers, or black and white, or colours that a legend explains. Only their content tells
// which, and whether a dataset is black and white is known only once every mask has been seen. So a few are
// read first, and the rest unless those settle everything.
#include "layout/read/masks/meaning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <numeric>
#include <utility>

#include "image/codecs/decode.hpp"
#include "image/codecs/mask.hpp"
#include "image/jpeg/jpeg.hpp"
#include "image/picture.hpp"
#include "io/messages/text.hpp"
#include "io/threads/parallel.hpp"
#include "layout/read/masks/legend.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t first_masks = 64;
constexpr std::size_t few_values = 64;

using image::is_jpeg;

// How many pixels have each value, or each colour as 0xRRGGBB.
struct Counts {
  std::map<int, std::uint64_t> pixels;
  std::uint64_t runs = 0;

  void add(const Image& image) {
    const int step = image.shape.channels * static_cast<int>(element_bytes(image.dtype));
    const auto at = [&](std::size_t i) -> int {
      if (image.dtype == DType::int32) return image::wide_numbers(image)[i / step];
      return step == 1 ? image.pixels[i]
                       : image.pixels[i] << 16 | image.pixels[i + 1] << 8 | image.pixels[i + 2];
    };
    for (std::size_t start = 0, end = 0; start < image.pixels.size(); start = end, ++runs) {
      const int value = at(start);
      while (end < image.pixels.size() && at(end) == value) end += step;
      // A photo has too many colours to keep apart.
      pixels[pixels.size() > 4096 && !pixels.contains(value) ? -1 : value] += (end - start) / step;
    }
  }

  template <class Test>
  [[nodiscard]] double share(Test test) const {
    std::uint64_t passing = 0;
    for (const auto& [value, count] : pixels) passing += test(value) ? count : 0;
    return 1.0 * passing / std::max<std::uint64_t>(total(), 1);
  }
  [[nodiscard]] std::uint64_t total() const {
    return std::accumulate(pixels.begin(), pixels.end(), std::uint64_t{0},
                           [](std::uint64_t sum, const auto& item) { return sum + item.second; });
  }
  // Black and white, but for the edges.
  [[nodiscard]] bool is_two_tone() const {
    return share([](int value) { return value < 16 || value >= 240; }) > 0.9;
  }
  // Instances that are numbered up to white have about 15 times as much grey as white.
  [[nodiscard]] bool has_white() const {
    constexpr int most_grey_to_white = 8;
    return share([](int value) { return value >= 16 && value < 240; }) <=
           most_grey_to_white * share([](int value) { return value >= 240; });
  }
};

struct Survey {
  Counts counts;
  bool is_deep = false;          // Whether some mask has room for numbers past 255.
  bool is_wide = false;          // Whether some mask has one, or one below 0.
  bool has_deep_white = false;   // Whether some mask has 65535, which is counted as 255.
  std::string coloured;          // A mask that has colours.
  std::string lossy;             // One that is a JPEG.
  std::string with_alpha;        // One that is a PNG with an alpha channel.
  std::vector<Problem> unknown;  // Those with a colour that the legend lacks.
};

// Those are the colour types 4 and 6, in the header's last bytes.
bool has_alpha(io::ByteSpan file) {
  constexpr std::size_t colour_type = 25;
  return io::as_text(file).starts_with("\x89PNG") && file.size() > colour_type &&
         (file[colour_type] & 4) != 0;
}

// The cause of a problem, or nothing.
std::string unknown_colours(const Counts& counts, const Legend& legend) {
  std::uint64_t pixels = 0;
  int example = 0;
  for (const auto& [colour, count] : counts.pixels) {
    if (std::ranges::count(legend.colours, colour) > 0) continue;
    pixels += count;
    example = colour;
  }
  if (pixels == 0) return "";
  return fmt::format("has {} of colours that {} lacks, such as {} {} {}, which get no class",
                     io::count_text(pixels, "pixel"), legend.file, example >> 16, example >> 8 & 255,
                     example & 255);
}

Survey survey(std::span<const std::uint32_t> masks, std::size_t count, const Legend* colours,
              const Request& request, const Catalog& catalog) {
  const bool as_colours = colours != nullptr;
  Survey all;
  std::mutex mutex;
  const auto look = [&](std::size_t i) {
    const archive::Entry& entry = catalog.listing.entries[masks[i * masks.size() / count]];
    try {
      const io::Bytes file = catalog.tree->read(entry, image::max_file_bytes);
      const Image values = is_jpeg(file) && !as_colours ? image::decode({file}, Mode::grey)
                                                        : image::mask_values(file, as_colours);
      const bool is_coloured = values.shape.channels == 3 && !as_colours;
      const bool is_deep = image::Picture({file}).header().is_deep;
      Counts own;
      if (!is_coloured) own.add(values);
      const bool has_deep_white = is_deep && own.pixels.contains(255) && image::has_deep_white(file);
      const std::scoped_lock lock(mutex);
      for (const auto& [value, pixels] : own.pixels) all.counts.pixels[value] += pixels;
      if (is_coloured) all.coloured = std::max<std::string>(all.coloured, entry.name);
      all.is_wide |= values.dtype != DType::uint8;
      all.is_deep |= is_deep;
      all.has_deep_white |= has_deep_white;
      if (has_alpha(file)) all.with_alpha = std::max<std::string>(all.with_alpha, entry.name);
      if (const auto cause = as_colours ? unknown_colours(own, *colours) : ""; !cause.empty())
        all.unknown.push_back({entry.name, cause});
      if (is_jpeg(file)) all.lossy = std::max<std::string>(all.lossy, entry.name);
    } catch (const DataError&) {
      return;  // Packing reports it.
    }
  };
  const archive::TreeOptions& options = request.options.tree;
  io::parallel_for(count, options.threads, look, [&] {
    if (options.tick) options.tick(catalog.listing.entries.size());
  });
  return all;
}

bool fits_colours(const Legend& legend, const Survey& found) {
  const auto is_known = [&](int colour) { return std::ranges::count(legend.colours, colour) > 0; };
  const double painted = found.counts.share([&](int colour) { return colour != 0 && is_known(colour); });
  const double unknown = found.counts.share([&](int colour) { return colour != 0 && !is_known(colour); });
  return unknown <= painted && found.lossy.empty();
}

std::string describe_binary(const Legend& legend, bool exact, std::size_t field, Catalog& catalog) {
  std::vector<std::string>& classes = catalog.schema.classes = legend.names;
  std::erase(classes, "");
  if (classes.size() == 1) classes.insert(classes.begin(), "background");
  if (classes.empty()) classes = {"background", "foreground"};
  catalog.schema.fields[field].mask.binary = true;
  if (!exact)
    catalog.warnings.emplace_back(
        "the masks are black and white with blurred edges, so values from 128 up are read as 1");
  return "masks whose 0 and 255 are read as 0 and 1";
}

std::string settle_masks(const Request& request, std::size_t field, Catalog& catalog) {
  std::vector<std::uint32_t> masks;
  for (const Split& split : catalog.splits) {
    for (const Sample& sample : split.samples) {
      if (const auto mask = sample.file(field)) masks.push_back(*mask);
    }
  }
  Schema& schema = catalog.schema;
  const Legend legend = find_legend(request, catalog);
  const std::size_t few = std::min(first_masks, masks.size());
  if (!legend.colours.empty() && fits_colours(legend, survey(masks, few, &legend, request, catalog))) {
    const Survey all = survey(masks, request.options.quick ? few : masks.size(), &legend, request, catalog);
    std::ranges::copy(all.unknown, std::back_inserter(catalog.problems));
    schema.classes = legend.names;
    schema.fields[field].mask.colours = legend.colours;
    return "masks with the colours of " + legend.file;
  }
  Survey found = survey(masks, few, nullptr, request, catalog);
  const auto is_exact = [&] {
    return found.counts.share([](int value) { return value != 0 && value != 255; }) == 0;
  };
  const bool is_settled =
      !found.coloured.empty() || found.is_wide || (legend.names.size() > 2 && !is_exact() && !found.is_deep);
  if (!is_settled && !request.options.quick && few < masks.size())
    found = survey(masks, masks.size(), nullptr, request, catalog);
  if (!found.coloured.empty()) {
    throw UsageError(
        fmt::format("{}: is a mask in colour{}; give --classes FILE, with a line such as \"road 128 64 128\" "
                    "for each class",
                    found.coloured, legend.colours.empty() ? "" : ", but not in those of " + legend.file));
  }
  if (found.is_wide || (found.has_deep_white && !is_exact())) {
    schema.classes = legend.names;
    schema.fields[field].mask.wide = true;
    return "masks of whole numbers, some of them below 0 or above 255";
  }
  const std::map<int, std::uint64_t>& pixels = found.counts.pixels;
  if (pixels.size() == 1 && !found.with_alpha.empty()) {
    throw DataError(found.with_alpha +
                    ": like the other masks has one colour, so they may be drawn in the alpha "
                    "channel, which is not read; save that channel as a grey PNG");
  }
  const bool has_edges = pixels.size() > few_values && legend.names.size() <= 2 && found.counts.has_white();
  const bool is_blurred = found.counts.is_two_tone() && (!found.lossy.empty() || has_edges);
  if (!pixels.empty() && pixels.rbegin()->first >= 240 && (is_exact() || is_blurred))
    return describe_binary(legend, is_exact(), field, catalog);
  if (!found.lossy.empty() && !is_exact())
    throw UsageError(found.lossy + ": is a JPEG, which cannot keep class numbers; save the masks as PNG");

  const auto last = pixels.lower_bound(image::no_class);
  const std::size_t needed = last == pixels.begin() ? 1 : std::prev(last)->first + 1;
  schema.classes = legend.names;
  if (schema.classes.size() > image::no_class) schema.classes.resize(image::no_class);
  while (!schema.classes.empty() && schema.classes.back().empty()) schema.classes.pop_back();
  if (!legend.names.empty() && needed > legend.names.size())
    catalog.warnings.push_back(
        fmt::format("a mask has the value {}, which {} does not name", needed - 1, legend.file));
  schema.classes.resize(std::max(needed, schema.classes.size()));
  for (std::size_t i = 0; i < schema.classes.size(); ++i) {
    if (schema.classes[i].empty()) schema.classes[i] = std::to_string(i);
  }
  return "masks of class numbers";
}

}  // namespace

std::optional<bool> looks_like_mask(const Catalog& catalog, std::uint32_t entry) try {
  const io::Bytes file = catalog.tree->read(catalog.listing.entries[entry], image::max_file_bytes);
  Counts counts;
  counts.add(is_jpeg(file) ? image::decode({file}, Mode::grey) : image::mask_values(file, false));
  if (is_jpeg(file))
    return counts.is_two_tone() && counts.share([](int value) { return value == 0 || value == 255; }) > 0.5;
  return counts.pixels.size() <= few_values || 4 * counts.runs < counts.total();
} catch (const Error&) {
  return std::nullopt;
}

std::string describe_masks(const Request& request, Catalog& catalog, std::size_t field) {
  if (catalog.schema.fields[field].own) return settle_masks(request, field, catalog);
  // The classes, and --classes too if there are any, are another label's.
  std::vector<std::string> classes = std::exchange(catalog.schema.classes, {});
  Request own = request;
  if (!classes.empty()) own.classes.clear();
  std::string found = settle_masks(own, field, catalog);
  catalog.schema.classes = std::move(classes);
  return found;
}

}  // namespace lumi_pack::layout
