#pragma once

#include <string>

#include "lumi_pack/dataset.hpp"
#include "lumi_pack/pack.hpp"

// What `pack`, `bench` and the doctor say of a dataset's pictures.
namespace lumi_pack::dataset {

/// Of a few pictures, the one in the middle by its shorter side.
struct TypicalPicture {
  std::size_t id;
  int side;
  int crop;  ///< The side at which such pictures are usually trained on.
};

/// `data` has pictures.
[[nodiscard]] TypicalPicture typical_picture(const Dataset& data);

/// A sentence that recommends `dct_scaling`, or nothing if that would gain little. It may read one sample.
[[nodiscard]] std::string dct_scaling_advice(const Dataset& data);

/// That sentence as a line to follow `to_text(result)`, for the largest split of the new pack at `dest`.
[[nodiscard]] std::string advice_after_packing(const PackResult& result, const std::filesystem::path& dest);

}  // namespace lumi_pack::dataset
