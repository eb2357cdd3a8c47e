#include "pack/plan/pixels.hpp"

#include <fmt/format.h>

#include "sample/kind.hpp"
#include "sample/pixel_formats.hpp"

namespace lumi_pack::packing {
namespace {

constexpr std::size_t looks_when_packing = 24;

}  // namespace

void settle_pixels(layout::Catalog& catalog) {
  std::size_t count = 0;
  for (const layout::Split& split : catalog.splits) count += split.raw_shape ? 0 : split.samples.size();
  std::vector<io::Bytes> files;
  const auto read = [&](std::optional<std::uint32_t> entry) -> io::ByteSpan {
    try {
      if (entry)
        return files.emplace_back(catalog.tree->read(catalog.listing.entries[*entry], image::max_file_bytes));
    } catch (const IoError& error) {
      throw DataError(error.what());  // Packing reports it.
    }
    throw DataError("is missing");
  };
  const auto picture = [&](std::size_t place, std::size_t number) -> std::optional<image::Source> {
    auto split = catalog.splits.begin();
    for (; number >= split->samples.size(); ++split) number -= split->samples.size();
    const layout::Sample& sample = split->samples[number];
    const std::optional<std::uint32_t> entry = place == 0 ? sample.entry : sample.file(place);
    const std::vector<Field>& fields = catalog.schema.fields;
    const bool is_stack = catalog.schema.is_in_stack(fields[place]);
    if (entry && !is_stack && !sample::may_be_deep(catalog.listing.entries[*entry].name)) return std::nullopt;
    files.clear();
    image::Source source{read(entry)};
    for (std::size_t band = 1; band < fields.size(); ++band) {
      if (fields[band].band_of == fields[place].name) source.more_bands.push_back(read(sample.file(band)));
    }
    return source;
  };
  sample::settle_pixel_formats(catalog.schema, count, looks_when_packing, picture);
}

void require_kept_pixels(const sample::Schema& schema, const dataset::StoredOptions& options) {
  const bool keeps_form = options.encode == "keep" || options.encode == "seekable";
  for (const Field& field : schema.fields) {
    const bool is_changed = options.resize > 0 || (!keeps_form && &field == schema.fields.data());
    if (is_changed && schema.is_in_stack(field)) {
      throw UsageError(
          fmt::format("{} is stacked from a file for each band, which are stored as they are; leave out "
                      "--resize and any --encode but seekable",
                      field.name));
    }
  }
  const Field& first = schema.fields[0];
  const bool fits_png =
      first.pixels.bands <= 4 && (first.pixels.dtype == DType::uint8 || first.pixels.dtype == DType::uint16);
  if (first.mode != Mode::stored || (options.encode != "jpeg" && (options.encode != "png" || fits_png)))
    return;
  throw UsageError(fmt::format("--encode {} cannot keep {}; choose seekable, zstd or raw", options.encode,
                               sample::pixels_text(first.mode, first.pixels)));
}

}  // namespace lumi_pack::packing
