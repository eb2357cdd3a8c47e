#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "lumi_pack/image.hpp"

namespace lumi_pack::archive {

/// An HDF5 file as the LUMI AI Guide writes them: the root dataset `images`, N,C,H,W or N,H,W,C or N,H,W, of
/// uint8 or of floats from 0 to 1, and `labels`. Any number of threads may use it, and so may a forked child.
class ImageArray {
 public:
  virtual ~ImageArray() = default;

  [[nodiscard]] virtual std::uint64_t count() const = 0;
  /// Of every picture. It has 1, 3 or 4 channels.
  [[nodiscard]] virtual Shape shape() const = 0;
  /// One for each picture, or none if the file has no `labels`.
  [[nodiscard]] virtual std::vector<std::int64_t> labels() const = 0;

  /// Fills `pixels`, of `shape().elements()` bytes, with interleaved rows. Floats are multiplied by 255 and
  /// rounded. Throws DataError if they lie outside 0 to 1, as normalised pictures do.
  virtual void read(std::uint64_t index, std::span<std::uint8_t> pixels) const = 0;
};

/// Whether `path` is a regular file that begins as HDF5 files do. `open_tree` refuses those.
[[nodiscard]] bool is_hdf5(const std::filesystem::path& path);

/// Takes no file lock. Throws IoError, or DataError with what the file holds instead.
[[nodiscard]] std::shared_ptr<const ImageArray> open_image_array(const std::filesystem::path& path);

}  // namespace lumi_pack::archive
