#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "dataset/format/manifest.hpp"
#include "io/bytes/checksum.hpp"
#include "layout/catalog.hpp"
#include "pack/writer/spool.hpp"

namespace lumi_pack::packing {

/// Seek tables take at most one part in this many of a shard's pictures, which keeps shards within their
/// size.
constexpr std::uint64_t seek_table_share = 8;

struct PlannedShard {
  std::string name;
  std::vector<std::uint32_t>
      entries;  ///< In stored order: samples, then other files. Companions are implied.
  std::uint64_t source_bytes = 0;
};

/// That an entry is `catalog.splits[split].samples[place]`.
struct Role {
  std::uint32_t split;
  std::uint32_t place;
};

/// Tells what is being packed from anything else.
struct Work {
  std::uint64_t plan = 0;   ///< As in the header.
  std::uint64_t stamp = 0;  ///< A hash of the plan and the files' modification times.
  std::int64_t newest_mtime_ns = 0;
};

/// `hasher` has all else that decides the pack.
[[nodiscard]] Work work_for_files(io::Hasher& hasher, const archive::Listing& listing);

/// Which shard holds which file. It follows from names, sizes, labels and options alone.
struct Sharding {
  layout::Catalog catalog;
  dataset::Header header;
  std::vector<PlannedShard> shards;
  std::vector<Role> roles;                 ///< Sorted by entry.
  std::vector<std::uint32_t> first_roles;  ///< Where each entry's roles begin, and then their count.
  bool one_file = false;
  Work work;
  std::shared_ptr<Spool> spool;  ///< The catalog's tree, if that is one.

  [[nodiscard]] std::span<const Role> roles_of(std::uint32_t entry) const;
  [[nodiscard]] const layout::Sample& sample(const Role& role) const {
    return catalog.splits[role.split].samples[role.place];
  }
  /// The files that are stored right after this one, each once.
  [[nodiscard]] std::vector<layout::Companion> companions_of(std::uint32_t entry) const;
  /// Of its shards and indexes.
  [[nodiscard]] std::vector<std::string> file_names() const;
};

struct ShardingOptions {
  dataset::StoredOptions stored;
  bool one_file = false;
  bool originals = true;                    ///< False if the source is a pack that lacks them.
  const dataset::Header* before = nullptr;  ///< Of the pack whose next part is planned.
  std::optional<dataset::Piece> piece;
  std::shared_ptr<Spool> spool;
};

[[nodiscard]] Sharding plan_shards(layout::Catalog catalog, const ShardingOptions& how);

}  // namespace lumi_pack::packing
