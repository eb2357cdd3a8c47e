#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "archive/tree.hpp"
#include "layout/options.hpp"
#include "lumi_pack/schema.hpp"

namespace lumi_pack::layout {

/// What a sample has besides a class or YOLO rows. A pack with any is of format version 2.
struct Extras {
  std::vector<std::string> values;    ///< For each of the schema's fields, as common/values.hpp encodes them.
  std::string objects;                ///< As common/pixel_objects.hpp encodes them.
  std::optional<std::uint32_t> mask;  ///< Its place in the listing.
};

struct Sample {
  std::uint32_t entry = 0;  ///< Its place in the catalog's listing. Several splits may name one entry.
  std::int32_t label = -1;  ///< -1 if unlabelled, and for detection.
  /// For detection, the label file's rows one after another: how many numbers, then the numbers, class first.
  std::vector<float> rows;
  std::shared_ptr<Extras> extras;  ///< May be null.
};

struct Split {
  std::string name;
  std::vector<Sample> samples;  ///< In id order. Nobody has looked at their content yet.
  std::uint64_t unusable = 0;   ///< Pictures that are left out because their label cannot be read.
  /// Set if the samples are no files of the source but bare pixels of this shape, cut from a larger file.
  /// Their entries are made up, and their names begin with ".lumi-pack/".
  std::optional<Shape> raw_shape;
};

/// A source, understood.
struct Catalog {
  std::shared_ptr<const archive::Tree> tree;  ///< Reads the listing's entries.
  archive::Listing listing;
  Schema schema;
  std::vector<Split> splits;          ///< None is empty. train, val, test, then the others by name.
  std::vector<Problem> problems;      ///< Why pictures are no sample. These fail a strict pack.
  std::vector<std::string> warnings;  ///< One line each, about what is odd but loses nothing.
  std::string description;            ///< One line on what was found, such as "class folders in 3 splits".
  std::vector<std::uint32_t> label_files;  ///< The entries that labels, classes or splits were read from.
  std::string doubt;  ///< The question that `LayoutOptions::in_place` kept from being an error, if any.
};

/// Lists `source` and reads its layout and labels. It logs nothing, and depends on neither the working
/// directory nor the threads. Throws DataError if there is no sample, and UsageError if a flag must decide.
[[nodiscard]] Catalog read_catalog(const std::filesystem::path& source, const LayoutOptions& options);

/// A tree that reads the entries of another process's `read_catalog(source, ...)` without listing.
[[nodiscard]] std::shared_ptr<const archive::Tree> reopen_tree(const std::filesystem::path& source,
                                                               const archive::TreeOptions& options);

/// The folder or archive that `read_catalog` reads for `source`, which may be a YAML file inside it.
[[nodiscard]] std::filesystem::path source_root(const std::filesystem::path& source);

/// "valid" and "Validation" give "val", "Train" gives "train", and other names are kept.
[[nodiscard]] std::string split_name(std::string_view name);

}  // namespace lumi_pack::layout
