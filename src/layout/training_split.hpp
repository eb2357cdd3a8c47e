#pragma once

#include <string_view>

namespace lumi_pack::layout {

/// Whether a split's name says that it is for training, as "train", "seg_train" and "TrainingSet" do.
[[nodiscard]] bool is_training_split(std::string_view name);

/// Whether it says that the split is for validation or testing, as "val2017", "dev" and "holdout" do.
[[nodiscard]] bool is_held_out(std::string_view name);

/// Whether a split is shuffled, in a pack and by a Loader: one for training is, and so is a dataset's only
/// split unless it is held out.
[[nodiscard]] bool is_shuffled_split(std::string_view name, bool is_only);

/// Whether the files of a pack can be named after it.
[[nodiscard]] bool can_name_split(std::string_view name);

}  // namespace lumi_pack::layout
