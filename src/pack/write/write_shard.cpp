#include "pack/write/write_shard.hpp"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "archive/writer.hpp"
#include "dataset/format/field_columns.hpp"
#include "dataset/format/make_indexes.hpp"
#include "dataset/format/shard_file.hpp"
#include "dataset/stored/pack_tree.hpp"
#include "io/bytes/checksum.hpp"
#include "layout/question.hpp"
#include "pack/write/in_order.hpp"
#include "pack/write/prepare.hpp"
#include "pack/write/remarks.hpp"

namespace lumi_pack::packing {
namespace {

// Threads take files in groups, so that tiny ones do not each cost a hand-over.
constexpr std::uint64_t group_bytes = 1 << 20;
constexpr std::size_t group_files = 64;

// Bare pixels and tiles must not pass for the picture file whose name they have.
std::string member_name(const std::string& name, const dataset::Record& record) {
  if (record.encoding == image::Encoding::file || dataset::is_cut_pixels(name, record)) return name;
  if (record.encoding == image::Encoding::tiles) return name + ".tiles";
  return name + (record.encoding == image::Encoding::raw ? ".raw" : ".zst");
}

class ShardWriter {
 public:
  ShardWriter(const Sharding& sharding, std::uint32_t number, io::OutputFile& out,
              const WriteOptions& options, Meter& meter)
      : sharding_(sharding),
        options_(options),
        meter_(meter),
        out_(out),
        writer_(archive::format_named(sharding.header.options.format).make_writer(out)) {
    contents_.description = {.header = sharding.header,
                             .number = sharding.header.first_shard() + number,
                             .name = sharding.shards[number].name};
    for (const layout::Split& split : sharding.catalog.splits) {
      contents_.description.unusable.push_back(number == 0 ? split.unusable : 0);
    }
  }

  dataset::Description run() {
    store_all(sharding_.shards[contents_.description.number - sharding_.header.first_shard()].entries, true);
    // Unusable pictures go last, so that the samples lie side by side.
    store_all(std::exchange(unusable_, {}), false);
    describe();
    return std::move(contents_.description);
  }

 private:
  [[nodiscard]] const archive::Entry& file(std::uint32_t entry) const {
    return sharding_.catalog.listing.entries[entry];
  }

  // Shuffled entries lie all over a listing that can be far larger than the processor's caches. Asking for
  // all that a group needs, one step of the way at a time, lets the misses overlap.
  void prefetch(std::span<const std::uint32_t> entries) const {
    const auto fetch = [](const void* address) {
      __builtin_prefetch(address);
      asm volatile("");  // Or GCC takes the loops for ones without effect.
    };
    for (const std::uint32_t entry : entries) {
      fetch(&file(entry).name);
      fetch(&file(entry).address);
      fetch(&sharding_.first_roles[entry]);
    }
    for (const std::uint32_t entry : entries) {
      fetch(file(entry).name.data());
      fetch(file(entry).address.data());
      fetch(sharding_.roles_of(entry).data());
    }
    for (const std::uint32_t entry : entries)
      for (const Role& role : sharding_.roles_of(entry)) fetch(&sharding_.sample(role));
    for (const std::uint32_t entry : entries)
      for (const Role& role : sharding_.roles_of(entry)) fetch(sharding_.sample(role).values.begin());
  }

  void store_all(std::span<const std::uint32_t> entries, bool first_pass) {
    std::vector<std::span<const std::uint32_t>> groups;
    while (!entries.empty()) {
      std::size_t count = 0;
      for (std::uint64_t bytes = 0; count < std::min(entries.size(), group_files) && bytes < group_bytes;) {
        bytes += file(entries[count++]).size;
      }
      groups.push_back(entries.first(count));
      entries = entries.subspan(count);
    }
    const auto produce = [&](std::size_t i) {
      prefetch(groups[i]);
      std::vector<Prepared> group;
      group.reserve(groups[i].size());
      for (const std::uint32_t entry : groups[i]) {
        group.push_back(prepare(sharding_, entry, first_pass && !sharding_.roles_of(entry).empty()));
      }
      return group;
    };
    const auto consume = [&](const std::vector<Prepared>& group) {
      for (const Prepared& prepared : group) {
        take(prepared, first_pass);
        if (first_pass) meter_.add(1, file(prepared.entry).size);
      }
    };
    in_order(groups.size(), options_.threads, produce, consume, [&] { meter_.add(0, 0); });
  }

  void take(const Prepared& prepared, bool first_pass) {
    using enum Prepared::Outcome;
    if (prepared.outcome == sample || prepared.outcome == other_file) return (void)store(prepared);
    dataset::Description& description = contents_.description;
    const Problem problem{file(prepared.entry).name, prepared.cause};
    if (options_.must_read_all && prepared.outcome == unreadable) {
      throw DataError(
          fmt::format("{}: {}; `lumi-pack unpack` saves what is intact", problem.file, problem.cause));
    }
    if (options_.stops_at_problem) refuse(out_.path(), {&problem, 1}, false);
    (prepared.outcome == unusable ? description.problems : description.unstored).push_back(problem);
    if (prepared.outcome == unusable) unusable_.push_back(prepared.entry);
    if (!first_pass) return;
    for (const auto& companion : sharding_.companions_of(prepared.entry))
      unusable_.push_back(companion.entry);
    for (const Role& role : sharding_.roles_of(prepared.entry)) ++description.unusable[role.split];
  }

  // Returns the offset of the content.
  std::uint64_t store(const Prepared& prepared) {
    const archive::Entry& entry = file(prepared.entry);
    dataset::Record record = prepared.record;
    const bool is_sample = prepared.outcome == Prepared::Outcome::sample;
    const std::span<const Role> roles =
        is_sample ? sharding_.roles_of(prepared.entry) : std::span<const Role>();

    const std::string name = member_name(entry.name, record);
    archive::Member member{name, record.size, [&](const io::Sink& sink) { give_content(prepared, sink); }};
    if (is_sample && options_.shows_classes) member.label = sharding_.sample(roles[0]).label;
    if (record.encoding == image::Encoding::raw) member.raw_shape = record.shape;
    for (const image::Remark remark : prepared.remarks)
      count_remark(contents_.description, remark, entry.name);
    table_allowance_ += is_sample ? record.size / seek_table_share : 0;
    if (prepared.prefix.size() <= table_allowance_) member.prefix = prepared.prefix;
    table_allowance_ -= member.prefix.size();

    record.shard = contents_.description.number;
    record.prefix_bytes = member.prefix.size();
    record.offset = writer_->add(member);
    if (sharding_.spool) sharding_.spool->release(entry);
    if (!is_sample) add_row(entry.name, record, dataset::ShardTable::no_split, prepared.entry);
    std::map<std::uint32_t, dataset::Beside> places;
    for (const Prepared& companion : prepared.companions) {
      const std::uint32_t offset = store(companion) - record.offset;
      places[companion.entry] = {offset, static_cast<std::uint32_t>(companion.record.size),
                                 companion.record.checksum, companion.frame.width, companion.frame.height};
      record.tail_bytes = offset + companion.record.size - record.size;
    }
    for (std::size_t i = 0; i < roles.size(); ++i) {
      record.label = prepared.roles[i].label;
      add_row(entry.name, record, roles[i].split, roles[i].place);
      dataset::set_values(contents_.table.files, prepared.roles[i], sharding_.header.schema,
                          [&](std::uint32_t companion) { return places[companion]; });
    }
    return record.offset;
  }

  void give_content(const Prepared& prepared, const io::Sink& sink) {
    if (prepared.content) return sink(*prepared.content);
    io::Hasher hasher;
    sharding_.catalog.tree->stream(file(prepared.entry), [&](io::ByteSpan piece) {
      hasher.add(piece);
      sink(piece);
      meter_.add(0, 0);
    });
    if (hasher.value() != prepared.record.checksum) {
      throw DataError(file(prepared.entry).name +
                      ": changed while it was being packed; run the command again");
    }
  }

  void add_row(std::string_view name, const dataset::Record& record, std::int32_t split,
               std::uint32_t place) {
    contents_.table.files.add(name, record);
    contents_.table.splits.push_back(split);
    contents_.table.places.push_back(place);
  }

  dataset::Part store_part(const std::string& name, io::ByteSpan content) {
    const std::string path = std::string(dataset::own_folder) + name;
    const std::uint64_t offset =
        writer_->add({path, content.size(), [&](const io::Sink& sink) { sink(content); }});
    return {name, offset, content.size(), io::checksum(content)};
  }

  void describe() {
    dataset::Description& description = contents_.description;
    description.files = store_part(description.name + ".table", contents_.table.encode());
    if (sharding_.one_file) {
      description.indexes = dataset::make_indexes(
          contents_,
          [&](const std::string& name, io::ByteSpan content) { return store_part(name, content); });
    }
    const dataset::Part json =
        store_part(description.name + ".json", io::as_bytes(dataset::to_json(description)));
    writer_->finish(dataset::Footer::bytes);
    out_.append(io::as_bytes(dataset::Footer{json, out_.digest()}.text()));
  }

  const Sharding& sharding_;
  const WriteOptions& options_;
  Meter& meter_;
  io::OutputFile& out_;
  std::unique_ptr<archive::Writer> writer_;
  dataset::ShardContents contents_;
  std::vector<std::uint32_t> unusable_;
  std::uint64_t table_allowance_ = 0;
};

}  // namespace

dataset::Description write_shard(const Sharding& sharding, std::uint32_t number, io::OutputFile& out,
                                 const WriteOptions& options, Meter& meter) {
  return ShardWriter(sharding, number, out, options, meter).run();
}

void refuse(const std::filesystem::path& place, std::span<const Problem> problems, bool keeps_shards) {
  layout::refuse_problems(place, problems,
                          fmt::format("Mend that, or add --no-strict (strict=False) to pack the rest{}.",
                                      keeps_shards ? "; the shards that are written are then kept" : ""));
}

}  // namespace lumi_pack::packing
