// Several datasets as one split. Their indexes are chained, with the shards numbered through and the labels
// as they are to be given, so that nothing which reads a split needs to know.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "dataset/split.hpp"
#include "dataset/stored/source_files.hpp"
#include "io/bytes/checksum.hpp"
#include "io/storage/retry_settings.hpp"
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
    readers_.push_back(split.store);
    firsts_.push_back(firsts_.back() + split.shard_count);
    return firsts_[readers_.size() - 1];
  }

  [[nodiscard]] std::uint32_t count() const { return firsts_.back(); }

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

// The rows of a subset are copied, since no index has them in that order.
std::shared_ptr<const dataset::Index> picked(const Split& from, std::span<const std::size_t> ids,
                                             const dataset::Renumbering& how) {
  for (const std::size_t id : ids) {
    if (id >= from.size())
      throw UsageError(fmt::format("a subset has id {}, but {} has {} samples", id, from.name, from.size()));
  }
  dataset::FileTable table;
  for (const dataset::Row& row : from.samples->rows_of(ids, dataset::columns_of(how.fields), from.threads()))
    how.add(row, table);
  return dataset::index_of(std::move(table));
}

// A split that is itself joined may have parts of several kinds.
void note_parts(Split& whole, const Split& from, const std::optional<std::vector<std::size_t>>& subset) {
  const std::size_t first = whole.parts.size();
  const auto add = [&](std::size_t id, std::size_t count) {
    if (count == 0) return;
    const bool shuffled = from.parts.empty() ? from.stored_shuffled : from.parts[from.part_of(id)].shuffled;
    const Split::Part part{whole.parts.empty() ? 0 : whole.parts.back().end, 0, !from.has_checksum(id),
                           shuffled};
    if (whole.parts.size() == first || whole.parts.back().in_place != part.in_place ||
        whole.parts.back().shuffled != shuffled) {
      whole.parts.push_back(part);
    }
    whole.parts.back().end += count;
  };
  if (subset) {
    for (const std::size_t id : *subset) add(id, 1);
    return;
  }
  std::size_t begin = 0;
  for (const Split::Part& part : from.parts) {
    add(begin, part.end - begin);
    begin = part.end;
  }
  add(begin, from.size() - begin);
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
  std::vector<std::shared_ptr<const dataset::Index>> indexes;
  std::vector<std::string> names;
  io::Hasher identity;
  for (const DatasetPart& part : parts) {
    const auto& [data, subset] = part;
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
    const dataset::Renumbering how{whole->schema.fields, numbers, shards->add(split),
                                   split.schema.upright != whole->schema.upright};
    const io::RetrySettings waits{std::make_shared<io::RetryBudget>(data.retry_seconds_),
                                  data.while_waiting_};
    indexes.push_back(io::with_retries(waits, [&] {
      return part.subset ? picked(split, *part.subset, how) : dataset::renumbered(split.samples, how);
    }));
    note_parts(*whole, split, subset);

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
  whole->samples = dataset::chained(std::move(indexes));
  whole->store = shards;
  whole->shard_count = shards->count();
  whole->files = std::make_shared<dataset::SourceFiles>(std::move(files));
  joined.split_ = whole;
  if (!match_classes) joined.label_offset_ = 0;
  return joined;
}

}  // namespace lumi_pack
