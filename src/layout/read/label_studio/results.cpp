#include "layout/read/label_studio/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "layout/common/name_words.hpp"
#include "layout/common/text_file.hpp"

namespace lumi_pack::layout {
namespace {

class BrushBits {
 public:
  explicit BrushBits(const JsonValue& bytes) {
    for (const JsonValue& byte : bytes.items())
      bytes_.push_back(static_cast<std::uint8_t>(std::clamp(byte.number().value_or(0), 0.0, 255.0)));
  }

  std::uint64_t take(std::uint64_t count) {
    if (count > 8 * bytes_.size() - position_) throw DataError("has a brush stroke that is cut short");
    std::uint64_t value = 0;
    for (; count > 0; --count, ++position_)
      value = value << 1 | (bytes_[position_ / 8] >> (7 - position_ % 8) & 1);
    return value;
  }

 private:
  io::Bytes bytes_;
  std::size_t position_ = 0;
};

// A brush is the picture's RGBA values as a stream of bits: their count, the bits of one, and four widths.
// Then each stretch says whether it repeats one value, which of the widths its length has, and its length and
// values.
Figure brush_figure(const JsonValue& rle, const sample::Frame& frame) {
  BrushBits bits(rle);
  const std::uint64_t count = bits.take(32);
  if (count != std::uint64_t{4} * frame.width * frame.height)
    throw DataError("has a brush stroke for a picture of another size");
  const std::uint64_t value_bits = bits.take(5) + 1;
  std::array<std::uint64_t, 4> length_bits{};
  for (std::uint64_t& each : length_bits) each = bits.take(4) + 1;

  std::vector<std::uint64_t> runs{0};
  std::uint64_t done = 0;
  const auto add = [&](std::uint64_t length, std::uint64_t value) {
    const std::uint64_t end = std::min(done + length, count);
    const std::uint64_t alphas = end / 4 - done / 4;
    if (alphas > 0 && (value != 0) != (runs.size() % 2 == 0)) runs.push_back(0);
    runs.back() += alphas;
    done = end;
  };
  while (done < count) {
    const bool repeats = bits.take(1) != 0;
    const std::uint64_t length = bits.take(length_bits[bits.take(2)]) + 1;
    for (std::uint64_t i = 0; i < (repeats ? 1 : length); ++i)
      add(repeats ? length : 1, bits.take(value_bits));
  }
  return painted_figure(runs, {}, frame.width, frame.height);
}

bool is_region(const StudioResult& result) {
  return result.outer["original_width"] || result.value["x"] || result.value["points"];
}

struct StudioRegion {
  DrawnObject object;
  Names labels;
  std::string_view control;
  std::string parent;
  std::optional<Spot> point;
  bool has_figure = false;
};

// Places are in per cent of the picture's sides. Without its size they are pixels of a picture of 100 x 100.
class RegionReader {
 public:
  explicit RegionReader(Drawing& drawing) : drawing_(drawing) {}

  void add(const StudioResult& result) {
    if (regions_.empty()) take_frame(result.outer);
    const std::size_t place =
        result.id.empty() ? regions_.size() : places_.try_emplace(result.id, regions_.size()).first->second;
    if (place == regions_.size()) regions_.push_back({.control = result.control});
    StudioRegion& region = regions_[place];
    if (result.outer["parentID"]) region.parent = result.outer["parentID"].text();
    if (!region.has_figure) region.has_figure = read_figure(result.value, region);
    for (const auto& [key, value] : result.value.members()) {
      if (key.ends_with("labels")) {
        for (const JsonValue& label : value.items()) region.labels.emplace_back(label.text());
      } else if (is_one_of(key, {"choices", "text", "number", "rating", "taxonomy"})) {
        region.object.attributes.push_back(json_member(result.control, value.dump()));
      }
    }
  }

  [[nodiscard]] bool has(const std::string& id) const { return places_.contains(id); }

  void finish() {
    for (StudioRegion& region : regions_) {
      if (!region.has_figure)
        throw DataError("has a region of an unknown kind in " + excerpt(region.control));
      if (region.labels.empty()) region.labels.emplace_back(region.control);
    }
    for (const StudioRegion& region : regions_) {
      if (StudioRegion* owner = owner_of(region))
        owner->object.keypoints.push_back({region.labels[0], {(*region.point)[0], (*region.point)[1], 2}});
    }
    for (const StudioRegion& region : regions_) {
      if (owner_of(region) != nullptr) continue;
      if (region.labels.size() > max_region_labels)
        throw DataError("is past the limit of 16 labels a region");
      for (const std::string& label : region.labels)
        drawing_.objects.emplace_back(region.object).name = label;
    }
  }

 private:
  static constexpr std::size_t max_region_labels = 16;

  // A point that was put under a larger region is one of its keypoints.
  StudioRegion* owner_of(const StudioRegion& region) {
    const auto parent = places_.find(region.parent);
    if (!region.point || parent == places_.end() || regions_[parent->second].point) return nullptr;
    return &regions_[parent->second];
  }

  void take_frame(const JsonValue& outer) {
    const auto side = [&](const char* key) { return std::clamp(outer[key].number().value_or(0), 0.0, 1e9); };
    // Label Studio writes 1 for a picture that had not loaded yet.
    knows_size_ = side("original_width") >= 2 && side("original_height") >= 2;
    drawing_.frame = {knows_size_ ? static_cast<int>(side("original_width")) : 100,
                      knows_size_ ? static_cast<int>(side("original_height")) : 100, true};
  }

  [[nodiscard]] Spot in_pixels(const JsonValue& x, const JsonValue& y) const {
    const auto along = [](const JsonValue& share, int side) {
      return coordinate(share.number().value_or(NAN) * side / 100, "a place or size");
    };
    return {along(x, drawing_.frame.width), along(y, drawing_.frame.height)};
  }

  bool read_figure(const JsonValue& value, StudioRegion& region) const {
    const float degrees = value["rotation"] ? coordinate(value["rotation"].number(), "rotation") : 0;
    if (degrees != 0 && !knows_size_) throw DataError("has a turned region, but no original_width");
    Figure& figure = region.object.figure;
    if (value["rle"]) {
      figure = brush_figure(value["rle"], drawing_.frame);
    } else if (value["points"]) {
      std::vector<Spot> points;
      for (const JsonValue& point : value["points"].items()) {
        const std::vector<JsonValue> pair = point.items();
        if (pair.size() != 2) throw DataError("has points that are not pairs of numbers");
        points.push_back(in_pixels(pair[0], pair[1]));
      }
      figure = polygon_figure(std::move(points));
    } else if (!value["x"]) {
      return false;
    } else if (const Spot spot = in_pixels(value["x"], value["y"]); value["radiusX"]) {
      figure = ellipse_figure(spot, in_pixels(value["radiusX"], value["radiusY"]), degrees);
    } else if (value["height"]) {
      const auto [width, height] = in_pixels(value["width"], value["height"]);
      figure = turned_box_figure({spot[0], spot[1], spot[0] + width, spot[1] + height}, degrees, spot);
    } else {
      region.point = spot;
      figure = dots_figure({&spot, 1});
      region.object.keep_points({&spot, 1});
    }
    return true;
  }

  Drawing& drawing_;
  bool knows_size_ = false;
  std::vector<StudioRegion> regions_;
  std::map<std::string, std::size_t> places_;
};

// A result that is about the whole picture.
void add_studio_note(const StudioResult& result, Drawing& drawing) {
  const auto add_tag = [&](std::string_view choice) {
    drawing.tags.push_back(fmt::format("{}: {}", result.control, choice));
  };
  for (const JsonValue& choice : result.value["choices"].items()) add_tag(choice.text());
  for (const JsonValue& branch : result.value["taxonomy"].items()) {
    std::string path;
    for (const JsonValue& name : branch.items())
      path += fmt::format("{}{}", path.empty() ? "" : "/", name.text());
    add_tag(path);
  }
  if (result.value["choices"] || result.value["taxonomy"]) return;
  const auto members = result.value.members();
  JsonValue note = members.size() == 1 ? members[0].second : result.value;
  if (note.items().size() == 1) note = note.items()[0];
  drawing.notes[std::string(result.control)] = note.dump();
}

}  // namespace

void add_studio_results(const std::vector<StudioResult>& results, Drawing& drawing) {
  RegionReader regions(drawing);
  std::vector<std::string> relations;
  for (const StudioResult& result : results) {
    if (result.outer["item_index"].number().value_or(0) != 0) throw DataError("is for several pictures");
    if (is_region(result)) regions.add(result);
  }
  for (const StudioResult& result : results) {
    if (is_region(result)) continue;
    if (result.outer["type"].text() == "relation") {
      relations.push_back(result.outer.dump());
    } else if (regions.has(result.id)) {
      regions.add(result);
    } else {
      add_studio_note(result, drawing);
    }
  }
  if (!relations.empty()) drawing.notes["relations"] = json_list(relations);
  regions.finish();
}

bool begins_as_label_studio(std::string_view head) {
  const auto has = [&](std::string_view text) { return head.find(text) != std::string_view::npos; };
  const bool has_tasks =
      (has("\"annotations\"") || has("\"completions\"")) && (has("\"result\"") || has("\"file_upload\""));
  const bool has_regions = has("\"original_width\"") && (has("labels\"") || has("\"annotation_id\""));
  return head.find('[') < head.find('{') && (has_tasks || has_regions);
}

}  // namespace lumi_pack::layout
