#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lumi_pack/schema.hpp"

// Gives the labels of two datasets one meaning, for `concat` and `append`.
namespace lumi_pack::dataset {

/// By a class's number in its own dataset, its number in the joined one.
using ClassNumbers = std::vector<std::int32_t>;

/// Throws UsageError, with the bare cause, unless the labels of both are of one kind.
void require_same_kind(const Schema& first, const Schema& second);

/// Adds the classes of `added` that `into` lacks after its own, matching them by name. Throws UsageError,
/// with the bare cause, if a name is ambiguous or masks would have to change.
[[nodiscard]] ClassNumbers join_classes(Schema& into, const Schema& added);

/// A class, YOLO rows and encoded objects, with their new numbers. They throw DataError, with the bare cause,
/// for a class that `numbers` lacks.
[[nodiscard]] std::int32_t renumbered(std::int32_t label, const ClassNumbers& numbers);
[[nodiscard]] std::vector<float> renumbered(std::span<const float> rows, const ClassNumbers& numbers);
[[nodiscard]] std::string renumbered(std::string_view objects, const Schema& schema,
                                     const ClassNumbers& numbers);

}  // namespace lumi_pack::dataset
