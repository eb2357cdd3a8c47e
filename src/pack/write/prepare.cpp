#include "pack/write/prepare.hpp"

#include <algorithm>

#include "dataset/format/shard_file.hpp"
#include "dataset/stored/pack_tree.hpp"
#include "image/codecs/decode.hpp"
#include "image/codecs/encode.hpp"
#include "image/codecs/seekable.hpp"
#include "image/jpeg/jpeg.hpp"
#include "io/bytes/checksum.hpp"
#include "io/messages/naming.hpp"
#include "io/messages/text.hpp"
#include "pack/write/prepare_fields.hpp"
#include "transform/shrink.hpp"

namespace lumi_pack::packing {
namespace {

constexpr std::uint64_t max_held_bytes = 16 << 20;

// Replaces the content if the options ask for that.
void encode_anew(const dataset::Header& header, io::Bytes& content, dataset::Record& record) {
  const dataset::StoredOptions& options = header.options;
  const bool is_file = record.encoding == image::Encoding::file;
  const bool too_large =
      options.resize > 0 && std::min(record.shape.height, record.shape.width) > options.resize;
  std::string_view how = options.encode;
  const bool keeps_form = how == "keep" || how == "seekable";
  if (keeps_form && !too_large) return;
  const bool is_deep = header.schema.fields[0].mode == Mode::stored;
  if (keeps_form) how = is_deep ? "tiff" : !is_file ? "raw" : image::is_jpeg(content) ? "jpeg" : "png";
  const image::Source source{
      content, {}, record.encoding, record.shape, header.schema.upright != record.turned};
  if (is_deep) {
    content = transform::encoded_deep(source, transform::shrunk_shape(record.shape, options.resize), how);
    record = {.shape = image::probe(content, false)};
    return;
  }
  // Bare pixels are stored as they will be read, so that pictures of one size make one array.
  const bool grey = how == "raw" ? header.schema.fields[0].mode == Mode::grey : record.shape.channels == 1;
  const Mode mode = grey ? Mode::grey : Mode::rgb;
  image::Encoded encoded =
      image::encode(too_large ? transform::shrink(source, mode, options.resize) : image::decode(source, mode),
                    how, options.quality);
  content = std::move(encoded.bytes);
  record.encoding = encoded.encoding;
  record.shape = encoded.shape;
  record.turned = false;
}

// A source that is a pack may have shrunk the picture already.
std::array<std::int32_t, 2> source_size_of(const Sharding& sharding, std::uint32_t entry,
                                           const Shape& given) {
  if (dynamic_cast<const dataset::PackTree*>(sharding.catalog.tree.get()) != nullptr) {
    const auto earlier = dataset::PackTree::record_of(sharding.catalog.listing.entries[entry]).source_size;
    if (earlier[0] != 0) return earlier;
  }
  if (sharding.header.options.resize == 0) return {};
  return {given.height, given.width};
}

// Returns the seek table. Throws DataError with the bare cause.
io::Bytes examine(const Sharding& sharding, io::Bytes& content, Prepared& prepared) {
  dataset::Record& record = prepared.record;
  const dataset::Header& header = sharding.header;
  if (header.schema.fields[0].type != FieldType::picture) {
    check_fields(sharding, prepared);
    fit_fields(sharding, prepared, {}, false);
    return {};
  }
  if (const auto& raw_shape = sharding.catalog.splits[sharding.roles_of(prepared.entry)[0].split].raw_shape) {
    record.encoding = image::Encoding::raw;
    record.shape = *raw_shape;
  } else {
    record.turned = sharding.catalog.turned;
    record.shape = image::probe(content, header.schema.upright != record.turned);
    prepared.remarks = remarks_on(header, header.schema.fields[0], content);
  }
  check_fields(sharding, prepared);
  const dataset::Record before = record;
  encode_anew(header, content, record);
  record.source_size = source_size_of(sharding, prepared.entry, before.shape);
  fit_fields(sharding, prepared, before.shape, header.schema.upright != before.turned);
  if (header.options.encode == "seekable" && record.encoding == image::Encoding::file)
    make_seekable(content, record);
  if (content.size() > image::max_file_bytes) throw DataError("is too large once encoded anew");
  if (!header.options.check || record.encoding != image::Encoding::file) return {};
  std::optional<image::Inspection> inspection;
  if (sharding.spool && !record.turned)
    inspection = sharding.spool->inspection(sharding.catalog.listing.entries[prepared.entry]);
  if (!inspection) inspection = image::inspect(content, header.schema.upright != record.turned);
  record.shape = inspection->shape;
  return std::move(inspection->seek_table);
}

}  // namespace

std::string too_large_for_a_sample() {
  return "is larger than the limit of " + io::size_text(image::max_file_bytes) + " for a picture";
}

Prepared prepare(const Sharding& sharding, std::uint32_t entry, bool as_sample) {
  using enum Prepared::Outcome;
  const archive::Entry& file = sharding.catalog.listing.entries[entry];
  if (as_sample && file.size > image::max_file_bytes) return {entry, unusable, too_large_for_a_sample()};
  Prepared prepared{entry, as_sample ? sample : other_file};
  try {
    if (!as_sample && file.size > max_held_bytes) {
      io::Hasher hasher;
      sharding.catalog.tree->stream(file, [&](io::ByteSpan piece) { hasher.add(piece); });
      prepared.record = {.size = file.size, .checksum = hasher.value()};
      return prepared;
    }
    prepared.content = sharding.catalog.tree->read(file, file.size);
  } catch (const Error& error) {
    return {entry, unreadable, io::cause_of(error, file.name)};
  }
  try {
    if (as_sample) prepared.prefix = examine(sharding, *prepared.content, prepared);
  } catch (const DataError& error) {
    return {entry, unusable, error.what()};
  }
  prepared.record.size = prepared.content->size();
  prepared.record.checksum = io::checksum(*prepared.content);
  prepared.prefix = dataset::seal_prefix(std::move(prepared.prefix), prepared.record.checksum);
  return prepared;
}

}  // namespace lumi_pack::packing
