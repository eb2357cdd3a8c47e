#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <span>

#include "lumi_pack/pack.hpp"
#include "pack/pieces/archives.hpp"
#include "pack/pieces/run.hpp"
#include "pack/write/destination.hpp"
#include "pack/write/write_shard.hpp"

namespace lumi_pack::packing {

/// One call of `pack` or `append`, or the packing for one Writer. pack.cpp has the steps and a lone run,
/// tasks.cpp a run as one of several tasks, in_pieces.cpp a run in pieces, and append.cpp one that adds to a
/// pack.
class Packer {
 public:
  Packer(std::filesystem::path source, const std::filesystem::path& dest, const PackOptions& options);

  PackResult run();
  PackResult append();
  /// As `run`, with a catalog of the spool's files in place of the source.
  PackResult write(layout::Catalog catalog, std::shared_ptr<Spool> spool);

  /// `spool` is null unless it has the files. `end` is as in FinishedPiece.
  void write_piece(const Run& run, dataset::Piece piece, layout::Catalog catalog,
                   std::shared_ptr<Spool> spool, std::uint64_t end = 0);
  /// Makes the build folder before there is a piece.
  void begin(const Run& run);
  /// Publishes the pack if no other task is still at work.
  PackResult publish_if_last(const Run& run, const std::function<void()>& before_joining = {});

 private:
  PackResult pack_into_destination();
  void require_outside_source() const;
  void adopt_source_pack();
  void make_scratch(bool has_source);
  void refuse_if_strict(std::span<const Problem> problems, bool keeps_shards) const;
  [[nodiscard]] layout::LayoutOptions reading();
  /// For a source that is to be packed in pieces, the catalog has no splits, only the archives and their
  /// layout.
  layout::Catalog list();
  layout::Catalog list_and_report();
  layout::Catalog list_addition();
  void report(const layout::Catalog& catalog, const std::optional<dataset::Piece>& piece);
  [[nodiscard]] Sharding sharding_for(layout::Catalog catalog) const;
  void write_own_shards(const Sharding& sharding, Task share);
  /// Gathers the problems, and refuses a pack that is not worth publishing.
  [[nodiscard]] PackResult judge(const Sharding& sharding,
                                 std::span<const dataset::Description> descriptions) const;
  /// Judges the shards and writes their indexes. `part` becomes the manifest of these alone. The
  /// sharding's catalog is dropped, to make room.
  PackResult index(Sharding& sharding, dataset::Manifest& part);
  void commit(const Work& work, const dataset::Manifest& manifest, Meter& meter);
  PackResult publish(Sharding& sharding);
  PackResult build_and_publish(Sharding& sharding);
  void require_same_base() const;

  PackResult pack_one_file();
  PackResult pack_alone();

  PackResult pack_as_task();
  PackResult take_part(Sharding& sharding, const std::filesystem::path& listing_file);
  [[nodiscard]] PackResult already_packed(const dataset::Manifest& manifest) const;
  [[noreturn]] void refuse_changed_source() const;
  [[nodiscard]] std::uint64_t command_key() const;

  PackResult pack_archives(Archives& archives, const std::string& layout_name);
  [[nodiscard]] Work work_for(const archive::Listing& top) const;
  PackResult join(const Run& run, std::span<const std::uint32_t> counts);

  std::filesystem::path source_;
  const PackOptions& options_;
  dataset::StoredOptions stored_;
  bool one_file_;
  Task task_;
  WriteOptions write_options_;
  Destination destination_;
  std::filesystem::path scratch_;
  Meter listing_meter_;
  std::optional<dataset::Header> source_header_;
  std::optional<dataset::Manifest> base_;  ///< Of the pack that is appended to.
  std::optional<layout::Catalog> given_;   ///< These two are from `write`.
  std::shared_ptr<Spool> spool_;
  std::optional<Archives> archives_;
  std::set<std::string> archive_folders_;  ///< Of a source that is appended. Tiles no longer show them.
  std::set<std::string> warnings_;         ///< That were given.
  io::Audience audience_;                  ///< Of the source, as far as this process has seen it.
  bool made_dest_ = false;
  std::size_t kept_shards_ = 0;
};

}  // namespace lumi_pack::packing
