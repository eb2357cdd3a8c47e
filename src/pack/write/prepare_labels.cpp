#include "pack/write/prepare_labels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "dataset/format/extras.hpp"
#include "image/codecs/decode.hpp"
#include "image/codecs/mask.hpp"
#include "io/messages/naming.hpp"
#include "io/messages/text.hpp"
#include "layout/common/pixel_objects.hpp"

namespace lumi_pack::packing {
namespace {

bool is_mask(const Sharding& sharding, const Prepared& sample, const Prepared& companion) {
  return std::ranges::any_of(sharding.roles_of(sample.entry), [&](const Role& role) {
    const auto& extras = sharding.sample(role).extras;
    return extras && extras->mask == companion.entry;
  });
}

void match(const layout::Frame& frame, std::string_view what, bool upright, Prepared& sample) {
  Shape& shape = sample.record.shape;
  const auto fits = [&](const Shape& other) {
    return other.width == frame.width && other.height == frame.height;
  };
  if (frame.width <= 0 || frame.height <= 0 || fits(shape)) return;
  if (sample.record.encoding == image::Encoding::file && !sample.record.turned) {
    if (const Shape turned = image::probe(*sample.content, !upright); fits(turned)) {
      shape = turned;
      sample.record.turned = true;
      return;
    }
  }
  // A checked frame is from a pack, whose pictures may have been shrunk since.
  if (frame.checked) return;
  throw DataError(
      fmt::format("is {} x {}, but {} {} x {}", shape.width, shape.height, what, frame.width, frame.height));
}

}  // namespace

void read_companions(const Sharding& sharding, Prepared& sample) {
  std::uint64_t total = 0;
  for (const std::uint32_t entry : sharding.companions_of(sample.entry)) {
    const archive::Entry& file = sharding.catalog.listing.entries[entry];
    total += file.size;
    if (total > dataset::max_companion_bytes)
      throw DataError("has files beside it past the limit of " + io::size_text(dataset::max_companion_bytes));
    Prepared companion{entry};
    try {
      const io::Bytes& content = companion.content.emplace(sharding.catalog.tree->read(file, file.size));
      companion.record = {.size = content.size(), .checksum = io::checksum(content)};
      if (is_mask(sharding, sample, companion)) {
        companion.source_shape = sharding.header.options.check
                                     ? image::decode_mask(content, sharding.header.schema).shape
                                     : image::probe(content, false);
      }
    } catch (const Error& error) {
      throw DataError(fmt::format("needs {}, which {}", file.name, io::cause_of(error, file.name)));
    }
    sample.companions.push_back(std::move(companion));
  }
}

void match_labels(const Sharding& sharding, Prepared& sample) {
  const bool upright = sharding.header.schema.upright;
  for (const Prepared& companion : sample.companions)
    match({companion.source_shape.width, companion.source_shape.height}, "its mask is", upright, sample);
  for (const Role& role : sharding.roles_of(sample.entry)) {
    const auto& extras = sharding.sample(role).extras;
    if (extras && !extras->objects.empty())
      match(layout::frame_of(extras->objects), "its annotation is for", upright, sample);
  }
  sample.source_shape = sample.record.shape;
}

void resize_labels(const Sharding& sharding, Prepared& sample) {
  const Shape& shape = sample.record.shape;
  if (shape.width == sample.source_shape.width && shape.height == sample.source_shape.height) return;
  for (Prepared& companion : sample.companions) {
    if (!is_mask(sharding, sample, companion)) continue;
    companion.content =
        image::resize_mask(*companion.content, sharding.header.schema, shape.width, shape.height);
    companion.record = {.size = companion.content->size(), .checksum = io::checksum(*companion.content)};
  }
}

std::string stored_objects(const layout::Sample& role, const Prepared& sample) {
  if (!role.extras || role.extras->objects.empty()) return {};
  const std::string& objects = role.extras->objects;
  if (layout::frame_of(objects).checked) return objects;
  return layout::with_frame(objects, {sample.source_shape.width, sample.source_shape.height, true});
}

}  // namespace lumi_pack::packing
