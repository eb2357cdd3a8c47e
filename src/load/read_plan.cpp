// Storage is fast for a few large requests and slow for many small ones, but training wants small samples in
// a shuffled order. That order is known in advance, and it puts each visit in a group, whose
// samples may be in memory together. So each group's runs (a run is a sample's seek table and bytes) are
// sorted by their place in storage, and neighbours are joined into one request, even across a small gap of
// bytes that nobody wants. The requests are then sorted by the first visit that needs each. A request that is
// mostly wanted stays in memory as it came; any other has its gaps dropped.
#include "load/read_plan.hpp"

#include <algorithm>
#include <tuple>

namespace lumi_pack::load {
namespace {

// A disk reads more than this in the time of one seek...
constexpr std::uint64_t max_gap_bytes = 512 << 10;
// ...but the network and other ranks pay for it, so gaps may be only so many times what is wanted.
constexpr std::uint64_t max_gap_ratio = 4;

bool can_join(const Read& read, const Want& want, std::uint64_t max_read_bytes) {
  const std::uint64_t start = want.offset - read.offset;
  const std::uint64_t end = start + want.bytes;
  return want.shard == read.shard && start <= read.bytes + max_gap_bytes && end <= max_read_bytes &&
         end <= (1 + max_gap_ratio) * (read.kept_bytes + want.bytes) + 4096;
}

}  // namespace

ReadPlan plan_reads(std::vector<Want> wants, std::uint64_t max_read_bytes) {
  const auto key = [](const Want& want) { return std::tuple(want.group, want.shard, want.offset); };
  if (!std::ranges::is_sorted(wants, {}, key)) std::ranges::sort(wants, {}, key);
  ReadPlan plan;
  plan.pieces.reserve(wants.size());
  for (std::uint32_t i = 0; i < wants.size(); ++i) {
    const Want& want = wants[i];
    if (i == 0 || want.group != wants[i - 1].group || !can_join(plan.reads.back(), want, max_read_bytes)) {
      plan.reads.push_back(
          {.offset = want.offset, .shard = want.shard, .first_visit = want.visit, .first_piece = i});
    }
    Read& read = plan.reads.back();
    const std::uint32_t source = want.offset - read.offset;
    plan.pieces.push_back({source, read.kept_bytes, want.bytes, want.visit});
    read.bytes = std::max(read.bytes, source + want.bytes);
    read.kept_bytes += want.bytes;
    read.first_visit = std::min(read.first_visit, want.visit);
    ++read.piece_count;
  }

  std::ranges::sort(plan.reads, {}, &Read::first_visit);
  for (Read& read : plan.reads) {
    if (read.kept_bytes < read.bytes - read.bytes / 8) continue;
    read.kept_bytes = read.bytes;
    for (Piece& piece : std::span(plan.pieces).subspan(read.first_piece, read.piece_count))
      piece.kept = piece.source;
  }
  return plan;
}

}  // namespace lumi_pack::load
