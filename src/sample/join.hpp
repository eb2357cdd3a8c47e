#pragma once

#include "sample/kind.hpp"

// Gives the fields of two datasets one meaning, for `concat` and `append`. These throw UsageError with the
// bare cause.
namespace lumi_pack::sample {

/// Throws unless the labels of both are of one kind.
void require_same_label(const Field& first, const Field& second);

/// Whether they are one field with values of one meaning.
[[nodiscard]] bool can_join(const Field& first, const Field& second);

/// Whether the classes are "0", "1" and so on.
[[nodiscard]] bool are_numbered(const std::vector<std::string>& classes);

/// Whether the label is a vector with a number for each class.
[[nodiscard]] bool is_multi_hot(const Schema& schema);

/// Adds the classes of `added` that `into` lacks after its own, matching them by name. Throws if a name is
/// ambiguous, if bare numbers may mean the other's names, or if masks or multi-hot vectors would have to
/// change.
[[nodiscard]] ClassNumbers join_classes(Schema& into, const Schema& added);

}  // namespace lumi_pack::sample
