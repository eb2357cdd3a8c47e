#pragma once

#include <cstdint>
#include <filesystem>

#include "io/bytes/bytes.hpp"
#include "io/bytes/checksum.hpp"
#include "io/local/system.hpp"

namespace lumi_pack::io {

/// A file that appears under its name whole or not at all. It is written front to back under a hidden name in
/// the same folder, which destruction removes. Every failure is an IoError that names the file.
class OutputFile {
 public:
  /// The first bytes, which stay open to change: some formats begin with a header that is known last.
  static constexpr std::size_t head_bytes = 4096;

  explicit OutputFile(std::filesystem::path path, mode_t mode = 0666);
  ~OutputFile();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const { return flushed_ + buffer_.size(); }

  /// Buffered, so small pieces are cheap.
  void append(ByteSpan bytes);
  void append_zeros(std::size_t count);
  /// Replaces bytes that were appended before, within the head.
  void rewrite_head(std::size_t offset, ByteSpan bytes);

  /// The checksum of the bytes so far, with the head taken last. Ask only once.
  [[nodiscard]] std::uint64_t digest();

  /// Syncs, closes and renames it. A file of that name is replaced if `replace`, and is otherwise an error.
  void publish(bool replace = true);
  /// For one of very many files, after which the caller calls `sync_file_system`.
  void publish_unsynced();
  /// Whether a failure to write or publish it came from `remove_temporaries` in another process.
  [[nodiscard]] bool was_removed() const;

 private:
  void flush();
  void write_rest();
  void close_and_rename(bool replace);
  void write(std::uint64_t offset, ByteSpan bytes);

  std::filesystem::path path_;
  std::filesystem::path temporary_;
  Descriptor descriptor_;
  Bytes head_;
  Bytes buffer_;
  Hasher hasher_;
  std::uint64_t flushed_ = 0;
  bool head_rewritten_ = false;
  bool published_ = false;
};

/// Removes what killed writers of `path` left.
void remove_temporaries(const std::filesystem::path& path);

void publish_file(const std::filesystem::path& path, ByteSpan content, mode_t mode = 0666);

/// Throws IoError.
void rename(const std::filesystem::path& from, const std::filesystem::path& to);

/// Makes the folder's entries survive a power cut.
void sync_folder(const std::filesystem::path& folder);
/// The same for all that was written to the file system that holds it.
void sync_file_system(const std::filesystem::path& folder);

}  // namespace lumi_pack::io
