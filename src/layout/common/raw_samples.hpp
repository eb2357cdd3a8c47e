#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "layout/layouts.hpp"

// Samples that are no files of the source, but pieces of an array.
namespace lumi_pack::layout {

inline constexpr std::string_view raw_prefix = ".lumi-pack/pixels/";
constexpr std::uint64_t max_raw_samples = 100'000'000;

struct RawSplit {
  std::string name;
  Shape shape;
  std::vector<std::int64_t> labels;  ///< One for each sample. A negative one is no label.
  std::int64_t mtime_ns = 0;
  std::string address;  ///< What the tree needs to find the array. All samples have the same.
};

/// Adds the splits, an entry for each of their samples, and the schema's classes and mode.
void add_raw_splits(const std::vector<RawSplit>& splits, const Request& request, Catalog& catalog);

/// The place in its array of a sample that was added so.
[[nodiscard]] std::uint64_t raw_index(const archive::Entry& entry);

/// A tree that lists nothing, and reads the samples that the hdf5 layout adds.
[[nodiscard]] std::shared_ptr<const archive::Tree> open_array_tree(const std::filesystem::path& path);

}  // namespace lumi_pack::layout
