#include "dataset/join/parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "io/bytes/checksum.hpp"

namespace lumi_pack::dataset {
namespace {

std::vector<std::string> united(const std::vector<std::string>& first,
                                const std::vector<std::string>& second) {
  std::set<std::string> all(first.begin(), first.end());
  all.insert(second.begin(), second.end());
  return {all.begin(), all.end()};
}

}  // namespace

void extend(SplitIndex& split, const SplitIndex& added) {
  split.earlier.push_back({split.info.samples, split.identity, std::exchange(split.part, added.part)});
  io::Hasher identity;
  identity.add_number(split.identity);
  identity.add_number(added.identity);
  split.identity = identity.value();
  for (const auto count : {&SplitInfo::samples, &SplitInfo::bytes, &SplitInfo::shards, &SplitInfo::unusable,
                           &SplitInfo::unlabelled, &SplitInfo::objects}) {
    split.info.*count += added.info.*count;
  }
}

std::string piece_suffix(int task, std::uint32_t number) {
  return fmt::format("-task{}-piece{}", task, number);
}

std::string part_suffix(const Header& header) {
  if (header.piece) return piece_suffix(header.piece->task, header.piece->number);
  return header.earlier_parts.empty() ? "" : fmt::format("-part{}", header.earlier_parts.size() + 1);
}

void follow(const Header& pack, Header& header) {
  std::vector<std::string> shuffled;
  for (const std::string& split : united(pack.splits, header.splits)) {
    const Header& first_with_it = std::ranges::count(pack.splits, split) > 0 ? pack : header;
    if (first_with_it.is_stored_shuffled(split)) shuffled.push_back(split);
  }
  header.shuffled_splits = shuffled;
  header.earlier_parts = pack.earlier_parts;
  header.earlier_parts.push_back({pack.plan, pack.shard_count});
  header.originals &= pack.originals;
  header.empty_folders = united(pack.empty_folders, header.empty_folders);
}

bool has_plan(const Header& header, std::uint64_t plan) {
  return plan == header.plan || std::ranges::count(header.earlier_parts, plan, &EarlierPart::plan) > 0;
}

Manifest extended(Manifest pack, const Manifest& part) {
  const Header before = std::exchange(pack.header, part.header);
  pack.header.version = newest_format_version;
  pack.header.splits = before.splits;
  pack.header.unlisted_files += before.unlisted_files;
  pack.shards.insert(pack.shards.end(), part.shards.begin(), part.shards.end());

  Indexes& indexes = pack.indexes;
  for (const SplitIndex& added : part.indexes.splits) {
    const auto found = std::ranges::find(before.splits, added.info.name);
    if (found != before.splits.end()) {
      extend(indexes.splits.at(found - before.splits.begin()), added);
    } else {
      pack.header.splits.push_back(added.info.name);
      indexes.splits.push_back(added);
    }
  }
  indexes.unstored_files += part.indexes.unstored_files;
  indexes.other_files += part.indexes.other_files;
  indexes.earlier_other_parts.push_back(std::exchange(indexes.other_part, part.indexes.other_part));
  return pack;
}

void go_back(SplitIndex& split, std::uint64_t identity) {
  const auto then = std::ranges::find(split.earlier, identity, &EarlierIndex::identity);
  if (then == split.earlier.end()) return;
  split.identity = identity;
  split.part = then->part;
  split.earlier.erase(then, split.earlier.end());
}

bool continues(const Manifest& now, const Manifest& before) {
  return std::ranges::mismatch(before.shards, now.shards, {}, &Shard::digest, &Shard::digest).in1 ==
         before.shards.end();
}

}  // namespace lumi_pack::dataset
