// Several datasets as one split. Their rows are copied into one table, with the shards numbered through and
// the labels as they are to be given, so that nothing which reads a split needs to know.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "dataset/format/field_columns.hpp"
#include "dataset/split.hpp"
#include "dataset/stored/source_files.hpp"
#include "io/bytes/checksum.hpp"
#include "lumi_pack/dataset.hpp"
#include "sample/join.hpp"
#include "sample/pixel_formats.hpp"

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

void require_same_bands(const Field& first, const Field& second) {
  const bool are_photos = first.mode != Mode::stored && second.mode != Mode::stored;
  if (first.pixels.chosen != second.pixels.chosen) throw UsageError("they have different values of bands");
  if (are_photos || (first.mode == second.mode && first.pixels.bands == second.pixels.bands)) return;
  throw UsageError(fmt::format("the pictures of one are {}, and of the other {}; open both with mode=\"RGB\"",
                               sample::pixels_text(first.mode, first.pixels),
                               sample::pixels_text(second.mode, second.pixels)));
}

// Makes each of the chosen fields describe that of another dataset too.
void join_chosen(std::vector<Field>& fields, const std::vector<Field>& added, std::string_view what) {
  if (!std::ranges::equal(fields, added, sample::can_join))
    throw UsageError(fmt::format("their {} are not the same fields", what));
  for (std::size_t i = 0; i < fields.size(); ++i) {
    require_same_bands(fields[i], added[i]);
    sample::kind_of(fields[i]).join(fields[i], added[i]);
  }
}

// Keeps the fields that both have, and returns the new numbers of the classes of `added`.
sample::ClassNumbers join_labels(Split& whole, const Split& added, bool match_classes, int label_offset) {
  dataset::Chosen& chosen = whole.chosen;
  const auto is_own = [](const std::vector<Field>& labels) { return labels.size() == 1 && labels[0].own; };
  if (is_own(chosen.labels) && is_own(added.chosen.labels))
    sample::require_same_label(chosen.labels[0], added.chosen.labels[0]);
  // A class goes with no label at all, since every batch has the classes anyway.
  const auto is_at_most_a_class = [](const std::vector<Field>& labels) {
    return labels.empty() || (labels.size() == 1 && labels[0].type == FieldType::class_number);
  };
  if (!is_at_most_a_class(chosen.labels) || !is_at_most_a_class(added.chosen.labels))
    join_chosen(chosen.labels, added.chosen.labels, "labels");
  join_chosen(chosen.images, added.chosen.images, "images");
  sample::Schema& schema = whole.schema;
  sample::require_same_stacks(schema, added.schema);
  if (!sample::can_join(schema.fields[0], added.schema.fields[0]))
    throw UsageError("their samples do not begin with the same field");

  const std::vector<Field> before = std::exchange(schema.fields, {});
  for (Field field : before) {
    const std::optional<std::size_t> place = added.schema.find(field);
    if (!place || !sample::can_join(field, added.schema.fields[*place])) continue;
    // An own mask that nobody asked for would only keep the classes from being matched.
    const sample::Kind& kind = sample::kind_of(field);
    if (field.own && !kind.can_renumber() && chosen.label_of(field.type) == nullptr) continue;
    kind.join(field, added.schema.fields[*place]);
    schema.add(field);
  }
  schema.label = schema.find(before[schema.label]).value_or(0);
  if (match_classes) return sample::join_classes(schema, added.schema);
  sample::ClassNumbers numbers;
  while (numbers.size() < added.schema.classes.size()) numbers.push_back(numbers.size() + label_offset);
  return numbers;
}

// The labels as the joined schema has them, with its classes.
void choose_again(Split& whole) {
  std::vector<Field> labels = whole.chosen.labels;
  for (Field& field : labels) field = whole.schema.fields[whole.schema.find(field).value_or(0)];
  whole.choose(whole.chosen.images, whole.chosen.own_label ? std::nullopt : std::optional(labels));
}

void add_row(Split& whole, const Split& from, std::size_t id, std::uint32_t first_shard,
             const sample::ClassNumbers& numbers) {
  if (id >= from.samples.size())
    throw UsageError(
        fmt::format("a subset has id {}, but {} has {} samples", id, from.name, from.samples.size()));
  from.naming(id, [&] {
    dataset::Record record = from.samples[id];
    record.shard += first_shard;
    record.label = sample::renumbered(record.label, numbers);
    record.turned = (record.turned != from.schema.upright) != whole.schema.upright;
    whole.samples.add(from.samples.name(id), record);
    if (from.samples.named.empty()) return;
    for (const Field& field : whole.schema.fields) {
      const std::string column = dataset::column_of(field);
      const std::string_view value = from.samples.named.get(column, id);
      if (value.empty()) continue;
      const std::string changed = field.own ? sample::kind_of(field).renumbered(field, value, numbers) : "";
      whole.samples.named.set(column, whole.samples.size() - 1, field.own ? changed : value);
    }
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
  whole->schema = joined.split_->schema;
  whole->chosen = joined.split_->chosen;
  whole->checked = true;
  const auto shards = std::make_shared<JoinedShards>();
  std::vector<std::shared_ptr<const dataset::SourceFiles>> files;
  std::vector<std::string> names;
  io::Hasher identity;
  for (const auto& [data, subset] : parts) {
    const Split& split = *data.split_;
    sample::ClassNumbers numbers;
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

    whole->shuffles |= split.shuffles;
    whole->stored_shuffled |= split.stored_shuffled;
    whole->checked &= split.checked;
    whole->shrunk_to = std::max(whole->shrunk_to, split.shrunk_to);
    files.push_back(split.files);
    if (std::ranges::count(names, split.name) == 0) names.push_back(split.name);
    identity.add_number(split.identity);
    identity.add_number(subset ? io::checksum(io::bytes_of(*subset)) : 0);
    identity.add(io::bytes_of(numbers));
  }
  whole->name = fmt::to_string(fmt::join(names, "+"));
  whole->identity = identity.value();
  choose_again(*whole);
  whole->store = shards;
  whole->files = std::make_shared<dataset::SourceFiles>(std::move(files));
  joined.split_ = whole;
  if (!match_classes) joined.label_offset_ = 0;
  return joined;
}

}  // namespace lumi_pack
