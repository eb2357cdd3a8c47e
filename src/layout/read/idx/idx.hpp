#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "archive/tree.hpp"
#include "io/threads/fork_safe_mutex.hpp"

namespace lumi_pack::layout {

constexpr std::uint64_t max_idx_bytes = 4ULL << 30;  ///< Once inflated.

/// The content of an IDX file.
struct IdxArray {
  std::vector<std::uint32_t> sizes;  ///< At least one.
  std::size_t element_bytes = 1;     ///< 1, or 4 for big-endian integers.
  io::Bytes bytes;                   ///< Without the header.
};

/// Another tree, and the samples that are cut from its IDX files. Those files stay in memory once read.
class IdxTree final : public archive::Tree {
 public:
  explicit IdxTree(std::shared_ptr<const Tree> files) : files_(std::move(files)) {}

  /// The address of the samples in `file`.
  [[nodiscard]] static std::string address_of(const archive::Entry& file);
  /// Throws DataError for a file that is no IDX file, gzipped or plain.
  [[nodiscard]] std::shared_ptr<const IdxArray> array(const std::string& address) const;

  archive::Listing list() const override { return files_->list(); }
  archive::Listing list_inside(const archive::Entry& entry, const archive::Tick& tick) const override {
    return files_->list_inside(entry, tick);
  }
  void stream(const archive::Entry& entry, const io::Sink& sink) const override;

 private:
  struct Slot {
    std::shared_ptr<const IdxArray> array;
    int loading_process = 0;
  };

  std::shared_ptr<const Tree> files_;
  mutable io::ForkSafeMutex mutex_;
  mutable std::map<std::string, Slot> slots_;
};

/// Whether a file is named as "train-images-idx3-ubyte.gz" is.
[[nodiscard]] bool is_idx_images(std::string_view path);

}  // namespace lumi_pack::layout
