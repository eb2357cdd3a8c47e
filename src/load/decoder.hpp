#pragma once

#include <memory>
#include <span>

#include "lumi_pack/loader.hpp"

// For the Python package's worker processes.
namespace lumi_pack::load {
class BatchMaker;
}

namespace lumi_pack::detail {

/// Does later, and in any process, what a Loader with `undecoded` left out, with the same result.
class Decoder {
 public:
  /// Takes the transform, views, seed, `channels_last` and `dct_scaling` from `options`.
  Decoder(const Dataset& dataset, LoaderOptions options);

  /// Whether the transform gives all pictures one size.
  [[nodiscard]] bool has_fixed_size() const;
  /// A batch of one, from the bytes that stood for one picture. Throws DataError.
  [[nodiscard]] Batch decode(std::span<const std::uint8_t> undecoded) const;

 private:
  double retry_seconds_;
  std::shared_ptr<const load::BatchMaker> maker_;
};

}  // namespace lumi_pack::detail
