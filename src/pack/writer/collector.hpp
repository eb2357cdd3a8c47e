#pragma once

#include <array>
#include <map>
#include <memory>

#include "dataset/format/manifest.hpp"
#include "io/bytes/checksum.hpp"
#include "layout/catalog.hpp"
#include "pack/writer/given.hpp"
#include "pack/writer/inspector.hpp"
#include "pack/writer/spool.hpp"

namespace lumi_pack::packing {

/// Some of a Writer's samples, ready to be packed.
struct Collected {
  layout::Catalog catalog;
  std::shared_ptr<Spool> spool;
};

/// Makes catalogs of a Writer's samples, with their files in a spool. A field's type follows from its values,
/// and widens when one needs that. What earlier catalogs have shown of the fields holds for the next.
class Collector {
 public:
  Collector(const WriterOptions& options, std::filesystem::path spool_folder);

  /// These two throw UsageError, perhaps for a damaged picture of an earlier sample.
  void add(const std::string& split, const Values& values);
  /// The samples that were added since the last call. `piece` is empty if they are the whole pack.
  [[nodiscard]] Collected take(const std::optional<dataset::Piece>& piece);

  /// What packing those samples will take.
  [[nodiscard]] std::uint64_t memory_bytes() const { return memory_bytes_; }
  /// A hash of the first sample.
  [[nodiscard]] std::uint64_t first_sample() const { return first_sample_.value(); }

 private:
  /// What is known of a field besides its place in the schema.
  struct Seen {
    std::uint64_t bytes = 0;  ///< Of its values in the index.
    std::int64_t lowest = 0;  ///< These two are of its class numbers.
    std::int64_t highest = -1;
    bool has_objects = false;                 ///< Whether any value has, and so has settled their format.
    bool has_jpeg = false;                    ///< Among its masks.
    bool has_deep_white = false;              ///< Whether a mask has 65535, which `pixels` counts as 255.
    std::array<std::uint64_t, 256> pixels{};  ///< How many of its masks' pixels have each number.
  };
  /// A sample, as `catalog_.splits[split].samples[number]`.
  struct Where {
    std::size_t split;
    std::size_t number;
  };
  struct SplitState {
    std::string name;                    ///< As it was given.
    bool is_mixed = false;               ///< Whether it is stored in a random order.
    std::uint64_t taken = 0;             ///< Its samples in earlier catalogs.
    std::optional<std::uint32_t> piles;  ///< The first of them if it is mixed, and else the last.
    std::uint64_t bytes = 0;             ///< In the piles before that last one.
  };

  void begin_catalog();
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
  [[nodiscard]] std::uint32_t pile_for(Where where);
  void take_inspected(const Inspector::Picture& picture);
  void store(Where where, std::size_t place, std::string value);
  template <class Visit>
  void for_each_sample(Visit visit);

  void settle_classes();
  void settle_masks(bool is_piece);
  void add_tables(const std::optional<dataset::Piece>& piece);
  void sort_entries();

  const WriterOptions& options_;
  std::filesystem::path spool_folder_;
  std::shared_ptr<Spool> spool_;
  layout::Catalog catalog_;
  std::vector<Seen> seen_;  ///< By place.
  std::vector<SplitState> splits_;
  std::map<std::string, std::size_t> split_places_;
  std::string label_;    ///< The label's key.
  std::size_t own_ = 0;  ///< Its place, if its numbers are classes.
  std::map<std::string, std::int32_t>
      class_numbers_;  ///< Until the end, unlisted classes count as they come.
  bool has_names_ = false;
  std::uint64_t count_ = 0;
  std::uint64_t memory_bytes_ = 0;
  io::Hasher first_sample_;
  Inspector inspector_;
};

}  // namespace lumi_pack::packing
