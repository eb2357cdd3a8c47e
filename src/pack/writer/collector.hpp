#pragma once

#include <array>
#include <map>
#include <memory>

#include "layout/catalog.hpp"
#include "pack/writer/given.hpp"
#include "pack/writer/spool.hpp"

namespace lumi_pack::packing {

/// Makes a catalog of a Writer's samples, with their files in a spool. A field's type follows from its
/// values, and widens when one needs that.
class Collector {
 public:
  Collector(const WriterOptions& options, std::shared_ptr<Spool> spool);

  /// Throws UsageError.
  void add(const std::string& split, const Values& values);
  [[nodiscard]] layout::Catalog finish();

 private:
  /// What is known of a field besides its place in the schema.
  struct Seen {
    std::uint64_t bytes = 0;  ///< Of its values in the index.
    std::int64_t lowest = 0;  ///< These two are of its class numbers.
    std::int64_t highest = -1;
    bool has_objects = false;                 ///< Whether any value has, and so has settled their format.
    std::array<std::uint64_t, 256> pixels{};  ///< How many of its masks' pixels have each number.
  };
  /// A sample, as `catalog_.splits[split].samples[number]`.
  struct Where {
    std::size_t split;
    std::size_t number;
  };

  [[nodiscard]] std::size_t split_place(const std::string& name);
  void add_values(Where where, const Values& values);
  void choose_label(const Values& values);
  void choose_first(const Values& values);
  [[nodiscard]] bool is_class(const std::string& name) const;
  [[nodiscard]] Given typed(const std::string& name, const Value& value);
  [[nodiscard]] std::int32_t class_named(const std::string& name);
  void note_class(Seen& seen, std::int64_t number) const;
  [[nodiscard]] std::size_t place_of(const Given& given);
  void check(std::size_t place, std::string& value, Shape& picture);
  void change(std::size_t place, const Field& field);
  void store(Where where, std::size_t place, std::string value);
  template <class Visit>
  void for_each_sample(Visit visit);

  void settle_classes();
  void settle_masks();
  void add_tables();
  void sort_entries();

  const WriterOptions& options_;
  std::shared_ptr<Spool> spool_;
  layout::Catalog catalog_;
  std::vector<Seen> seen_;  ///< By place.
  std::map<std::string, std::size_t> split_places_;
  std::string label_;    ///< The label's key.
  std::size_t own_ = 0;  ///< Its place, if its numbers are classes.
  std::map<std::string, std::int32_t>
      class_numbers_;  ///< Until the end, unlisted classes count as they come.
  bool has_names_ = false;
};

}  // namespace lumi_pack::packing
