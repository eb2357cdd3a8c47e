#pragma once

#include <string_view>

namespace lumi_pack::layout {

/// Whether a split's name says that it is for training, as "train", "seg_train" and "TrainingSet" do.
[[nodiscard]] bool is_training_split(std::string_view name);

}  // namespace lumi_pack::layout
