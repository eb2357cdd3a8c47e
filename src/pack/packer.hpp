#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include "lumi_pack/pack.hpp"
#include "pack/write/destination.hpp"
#include "pack/write/write_shard.hpp"

namespace lumi_pack::packing {

/// One call of `pack` or `append`. pack.cpp has the steps and a lone run, tasks.cpp a run as one of several
/// tasks, and append.cpp a run that adds to a pack.
class Packer {
 public:
  Packer(std::filesystem::path source, const std::filesystem::path& dest, const PackOptions& options);

  PackResult run();
  PackResult append();
  /// As `run`, with a catalog in place of the source. `release` is told of each file that is in a finished
  /// shard.
  PackResult write(layout::Catalog catalog, std::function<void(const archive::Entry&)> release);

 private:
  PackResult pack_into_destination();
  void require_outside_source() const;
  void adopt_source_pack();
  void make_scratch();
  void refuse_if_strict(std::span<const Problem> problems, bool keeps_shards) const;
  layout::Catalog list();
  layout::Catalog list_and_report();
  [[nodiscard]] Sharding sharding_for(layout::Catalog catalog) const;
  void write_own_shards(const Sharding& sharding);
  void release(const Sharding& sharding, std::uint32_t shard) const;
  /// Gathers the problems, and refuses a pack that is not worth publishing.
  [[nodiscard]] PackResult judge(const Sharding& sharding,
                                 std::span<const dataset::Description> descriptions) const;
  PackResult publish(const Sharding& sharding);
  PackResult build_and_publish(const Sharding& sharding);
  void require_same_base() const;

  PackResult pack_one_file();
  PackResult pack_alone();

  PackResult pack_as_task();
  PackResult take_part(Sharding& sharding, const std::filesystem::path& listing_file);
  [[nodiscard]] PackResult already_packed(const dataset::Manifest& manifest) const;
  [[nodiscard]] std::uint64_t command_key() const;

  std::filesystem::path source_;
  const PackOptions& options_;
  dataset::StoredOptions stored_;
  bool one_file_;
  Task task_;
  WriteOptions write_options_;
  Destination destination_;
  std::filesystem::path scratch_;
  std::optional<dataset::Header> source_header_;
  std::optional<dataset::Manifest> base_;  ///< Of the pack that is appended to.
  std::optional<layout::Catalog> given_;   ///< These two are from `write`.
  std::function<void(const archive::Entry&)> release_;
  io::Audience audience_;  ///< Of the source, as far as this process has seen it.
  bool made_dest_ = false;
  std::size_t kept_shards_ = 0;
};

}  // namespace lumi_pack::packing
