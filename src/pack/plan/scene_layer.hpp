#pragma once

#include <deque>
#include <optional>
#include <span>

#include "image/picture.hpp"
#include "layout/catalog.hpp"

namespace lumi_pack::packing {

/// A file's bytes. A large one is copied to a temporary file, and mapped from there.
class SceneFile {
 public:
  SceneFile(const archive::Tree& tree, const archive::Entry& entry, const archive::TreeOptions& options);
  SceneFile(const SceneFile&) = delete;
  SceneFile& operator=(const SceneFile&) = delete;
  ~SceneFile();

  /// Gives back the memory of the pages that were read.
  void release() const;

  io::ByteSpan bytes;

 private:
  io::Bytes held_;
  void* mapped_ = nullptr;
};

/// One picture or mask of a scene, which is decoded some rows at a time where its format allows that.
class SceneLayer {
 public:
  SceneLayer(const layout::Catalog& catalog, const Field& field, std::span<const std::uint32_t> entries,
             const archive::TreeOptions& options);

  [[nodiscard]] const Shape& shape() const { return picture_->shape(); }
  [[nodiscard]] const char* ending() const { return keeps_values_ ? "tif" : "png"; }

  /// So many rows from `top` on. They stay valid until the next call, which has the same `scratch`.
  image::Grid rows(int top, int count, image::Scratch& scratch);

  [[nodiscard]] io::Bytes encoded(const image::Grid& tile) const;

 private:
  std::deque<SceneFile> files_;
  std::optional<image::Picture> picture_;
  std::optional<Image> mask_;
  std::optional<image::Grid> whole_;
  bool keeps_values_ = false;
  bool has_alpha_ = false;      // It is kept, since it may be near infrared.
  bool wants_numbers_ = false;  // And not the colours of a palette.
};

}  // namespace lumi_pack::packing
