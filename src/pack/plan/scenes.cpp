// A *scene* is a sample that is too large to train on, and a *tile* is a square of it that becomes a sample.
// Each of a scene's pictures and masks is decoded a row of tiles at a time, where its format allows that, so
// memory does not grow with its height. The last tile of a row or column ends at the scene's edge, and so
// shares more with its neighbour.
#include "pack/plan/scenes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "archive/temporary_file.hpp"
#include "io/messages/naming.hpp"
#include "io/threads/parallel.hpp"
#include "layout/layouts.hpp"
#include "layout/read/masks/meaning.hpp"
#include "pack/plan/scene_layer.hpp"
#include "sample/kind.hpp"
#include "transform/geometry.hpp"

namespace lumi_pack::packing {
namespace {

/// A source's files, and the tiles that were cut from some of them.
class TileTree final : public archive::Tree {
 public:
  TileTree(std::shared_ptr<const Tree> source, const std::filesystem::path& folder)
      : source_(std::move(source)), tiles_(folder) {}

  archive::Entry add(const std::string& name, io::ByteSpan content, std::int64_t mtime_ns) {
    tiles_.write(end_, content);
    offsets_[name] = std::exchange(end_, end_ + content.size());
    return {name, content.size(), mtime_ns};
  }

  [[nodiscard]] archive::Listing list() const override { return source_->list(); }
  void stream(const archive::Entry& entry, const io::Sink& sink) const override {
    const auto found = offsets_.find(entry.name);
    if (found == offsets_.end()) return source_->stream(entry, sink);
    io::Bytes content(entry.size);
    tiles_.read(found->second, content);
    sink(content);
  }

 private:
  std::shared_ptr<const Tree> source_;
  archive::TemporaryFile tiles_;
  std::uint64_t end_ = 0;
  std::map<std::string, std::uint64_t> offsets_;
};

bool is_cut(const Field& field) {
  return field.type == FieldType::picture || field.type == FieldType::mask ||
         (field.type == FieldType::npy && field.beside);
}

class SceneCutter {
 public:
  SceneCutter(const layout::Catalog& whole, const TileOptions& options, const archive::TreeOptions& reading)
      : whole_(whole),
        options_(options),
        reading_(reading),
        tree_(std::make_shared<TileTree>(whole.tree, reading.scratch_folder)),
        entries_(whole.listing.entries),
        is_replaced_(entries_.size()) {}

  bool has_huge_masks = false;  ///< Whether some were too large for the layout to look at.

  layout::Catalog run() {
    layout::Catalog cut = whole_;
    cut.tree = tree_;
    cut.label_files.clear();
    describe_fields(cut.schema);
    for (layout::Split& split : cut.splits) {
      if (split.raw_shape) throw UsageError("--tile needs picture files, and the source holds arrays");
      for (const layout::Sample& scene : std::exchange(split.samples, {})) {
        const std::size_t made = entries_.size();
        try {
          std::ranges::move(tiles_of(scene, cut.schema), std::back_inserter(split.samples));
        } catch (const DataError& error) {
          entries_.resize(made);
          const io::ThinString& name = entries_[scene.entry].name;
          cut.problems.push_back({name, io::cause_of(error, name)});
          ++split.unusable;
        }
      }
    }
    list_files(cut);
    layout::complete(cut);
    if (cut.splits.empty()) throw DataError(cut.problems[0].file + ": " + cut.problems[0].cause);
    cut.description += fmt::format(", cut into tiles of {} pixels", options_.side);
    return cut;
  }

 private:
  // A stack's tiles are single files, so the fields of its further bands go.
  void describe_fields(sample::Schema& schema) {
    for (const Field& field : std::exchange(schema.fields, {})) {
      if (field.type == FieldType::objects)
        throw UsageError("--tile cuts pictures and masks, but not objects");
      if (field.name == "scene" || field.name == "origin")
        throw UsageError(fmt::format("--tile adds the field {}, which the source has already", field.name));
      places_.push_back(field.band_of.empty() ? schema.add(field) : 0);
      if (is_cut(field) && field.type == FieldType::npy) schema.fields.back().type = FieldType::picture;
    }
    schema.label = places_[schema.label];
    schema.add({"scene", FieldType::text});
    schema.add({"origin", FieldType::int64, 2});
  }

  [[nodiscard]] std::vector<int> starts(int size) const {
    std::vector<int> all;
    for (int start = 0; start + options_.side < size; start += options_.side - options_.overlap)
      all.push_back(start);
    all.push_back(std::max(size - options_.side, 0));
    return all;
  }

  [[nodiscard]] std::vector<std::uint32_t> files_of(const layout::Sample& scene, std::size_t place) const {
    const std::vector<Field>& fields = whole_.schema.fields;
    if (place > 0 && !scene.file(place)) return {};
    std::vector<std::uint32_t> files{place == 0 ? scene.entry : *scene.file(place)};
    for (std::size_t band = 1; band < fields.size(); ++band) {
      if (fields[band].band_of == fields[place].name && scene.file(band)) files.push_back(*scene.file(band));
    }
    return files;
  }

  std::vector<layout::Sample> tiles_of(const layout::Sample& scene, const sample::Schema& schema) {
    std::vector<layout::Sample> tiles;
    std::vector<std::uint32_t> replaced;
    Shape size;
    for (std::size_t place = 0; place < places_.size(); ++place) {
      const Field& field = whole_.schema.fields[place];
      if (!is_cut(field)) {
        for (layout::Sample& tile : tiles) tile.set(places_[place], std::string(scene.get(place)));
        continue;
      }
      const std::vector<std::uint32_t> files = files_of(scene, place);
      if (files.empty() || !field.band_of.empty()) continue;
      SceneLayer layer(whole_, field, files, reading_);
      if (place == 0) {
        size = layer.shape();
        tiles = blank_tiles(scene, size, schema);
      }
      has_huge_masks |= field.type == FieldType::mask && (layer.shape().elements() > image::max_pixels ||
                                                          entries_[files[0]].size > image::max_file_bytes);
      auto tile = tiles.begin();
      for (const std::uint32_t entry : cut_layer(layer, size, whole_.listing.entries[files[0]])) {
        if (place == 0) tile->entry = entry;
        if (place != 0) tile->set_file(places_[place], entry);
        ++tile;
      }
      std::ranges::copy(files, std::back_inserter(replaced));
    }
    for (const std::uint32_t entry : replaced) is_replaced_[entry] = true;
    return tiles;
  }

  [[nodiscard]] std::vector<layout::Sample> blank_tiles(const layout::Sample& scene, const Shape& size,
                                                        const sample::Schema& schema) const {
    std::vector<layout::Sample> tiles;
    for (const std::int64_t top : starts(size.height)) {
      for (const std::int64_t left : starts(size.width)) {
        layout::Sample& tile = tiles.emplace_back(layout::Sample{.label = scene.label});
        tile.set(schema.fields.size() - 2, entries_[scene.entry].name);
        tile.set(schema.fields.size() - 1, sample::number_value(top) + sample::number_value(left));
      }
    }
    return tiles;
  }

  /// The entries of its tiles, row by row. `size` is the scene's.
  std::vector<std::uint32_t> cut_layer(SceneLayer& layer, const Shape& size, const archive::Entry& file) {
    const Shape& own = layer.shape();
    if (!transform::fit_together(own, size)) {
      throw DataError(fmt::format("is {} x {}, but {} is {} x {}, so their tiles would not line up",
                                  size.width, size.height, file.name, own.width, own.height));
    }
    if (const int grain = transform::coarseness(own, size);
        options_.side % grain != 0 || options_.overlap % grain != 0)
      throw UsageError(fmt::format(
          "{}: is {} times coarser than its scene, so --tile and --overlap must be multiples of that",
          file.name, grain));
    const auto scaled = [&](std::int64_t pixels) {
      return static_cast<int>(pixels * own.width / size.width);
    };
    const int width = scaled(std::min(options_.side, size.width));
    const int height = scaled(std::min(options_.side, size.height));
    const std::vector<int> lefts = starts(size.width);
    std::vector<std::uint32_t> made;
    image::Scratch scratch;
    for (const int top : starts(size.height)) {
      const image::Grid row = layer.rows(scaled(top), height, scratch);
      std::vector<io::Bytes> contents(lefts.size());
      io::parallel_for(lefts.size(), reading_.threads, [&](std::size_t i) {
        contents[i] = layer.encoded(row.crop({scaled(lefts[i]), 0, width, height}));
      });
      for (std::size_t i = 0; i < lefts.size(); ++i) {
        made.push_back(entries_.size());
        entries_.push_back(
            tree_->add(fmt::format("{}.y{:06}_x{:06}.{}", file.name, top, lefts[i], layer.ending()),
                       contents[i], file.mtime_ns));
      }
      if (reading_.tick) reading_.tick(entries_.size());
    }
    return made;
  }

  // A listing is sorted, and has a file once even if several scenes share it.
  void list_files(layout::Catalog& cut) {
    std::map<std::string_view, std::uint32_t> by_name;
    for (std::uint32_t entry = 0; entry < entries_.size(); ++entry) {
      if (entry >= is_replaced_.size() || !is_replaced_[entry]) by_name[entries_[entry].name] = entry;
    }
    cut.listing.entries.clear();
    for (auto& [name, entry] : by_name) {
      cut.listing.entries.push_back(entries_[entry]);
      entry = cut.listing.entries.size() - 1;
    }
    for (layout::Split& split : cut.splits) {
      for (layout::Sample& tile : split.samples) {
        tile.entry = by_name.at(entries_[tile.entry].name);
        for (const auto [place, entry] : layout::companions_of(tile, cut.schema))
          tile.set_file(place, by_name.at(entries_[entry].name));
      }
    }
  }

  const layout::Catalog& whole_;
  TileOptions options_;
  const archive::TreeOptions& reading_;
  std::shared_ptr<TileTree> tree_;
  std::vector<archive::Entry> entries_;  // The source's, and then the tiles.
  std::vector<bool> is_replaced_;        // For each of the source's.
  std::vector<std::size_t> places_;      // By a field's place in the source, its place in a tile.
};

}  // namespace

layout::Catalog cut_scenes(const layout::Catalog& whole, const TileOptions& options,
                           const std::filesystem::path& source, const layout::LayoutOptions& reading) {
  SceneCutter cutter(whole, options, reading.tree);
  layout::Catalog cut = cutter.run();
  for (std::size_t place = 1; cutter.has_huge_masks && place < cut.schema.fields.size(); ++place) {
    if (cut.schema.fields[place].type == FieldType::mask)
      (void)layout::describe_masks(layout::request_for(source, reading), cut, place);
  }
  return cut;
}

std::optional<std::size_t> scene_field(const sample::Schema& schema) {
  const std::optional<std::size_t> origin = schema.find({"origin"});
  const bool has_origin =
      origin && schema.fields[*origin].type == FieldType::int64 && schema.fields[*origin].length == 2;
  return has_origin ? schema.find({"scene"}) : std::nullopt;
}

}  // namespace lumi_pack::packing
