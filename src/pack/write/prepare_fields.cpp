#include "pack/write/prepare_fields.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "dataset/format/field_columns.hpp"
#include "image/codecs/decode.hpp"
#include "image/codecs/seekable.hpp"
#include "io/messages/naming.hpp"
#include "io/messages/text.hpp"
#include "sample/kind.hpp"
#include "transform/geometry.hpp"

namespace lumi_pack::packing {
namespace {

void match(const sample::Frame& frame, const Field& field, bool upright, Prepared& sample) {
  Shape& shape = sample.record.shape;
  const auto fits = [&](const Shape& other) {
    return other.width == frame.width && other.height == frame.height;
  };
  if (frame.width <= 0 || frame.height <= 0 || shape == Shape{} || fits(shape)) return;
  if (sample.record.encoding == image::Encoding::file && !sample.record.turned) {
    if (const Shape turned = image::probe(*sample.content, !upright); fits(turned)) {
      shape = turned;
      sample.record.turned = true;
      return;
    }
  }
  if (frame.checked) return;
  if (field.type == FieldType::mask && transform::fit_together(shape, {frame.height, frame.width})) return;
  throw DataError(fmt::format("is {} x {}, but its {} {} x {}", shape.width, shape.height,
                              field.beside ? field.name + " is" : "annotation is for", frame.width,
                              frame.height));
}

// Calls `work`, and names a companion in the cause that it may throw.
template <class Work>
auto needing(const Sharding& sharding, std::uint32_t entry, Work work) try {
  return work();
} catch (const Error& error) {
  const io::ThinString& name = sharding.catalog.listing.entries[entry].name;
  throw DataError(fmt::format("needs {}, which {}", name, io::cause_of(error, name)));
}

}  // namespace

std::vector<image::Remark> remarks_on(const dataset::Header& header, const Field& field, io::ByteSpan file) {
  if (field.type != FieldType::picture || header.schema.is_in_stack(field)) return {};
  std::vector<image::Remark> remarks = image::remarks_on(file, field.pixels, header.options.check);
  if (!header.originals || &field != header.schema.fields.data()) std::erase(remarks, image::Remark::slow);
  return remarks;
}

void make_seekable(io::Bytes& content, dataset::Record& record) {
  std::optional<image::Seekable> seekable = image::make_seekable(content);
  if (!seekable) return;
  content = std::move(seekable->bytes);
  record.encoding = seekable->encoding;
  record.file_bytes = seekable->file_bytes;
}

void check_fields(const Sharding& sharding, Prepared& sample) {
  const sample::Schema& schema = sharding.header.schema;
  const auto frame_of = [&](const Field& field, io::ByteSpan value) {
    const bool was_checked = field.beside && sharding.spool && sharding.spool->is_checked();
    return sample::kind_of(field).frame(field, {.bytes = value, .upright = schema.upright},
                                        sharding.header.options.check && !was_checked);
  };
  std::uint64_t total = 0;
  for (const auto [place, entry] : sharding.companions_of(sample.entry)) {
    const archive::Entry& file = sharding.catalog.listing.entries[entry];
    total += file.size;
    if (total > dataset::max_companion_bytes)
      throw DataError("has files beside it past the limit of " + io::size_text(dataset::max_companion_bytes));
    Prepared companion{.entry = entry, .field = place};
    const sample::Frame frame = needing(sharding, entry, [&] {
      const Field& field = schema.fields[companion.field];
      companion.content = sharding.catalog.tree->read(file, file.size);
      companion.remarks = remarks_on(sharding.header, field, *companion.content);
      return frame_of(field, *companion.content);
    });
    match(frame, schema.fields[place], schema.upright, sample);
    sample.companions.push_back(std::move(companion));
  }
  for (const Role& role : sharding.roles_of(sample.entry)) {
    const layout::Sample& given = sharding.sample(role);
    for (std::size_t place = 1; place <= given.values.size(); ++place) {
      const Field& field = schema.fields.at(place);
      if (field.beside || given.get(place).empty()) continue;
      match(frame_of(field, io::as_bytes(given.get(place))), field, schema.upright, sample);
    }
  }
}

void fit_fields(const Sharding& sharding, Prepared& sample, const Shape& before, bool was_upright) {
  const sample::Schema& schema = sharding.header.schema;
  const auto fitted = [&](const Field& field, io::ByteSpan value) {
    return sample::kind_of(field).fitted(field, {.bytes = value, .upright = was_upright}, before,
                                         sample.record.shape);
  };
  for (Prepared& companion : sample.companions) {
    const Field& field = schema.fields[companion.field];
    io::Bytes& content = *companion.content;
    const sample::Frame frame = needing(sharding, companion.entry, [&] {
      if (const auto changed = fitted(field, content)) content.assign(changed->begin(), changed->end());
      const bool upright = schema.upright != sample.record.turned;
      return sample::kind_of(field).frame(field, {.bytes = content, .upright = upright}, false);
    });
    dataset::Record& record = companion.record;
    if (field.type == FieldType::picture && sharding.header.options.encode == "seekable") {
      needing(sharding, companion.entry, [&] { make_seekable(content, record); });
      if (record.encoding == image::Encoding::tiles) record.shape = image::probe(content, false);
    }
    record.size = content.size();
    record.checksum = io::checksum(content);
    companion.frame = frame;
  }
  for (const Role& role : sharding.roles_of(sample.entry)) {
    layout::Sample& stored = sample.roles.emplace_back(sharding.sample(role));
    for (std::size_t place = 1; place <= stored.values.size(); ++place) {
      const Field& field = schema.fields[place];
      if (field.beside || stored.get(place).empty()) continue;
      if (auto changed = fitted(field, io::as_bytes(stored.get(place))))
        stored.set(place, std::move(*changed));
    }
  }
}

}  // namespace lumi_pack::packing
