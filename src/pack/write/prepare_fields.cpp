#include "pack/write/prepare_fields.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "dataset/format/field_columns.hpp"
#include "image/codecs/decode.hpp"
#include "io/messages/naming.hpp"
#include "io/messages/text.hpp"
#include "sample/kind.hpp"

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
  throw DataError(fmt::format("is {} x {}, but its {} {} x {}", shape.width, shape.height,
                              field.beside ? field.name + " is" : "annotation is for", frame.width,
                              frame.height));
}

// Calls `work`, and names a companion in the cause that it may throw.
template <class Work>
auto needing(const Sharding& sharding, std::uint32_t entry, Work work) try {
  return work();
} catch (const Error& error) {
  const std::string& name = sharding.catalog.listing.entries[entry].name;
  throw DataError(fmt::format("needs {}, which {}", name, io::cause_of(error, name)));
}

}  // namespace

void check_fields(const Sharding& sharding, Prepared& sample) {
  const sample::Schema& schema = sharding.header.schema;
  const auto frame_of = [&](const Field& field, io::ByteSpan value) {
    return sample::kind_of(field).frame(field, {.bytes = value, .upright = schema.upright},
                                        sharding.header.options.check);
  };
  std::uint64_t total = 0;
  for (const auto [place, entry] : sharding.companions_of(sample.entry)) {
    const archive::Entry& file = sharding.catalog.listing.entries[entry];
    total += file.size;
    if (total > dataset::max_companion_bytes)
      throw DataError("has files beside it past the limit of " + io::size_text(dataset::max_companion_bytes));
    Prepared companion{.entry = entry, .field = place};
    const sample::Frame frame = needing(sharding, entry, [&] {
      return frame_of(schema.fields[companion.field],
                      companion.content.emplace(sharding.catalog.tree->read(file, file.size)));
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
    companion.record = {.size = content.size(), .checksum = io::checksum(content)};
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
