#pragma once

#include <functional>
#include <map>
#include <optional>

#include "layout/catalog.hpp"
#include "sample/kind.hpp"

// Each piece has the schema that its own samples call for. These give all pieces the one that their samples
// call for together. They throw UsageError.
namespace lumi_pack::packing {

/// False if its label is a class that no sample has, which is how a catalog says that it has no label.
[[nodiscard]] bool has_labels(const layout::Catalog& catalog);

class SchemaJoiner {
 public:
  /// `trains` says whether the piece has a training split. `name` is for messages.
  void add(const sample::Schema& piece, bool is_labelled, bool trains, std::string_view name);
  [[nodiscard]] sample::Schema result() const;

 private:
  /// The pieces in which a picture field has the same number of bands, which is 0 for photos.
  struct Alike {
    std::size_t pieces = 0;
    Field field;
  };

  void add_field(const Field& field);
  void count_pictures(const Field& field);
  void add_label(const sample::Schema& piece, bool trains);
  void add_classes(const sample::Schema& piece);

  std::optional<sample::Schema> whole_;
  std::map<std::size_t, std::map<int, Alike>> pictures_;  ///< By place and bands.
  std::optional<Field> label_;                            ///< Of the pieces whose label is no class.
  bool label_yields_ = true;  ///< Whether those took it only because they have no classes.
  bool has_class_label_ = false;
  bool has_whole_vectors_ = false;
  bool classes_differ_ = false;
};

/// From a piece's schema to the joined one. Both must outlive it.
class Conversion {
 public:
  Conversion(const sample::Schema& from, const sample::Schema& to);

  /// Whether every value means the same in both.
  [[nodiscard]] bool is_idle() const { return is_idle_; }
  /// `read` gives the content of a file that lies beside the sample.
  [[nodiscard]] layout::Sample operator()(const layout::Sample& sample,
                                          const std::function<std::string(std::uint32_t)>& read) const;

 private:
  const sample::Schema& from_;
  const sample::Schema& to_;
  std::vector<std::size_t> places_;  ///< By place in `from`.
  sample::ClassNumbers numbers_;     ///< Empty if they stay.
  bool is_idle_ = true;
};

}  // namespace lumi_pack::packing
