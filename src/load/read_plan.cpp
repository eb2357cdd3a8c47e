// Storage is fast for a few large requests and slow for many small ones, but training wants small samples in
// a shuffled order. That order is known before the pass starts, and it puts each visit in a group, whose
// samples may be in memory together. So each group's runs (a run is a sample's seek table and bytes) are
// sorted by their place in storage, and neighbours are joined into one request, even across a small gap of
// bytes that nobody wants. The requests are then sorted by the first visit that needs each. A request that is
// mostly wanted stays in memory as it came; any other has its gaps dropped.
#include "load/read_plan.hpp"

#include <algorithm>
#include <tuple>

#include "load/ticker.hpp"

namespace lumi_pack::load {
namespace {

// A disk reads more than this in the time of one seek...
constexpr std::uint64_t max_gap_bytes = 512 << 10;
// ...but the network and other ranks pay for it, so gaps may be only so many times what is wanted.
constexpr std::uint64_t max_gap_ratio = 4;

struct Want {
  std::uint64_t offset;
  std::uint32_t group;
  std::uint32_t shard;
  std::uint32_t bytes;
  std::uint32_t visit;
};

std::vector<Want> sorted_wants(const dataset::FileTable& samples, std::span<const Visit> visits) {
  std::vector<Want> wants;
  wants.reserve(visits.size());
  Ticker tick;
  for (const Visit& visit : visits) {
    tick();
    const dataset::Record record = samples[visit.item.id];
    wants.push_back({record.run_offset(), visit.group, record.shard,
                     static_cast<std::uint32_t>(record.run_bytes()),
                     static_cast<std::uint32_t>(wants.size())});
  }
  std::ranges::sort(wants, [&](const Want& first, const Want& second) {
    tick();
    return std::tie(first.group, first.shard, first.offset) <
           std::tie(second.group, second.shard, second.offset);
  });
  return wants;
}

bool can_join(const Read& read, const Want& want, std::uint64_t max_read_bytes) {
  const std::uint64_t start = want.offset - read.offset;
  const std::uint64_t end = start + want.bytes;
  return want.shard == read.shard && start <= read.bytes + max_gap_bytes && end <= max_read_bytes &&
         end <= (1 + max_gap_ratio) * (read.kept_bytes + want.bytes) + 4096;
}

}  // namespace

ReadPlan plan_reads(const dataset::FileTable& samples, std::span<const Visit> visits,
                    std::uint64_t max_read_bytes) {
  const std::vector<Want> wants = sorted_wants(samples, visits);
  ReadPlan plan;
  plan.pieces.reserve(wants.size());
  Ticker tick;
  for (std::uint32_t i = 0; i < wants.size(); ++i) {
    tick();
    const Want& want = wants[i];
    if (i == 0 || want.group != wants[i - 1].group || !can_join(plan.reads.back(), want, max_read_bytes)) {
      plan.reads.push_back(
          {.offset = want.offset, .shard = want.shard, .first_visit = want.visit, .first_piece = i});
    }
    Read& read = plan.reads.back();
    const std::uint32_t source = want.offset - read.offset;
    plan.pieces.push_back({source, read.kept_bytes, want.bytes});
    read.bytes = std::max(read.bytes, source + want.bytes);
    read.kept_bytes += want.bytes;
    read.first_visit = std::min(read.first_visit, want.visit);
    ++read.piece_count;
  }

  std::ranges::sort(plan.reads, {}, &Read::first_visit);
  plan.places.resize(wants.size());
  for (std::uint32_t number = 0; number < plan.reads.size(); ++number) {
    Read& read = plan.reads[number];
    const bool dense = read.kept_bytes >= read.bytes - read.bytes / 8;
    if (dense) read.kept_bytes = read.bytes;
    for (std::uint32_t piece = read.first_piece; piece < read.first_piece + read.piece_count; ++piece) {
      tick();
      if (dense) plan.pieces[piece].kept = plan.pieces[piece].source;
      plan.places[wants[piece].visit] = {number, piece};
    }
  }
  return plan;
}

}  // namespace lumi_pack::load
