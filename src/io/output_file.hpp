#pragma once

#include <cstdint>
#include <filesystem>

#include "io/bytes.hpp"
#include "io/checksum.hpp"
#include "io/system.hpp"

namespace lumi_pack::io {

/// A file that appears under its name whole or not at all. It is written front to back under a hidden name in
/// the same folder, which destruction removes. Every failure is an IoError that names the file.
class OutputFile {
 public:
  /// The first bytes, which stay open to change: some formats begin with a header that is known last.
  static constexpr std::size_t head_bytes = 4096;

  explicit OutputFile(std::filesystem::path path);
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

  /// Syncs, closes and renames it, replacing any file of that name.
  void publish();

 private:
  void flush();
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

/// Whether `name` is one that an OutputFile, perhaps a killed one, gives the file `final_name` meanwhile.
[[nodiscard]] bool is_temporary_for(std::string_view name, std::string_view final_name);

void publish_file(const std::filesystem::path& path, ByteSpan content);

/// Throws IoError.
void rename(const std::filesystem::path& from, const std::filesystem::path& to);

/// Makes the folder's entries survive a power cut.
void sync_folder(const std::filesystem::path& folder);

}  // namespace lumi_pack::io
