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
#include "sample/schema.hpp"

namespace lumi_pack::layout {

using sample::Schema;

/// A vector of strings that takes 8 bytes while it is empty, as it is for most samples.
class Values {
 public:
  Values() = default;
  Values(const Values& other);
  Values(Values&&) noexcept = default;
  Values& operator=(Values other) noexcept {
    list_ = std::move(other.list_);
    return *this;
  }

  [[nodiscard]] std::size_t size() const { return list_ ? list_->size() : 0; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] std::string* begin() const { return list_ ? list_->data() : nullptr; }
  [[nodiscard]] std::string* end() const { return begin() + size(); }
  void resize(std::size_t count);

 private:
  std::unique_ptr<std::vector<std::string>> list_;
};

/// One sample's values. A reader adds fields to the catalog's schema, and sets each by its place there.
struct Sample {
  std::uint32_t entry = 0;  ///< The first field's file, by its place in the listing. Splits may share one.
  std::int32_t label = -1;  ///< Its class, or -1 if it has none.
  Values values;            ///< Of the other fields, from place 1 on. It may end early.

  /// For a field that lies in the index, as its kind encodes it. See common/values.hpp.
  void set(std::size_t field, std::string value);
  [[nodiscard]] std::string_view get(std::size_t field) const;
  /// For a field that lies `beside`: its file's place in the listing.
  void set_file(std::size_t field, std::uint32_t file);
  [[nodiscard]] std::optional<std::uint32_t> file(std::size_t field) const;
};

/// A file that is stored right after a sample's first.
struct Companion {
  std::size_t field = 0;
  std::uint32_t entry = 0;
};
[[nodiscard]] std::vector<Companion> companions_of(const Sample& sample, const Schema& schema);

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
  bool turned = false;  ///< Whether its pictures are exceptions to `schema.upright`, which is a pack's.
  /// What only the values showed of how they are meant, in words. Parts that are read apart must agree in it.
  std::string guess;
  /// "xyxy" or "xywh", if the boxes come from a table's `bbox`, whose name does not say which.
  std::string bbox_form;
};

/// Lists `source` and reads its layout and labels. It logs nothing, and depends on neither the working
/// directory nor the threads. Throws DataError if there is no sample, and UsageError if a flag must decide.
[[nodiscard]] Catalog read_catalog(const std::filesystem::path& source, const LayoutOptions& options);

/// Its two steps. The first gives a tree and a listing, in which no archive is opened.
[[nodiscard]] Catalog list_source(const std::filesystem::path& source, const LayoutOptions& options);
[[nodiscard]] Catalog read_listed(const std::filesystem::path& source, const LayoutOptions& options,
                                  Catalog catalog);

/// The last step of making any catalog: it sorts the splits and problems, and makes the class the label if
/// there is no other.
void complete(Catalog& catalog);

/// A tree that reads the entries of another process's `read_catalog(source, ...)` without listing.
[[nodiscard]] std::shared_ptr<const archive::Tree> reopen_tree(const std::filesystem::path& source,
                                                               const archive::TreeOptions& options);

/// The folder or archive that `read_catalog` reads for `source`, which may be a YAML file inside it.
[[nodiscard]] std::filesystem::path source_root(const std::filesystem::path& source);

/// "valid" and "Validation" give "val", "Training" gives "train", and other names are kept.
[[nodiscard]] std::string split_name(std::string_view name);

}  // namespace lumi_pack::layout
