#pragma once

#include <filesystem>
#include <list>
#include <memory>
#include <utility>

#include "archive/writer.hpp"
#include "dataset/file_table.hpp"
#include "dataset/manifest.hpp"
#include "dataset/store.hpp"
#include "io/fork_safe_mutex.hpp"
#include "io/input_file.hpp"

namespace lumi_pack::dataset {

/// The pack that was opened has since been overwritten. No other sample can stand in for one of its own.
class ReplacedError : public DataError {
 public:
  using DataError::DataError;
};

/// Whether `path` is a file that ends as a shard does, or a folder with a manifest that lumi-pack wrote.
[[nodiscard]] bool is_pack(const std::filesystem::path& path);

/// Whether the manifest.json in `folder` is another program's, and so must not be replaced.
[[nodiscard]] bool has_foreign_manifest(const std::filesystem::path& folder);

/// "train-00012.zip".
[[nodiscard]] std::string shard_name(std::string_view split, std::size_t number,
                                     const archive::Format& format);
/// The sorted names of that form in a folder.
[[nodiscard]] std::vector<std::string> shard_names_in(const std::filesystem::path& folder);

/// Reads the manifest of a folder, or of a pack in one file. Errors say what to do.
[[nodiscard]] Manifest read_manifest(const std::filesystem::path& path);
/// Reads exactly this manifest.json.
[[nodiscard]] Manifest read_manifest_file(const std::filesystem::path& path);

/// A pack on disk. It opens shards as they are read, and keeps a share of the descriptor limit open.
class StoredPack final : public Store {
 public:
  explicit StoredPack(const std::filesystem::path& path) : StoredPack(path, read_manifest(path)) {}
  /// For a pack whose manifest was pieced together from its shards.
  StoredPack(const std::filesystem::path& path, Manifest manifest);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const Manifest& manifest() const { return manifest_; }

  /// One of the manifest's tables.
  [[nodiscard]] FileTable read_table(const Part& part) const;
  [[nodiscard]] std::shared_ptr<const io::InputFile> shard_file(std::uint32_t shard) const;

  void read(std::uint32_t shard, std::uint64_t offset, std::span<std::uint8_t> out) const override;
  [[nodiscard]] std::string location(std::uint32_t shard) const override;
  void diagnose(std::uint32_t shard) const override;

 private:
  [[nodiscard]] std::shared_ptr<const io::InputFile> open(const std::string& name) const;
  void require_not_replaced() const;

  std::filesystem::path path_;
  Manifest manifest_;
  bool one_file_;
  bool being_moved_;
  std::size_t max_open_;

  mutable io::ForkSafeMutex mutex_;
  mutable std::vector<std::shared_ptr<const io::InputFile>> open_files_;  ///< By shard; null if closed.
  mutable std::list<std::uint32_t> opening_order_;
};

[[nodiscard]] Info to_info(const Manifest& manifest);

}  // namespace lumi_pack::dataset
