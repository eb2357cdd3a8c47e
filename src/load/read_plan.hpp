#pragma once

#include <cstdint>
#include <vector>

#include "dataset/format/file_table.hpp"

namespace lumi_pack::load {

/// The run that one visit needs.
struct Want {
  std::uint64_t offset = 0;
  std::uint64_t group = 0;  ///< As in Turn.
  std::uint32_t shard = 0;
  std::uint32_t bytes = 0;
  std::uint32_t visit = 0;
};

/// For the first `bytes` of a record's run.
[[nodiscard]] inline Want want_of(const dataset::Record& record, std::uint32_t bytes, std::uint64_t group,
                                  std::uint32_t visit) {
  return {record.run_offset(), group, record.shard, bytes, visit};
}

/// One request to storage.
struct Read {
  std::uint64_t offset = 0;
  std::uint32_t shard = 0;
  std::uint32_t bytes = 0;
  /// What stays in memory. If it is less than `bytes`, the runs are moved together and the gaps dropped.
  std::uint32_t kept_bytes = 0;
  std::uint32_t first_visit = 0;  ///< The earliest that needs it.
  std::uint32_t first_piece = 0;
  std::uint32_t piece_count = 0;  ///< One for each visit that it serves.
};

/// One visit's run within a read.
struct Piece {
  std::uint32_t source = 0;  ///< From the start of the request.
  std::uint32_t kept = 0;    ///< From the start of what is kept.
  std::uint32_t bytes = 0;
  std::uint32_t visit = 0;
};

struct ReadPlan {
  std::vector<Read> reads;  ///< In the order in which they are first needed.
  std::vector<Piece> pieces;
};

/// Joins the runs that a group wants into few large requests. Only a lone run exceeds the limit.
[[nodiscard]] ReadPlan plan_reads(std::vector<Want> wants, std::uint64_t max_read_bytes);

}  // namespace lumi_pack::load
