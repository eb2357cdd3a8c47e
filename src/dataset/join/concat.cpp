// Several datasets as one split. Their rows are copied into one table, with the shards numbered through and
// the labels as they are to be given, so that nothing which reads a split needs to know.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "dataset/join/join_labels.hpp"
#include "dataset/split.hpp"
#include "dataset/stored/source_files.hpp"
#include "io/bytes/checksum.hpp"
#include "layout/common/values.hpp"
#include "lumi_pack/dataset.hpp"

namespace lumi_pack {
namespace {

using dataset::Split;

class JoinedShards final : public dataset::ShardReader {
 public:
  /// Returns the number that its first shard has here.
  std::uint32_t add(const Split& split) {
    std::uint32_t count = 0;
    for (std::size_t id = 0; id < split.samples.size(); ++id)
      count = std::max(count, split.samples[id].shard + 1);
    readers_.push_back(split.store);
    firsts_.push_back(firsts_.back() + count);
    return firsts_[readers_.size() - 1];
  }

  void read(std::uint32_t shard, std::uint64_t offset, std::span<std::uint8_t> out) const override {
    const auto [reader, own] = find(shard);
    reader->read(own, offset, out);
  }
  void read_parts(std::uint32_t shard, std::uint64_t offset, std::span<std::uint8_t> out,
                  std::span<const io::Range> needed) const override {
    const auto [reader, own] = find(shard);
    reader->read_parts(own, offset, out, needed);
  }
  void forget(std::uint32_t shard, io::Range range) const override {
    const auto [reader, own] = find(shard);
    reader->forget(own, range);
  }
  [[nodiscard]] std::string location(std::uint32_t shard) const override {
    const auto [reader, own] = find(shard);
    return reader->location(own);
  }
  void diagnose(std::uint32_t shard) const override {
    const auto [reader, own] = find(shard);
    reader->diagnose(own);
  }
  [[nodiscard]] io::RequestLimits request_limits() const override {
    io::RequestLimits limits{};
    for (const auto& reader : readers_) {
      limits.at_once = std::max(limits.at_once, reader->request_limits().at_once);
      limits.max_bytes = std::max(limits.max_bytes, reader->request_limits().max_bytes);
    }
    return limits;
  }

 private:
  [[nodiscard]] std::pair<const ShardReader*, std::uint32_t> find(std::uint32_t shard) const {
    const std::size_t place = std::ranges::upper_bound(firsts_, shard) - firsts_.begin() - 1;
    return {readers_[place].get(), shard - firsts_[place]};
  }

  std::vector<std::shared_ptr<const ShardReader>> readers_;
  std::vector<std::uint32_t> firsts_{0};
};

// Keeps the fields that both have, and returns the new numbers of the classes of `added`.
dataset::ClassNumbers join_labels(Split& whole, const Split& added, bool match_classes, int label_offset) {
  if (whole.label_fields != added.label_fields) throw UsageError("their labels are not the same fields");
  Schema& schema = whole.schema;
  dataset::require_same_kind(schema, added.schema);
  std::erase_if(schema.fields,
                [&](const Field& field) { return std::ranges::count(added.schema.fields, field) == 0; });
  schema.polygon_parts |= added.schema.polygon_parts;
  if (match_classes) return dataset::join_classes(schema, added.schema);
  dataset::ClassNumbers numbers;
  while (numbers.size() < added.schema.classes.size()) numbers.push_back(numbers.size() + label_offset);
  return numbers;
}

void add_row(Split& whole, const Split& from, std::size_t id, std::uint32_t first_shard,
             const dataset::ClassNumbers& numbers) {
  if (id >= from.samples.size())
    throw UsageError(
        fmt::format("a subset has id {}, but {} has {} samples", id, from.name, from.samples.size()));
  from.naming(id, [&] {
    dataset::Record record = from.samples[id];
    record.shard += first_shard;
    record.label = dataset::renumbered(record.label, numbers);
    record.turned = (record.turned != from.schema.upright) != whole.schema.upright;
    whole.samples.add(from.samples.name(id), record, dataset::renumbered(from.samples.rows(id), numbers));
    const auto copy = [&](std::string_view column, std::string_view value) {
      whole.samples.named.set(column, whole.samples.size() - 1, value);
    };
    if (from.samples.named.empty()) return;
    const auto value_in = [&](std::string_view column) { return from.samples.named.get(column, id); };
    copy(layout::objects_column, dataset::renumbered(value_in(layout::objects_column), from.schema, numbers));
    copy(layout::mask_column, value_in(layout::mask_column));
    for (const Field& field : whole.schema.fields)
      copy(layout::column_of(field), value_in(layout::column_of(field)));
  });
}

// A split that is itself joined may have parts of several kinds. `begins` is for a dataset's first sample.
void note_part(Split& whole, const Split& from, std::size_t id, bool begins) {
  const bool shuffled = from.parts.empty() ? from.stored_shuffled : from.parts[from.part_of(id)].shuffled;
  const bool in_place = !from.has_checksum(id);
  if (begins || whole.parts.back().in_place != in_place || whole.parts.back().shuffled != shuffled)
    whole.parts.push_back({.in_place = in_place, .shuffled = shuffled});
  whole.parts.back().end = whole.samples.size();
}

}  // namespace

Dataset concat(std::span<const DatasetPart> parts, bool match_classes) {
  if (parts.empty()) throw UsageError("concat needs at least one dataset");
  Dataset joined = parts[0].data;
  const auto whole = std::make_shared<Split>();
  whole->schema = joined.schema();
  whole->label_fields = joined.split_->label_fields;
  whole->checked = true;
  const auto shards = std::make_shared<JoinedShards>();
  std::vector<std::shared_ptr<const dataset::SourceFiles>> files;
  std::vector<std::string> names;
  io::Hasher identity;
  for (const auto& [data, subset] : parts) {
    const Split& split = *data.split_;
    dataset::ClassNumbers numbers;
    try {
      if (match_classes && data.label_offset_ != joined.label_offset_)
        throw UsageError("they have different values of label_offset");
      numbers = join_labels(*whole, split, match_classes, data.label_offset_);
    } catch (const UsageError& error) {
      throw UsageError(
          fmt::format("dataset {} does not fit those before it: {}", files.size() + 1, error.what()));
    }
    const std::uint32_t first_shard = shards->add(split);
    for (std::size_t i = 0; i < (subset ? subset->size() : data.size()); ++i) {
      const std::size_t id = subset ? (*subset)[i] : i;
      add_row(*whole, split, id, first_shard, numbers);
      note_part(*whole, split, id, i == 0);
    }

    if (data.mode_ == Mode::rgb) joined.mode_ = Mode::rgb;
    whole->stored_shuffled |= split.stored_shuffled;
    whole->checked &= split.checked;
    files.push_back(split.files);
    if (std::ranges::count(names, split.name) == 0) names.push_back(split.name);
    identity.add_number(split.identity);
    identity.add_number(subset ? io::checksum(io::bytes_of(*subset)) : 0);
    identity.add(io::bytes_of(numbers));
  }
  whole->name = fmt::to_string(fmt::join(names, "+"));
  whole->identity = identity.value();
  whole->store = shards;
  whole->files = std::make_shared<dataset::SourceFiles>(std::move(files));
  joined.split_ = whole;
  if (!match_classes) joined.label_offset_ = 0;
  return joined;
}

}  // namespace lumi_pack
