#pragma once

#include <list>
#include <memory>
#include <unordered_map>
#include <utility>

#include "archive/writer.hpp"
#include "dataset/format/manifest.hpp"
#include "dataset/index/index.hpp"
#include "dataset/index/page_cache.hpp"
#include "dataset/stored/shard_reader.hpp"
#include "io/storage/storage.hpp"
#include "io/threads/fork_safe_mutex.hpp"

namespace lumi_pack::dataset {

/// The pack that was opened has since been overwritten. No other sample can stand in for one of its own.
class ReplacedError : public DataError {
 public:
  using DataError::DataError;
};

/// Whether `location` is a file that ends as a shard does, or a folder with a manifest that lumi-pack wrote.
[[nodiscard]] bool is_pack(const io::Location& location);

/// Whether the manifest.json in `folder` is another program's, and so must not be replaced.
[[nodiscard]] bool has_foreign_manifest(const io::Location& folder);

/// "train-00012.zip".
[[nodiscard]] std::string shard_name(std::string_view split, std::size_t number,
                                     const archive::Format& format);
/// The sorted names of that form in a folder.
[[nodiscard]] std::vector<std::string> shard_names_in(const io::Location& folder);

/// Reads the manifest of a folder, or of a pack in one file. Errors say what to do.
[[nodiscard]] Manifest read_manifest(const io::Location& location);
/// Reads exactly this manifest.json.
[[nodiscard]] Manifest read_manifest_file(const io::Location& location);

/// A pack in storage. It opens shards as they are read, and keeps a share of the descriptor limit open.
class StoredPack final : public ShardReader {
 public:
  explicit StoredPack(const io::Location& root) : StoredPack(root, read_manifest(root)) {}
  /// For a pack whose manifest was pieced together from its shards.
  StoredPack(const io::Location& root, Manifest manifest);

  [[nodiscard]] const io::Location& root() const { return root_; }
  [[nodiscard]] const Manifest& manifest() const { return manifest_; }

  /// The manifest or a file that it names, wherever a packer has got to in moving it into place.
  [[nodiscard]] std::shared_ptr<const io::File> open(const std::string& name) const;
  /// One of the manifest's tables, or several as one, read as questions need it. The pack must outlive it.
  [[nodiscard]] std::shared_ptr<const Index> open_tables(std::span<const Part> parts) const;
  /// One of them whole and checked, by id.
  [[nodiscard]] FileTable read_table(const Part& part) const;
  /// All tables of a split as one.
  [[nodiscard]] FileTable read_samples(const SplitIndex& split) const;
  [[nodiscard]] std::shared_ptr<const io::File> shard_file(std::uint32_t shard) const;

  void read(std::uint32_t shard, std::uint64_t offset, std::span<std::uint8_t> out) const override;
  [[nodiscard]] std::string location(std::uint32_t shard) const override;
  [[nodiscard]] io::RequestLimits request_limits() const override { return root_.request_limits(); }
  void diagnose(std::uint32_t shard) const override;

 private:
  [[nodiscard]] std::shared_ptr<const io::File> kept_open(const std::string& name) const;
  void read_of_table(const Part& part, const std::function<void(const io::File&)>& read) const;
  [[nodiscard]] FileTable read_unpaged(const Part& part) const;
  [[nodiscard]] std::shared_ptr<const Index> open_section(const Part& part, bool at_once,
                                                          std::shared_ptr<PageCache> cache) const;
  void require_not_replaced() const;

  io::Location root_;
  Manifest manifest_;
  bool one_file_;
  bool being_moved_;
  std::size_t max_open_;

  mutable io::ForkSafeMutex mutex_;
  mutable std::unordered_map<std::string, std::shared_ptr<const io::File>> open_files_;
  mutable std::list<std::string> opening_order_;
};

[[nodiscard]] Info to_info(const Manifest& manifest);

}  // namespace lumi_pack::dataset
