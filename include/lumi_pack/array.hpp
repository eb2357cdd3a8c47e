#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lumi_pack {

/// What the content of a .npy file says, such as a value of a field of the type `npy`.
struct Array {
  std::string dtype;  ///< As NumPy writes it, such as "<f4".
  std::size_t item_bytes = 0;
  std::vector<std::size_t> shape;
  bool fortran_order = false;
  std::string_view data;  ///< All of its items, within the content.
};

/// Nothing unless it is a whole array of plain numbers.
[[nodiscard]] std::optional<Array> parse_array(std::string_view content);

}  // namespace lumi_pack
