#include "layout/layouts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/messages/text.hpp"

namespace lumi_pack::layout {

std::span<const Layout* const> named_layouts() {
  static constexpr std::array all{&imagenet_layout, &yolo_layout, &idx_layout, &hdf5_layout};
  return all;
}

std::string split_name(std::string_view name) {
  const std::string lower = io::lower(name);
  if (lower == "valid" || lower == "validation") return "val";
  if (lower == "training") return "train";
  if (lower == "testing") return "test";
  return std::ranges::find(usual_splits, lower) != usual_splits.end() ? lower : std::string(name);
}

std::pair<std::ptrdiff_t, std::string_view> split_order(std::string_view name) {
  return {std::ranges::find(usual_splits, name) - usual_splits.begin(), name};
}

bool is_split_name(std::string_view name) {
  return std::ranges::find(usual_splits, split_name(name)) != usual_splits.end();
}

bool is_wnid(std::string_view name) {
  return name.size() == 9 && name[0] == 'n' &&
         name.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

Split& split_named(std::string_view name, Catalog& catalog) {
  const auto found = std::ranges::find(catalog.splits, name, &Split::name);
  return found != catalog.splits.end() ? *found : catalog.splits.emplace_back(Split{std::string(name)});
}

void Tally::add(std::string_view example, std::uint64_t more) {
  if (count == 0) first = example;
  count += more;
}

void Tally::warn(std::string_view what, std::string_view noun, Catalog& catalog) const {
  if (count == 0) return;
  catalog.warnings.push_back(
      count == 1 ? fmt::format("{}: {}", what, first)
                 : fmt::format("{}: {}, such as {}", what, io::count_text(count, noun), first));
}

}  // namespace lumi_pack::layout
