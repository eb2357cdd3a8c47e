// A COCO file can be gigabytes of text, so it is never held whole. Its images, categories and annotations are
// cut out one by one, and simdjson's on-demand parser reads each without building a tree. A value of the
// wrong type makes that one annotation faulty. Broken syntax ends the parse.
#include "layout/read/coco/file.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "io/bytes/checksum.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/text_file.hpp"
#include "layout/read/coco/item_splitter.hpp"
#include "transform/object_instances.hpp"

namespace lumi_pack::layout {
namespace {

using simdjson::ondemand::json_type;
using Value = simdjson::ondemand::value;

bool is(Value& value, json_type type) { return value.type().value() == type; }

std::string text_of(Value value) {
  return is(value, json_type::string) ? std::string(value.get_string().value()) : "";
}

// Some tools write numbers in quotes.
std::optional<double> double_of(Value value) {
  double found = NAN;
  if (is(value, json_type::string)) {
    found = number(value.get_string().value()).value_or(NAN);
  } else if (value.get(found) != simdjson::SUCCESS) {
    return std::nullopt;
  }
  return std::abs(found) < 1e30 ? std::optional(found) : std::nullopt;
}

std::optional<float> float_of(Value value) { return double_of(value); }

std::int64_t id_of_text(std::string_view text) {
  std::int64_t id = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), id);
  const std::string_view rest(end, text.data() + text.size());
  const bool is_padded = text.size() > 1 && text[0] == '0' && text[1] != '.';
  if (error == std::errc() && (rest.empty() || rest == ".0") && !is_padded) return id;
  return static_cast<std::int64_t>(io::checksum(io::as_bytes(text)) | std::uint64_t{1} << 63);
}

std::int64_t id_of(Value value) {
  std::int64_t id = 0;
  if (value.get(id) == simdjson::SUCCESS) return id;
  return id_of_text(is(value, json_type::string) ? value.get_string().value()
                                                 : trimmed(value.raw_json_token()));
}

bool flag_of(Value value) {
  return is(value, json_type::boolean) ? value.get_bool().value() : float_of(value).value_or(0) != 0;
}

int side_of(Value value) { return static_cast<int>(std::clamp(float_of(value).value_or(0), 0.0F, 1e9F)); }

template <class Visit>
void each_member(Value value, Visit visit) {
  for (auto member : value.get_object()) {
    const std::string_view key = member.unescaped_key().value();
    visit(key, member.value().value());
  }
}

template <class Visit>
void each_item(Value value, Visit visit) {
  for (auto item : value.get_array()) visit(item.value());
}

class Parser {
 public:
  CocoFile file;
  std::string fault;  // It counts only if the file turns out to be COCO's.

  void add_picture(Value item) {
    CocoFile::Picture& picture = file.pictures.emplace_back();
    each_member(item, [&](std::string_view key, Value value) {
      if (key == "id" && is(value, json_type::string)) {
        picture.text_id = text_of(value);
        picture.id = id_of_text(picture.text_id);
      } else if (key == "id") {
        picture.id = id_of(value);
      }
      if (key == "annotations" || key == "objects")
        fault = fmt::format("has \"{}\" within its images, where COCO has a list \"annotations\" beside them",
                            key);
      if (key == "file_name" || (key == "coco_url" && picture.name.empty())) picture.name = text_of(value);
      if (key == "width") picture.width = side_of(value);
      if (key == "height") picture.height = side_of(value);
    });
  }

  void add_category(Value item) {
    std::int64_t id = 0;
    CocoFile::Category category{.place = file.categories.size()};
    each_member(item, [&](std::string_view key, Value value) {
      if (key == "id") {
        const bool is_text = is(value, json_type::string);
        id = id_of(value);
        file.has_text_category_ids |= is_text && id < 0;
      }
      if (key == "name" && !is(value, json_type::null))
        category.name =
            is(value, json_type::string) ? text_of(value) : std::string(trimmed(value.raw_json_token()));
      if (key == "keypoints" && is(value, json_type::array))
        each_item(value, [&](Value name) { category.keypoints.push_back(text_of(name)); });
    });
    if (category.name.empty()) category.name = std::to_string(id);
    const auto [known, is_new] = file.categories.try_emplace(id, category);
    if (known->second.name != category.name) {
      fault = fmt::format("gives both {} and {} the category id {}", excerpt(known->second.name),
                          excerpt(category.name), id);
    }
  }

  void add_annotation(Value item) {
    CocoFile::Annotation note;
    std::optional<std::string> caption;
    bool has_angle = false;
    each_member(item, [&](std::string_view key, Value value) {
      if (is(value, json_type::null)) return;
      if (key == "segmentation") return read_outline(value, note);
      if (key == "id") note.id = id_of(value);
      if (key == "image_id") note.image_id = id_of(value);
      if (key == "category_id") note.category_id = id_of(value);
      if (key == "area") note.area = float_of(value).value_or(0);
      if (key == "iscrowd") note.is_crowd = flag_of(value);
      if (key == "ignore") note.is_ignored = flag_of(value);
      if (key == "caption" && !is(value, json_type::string)) fault = "has a caption that is no text";
      if (key == "caption") caption = text_of(value);
      if (key == "attributes" && is(value, json_type::object)) read_attributes(value, note);
      if (key == "rotation" || key == "angle") has_angle |= flag_of(value);
      if (key == "segments_info") file.is_panoptic = true;
      if (key == "bbox") {
        if (!read_numbers(value) || (!numbers_.empty() && numbers_.size() != 4))
          note.fault = "has a bbox that is not four numbers";
        if (numbers_.size() == 4) std::ranges::copy(numbers_, note.box.emplace().begin());
      }
      if (key == "keypoints") {
        if (!read_numbers(value) || numbers_.size() % 3 != 0)
          note.fault = "has keypoints that are not three numbers each";
        note.keypoints.assign(numbers_.begin(), numbers_.end());
      }
    });
    if (has_angle && note.parts.empty() && note.degrees == 0)
      note.fault = "has a turned box, and the unit and direction of its angle are not known";
    if (caption) file.captions.emplace_back(note.image_id, std::move(*caption));
    if (!caption || note.box || !note.parts.empty() || !note.mask.counts.empty())
      file.annotations.push_back(std::move(note));
  }

 private:
  void read_attributes(Value attributes, CocoFile::Annotation& note) {
    each_member(attributes, [&](std::string_view name, Value value) {
      file.from_cvat |= name == "occluded";
      if (name == "rotation") note.degrees = float_of(value).value_or(0);
    });
  }

  bool add_number(Value value) {
    const std::optional<double> found = double_of(value);
    numbers_.push_back(found.value_or(0));
    return found.has_value();
  }

  bool read_numbers(Value list) {
    numbers_.clear();
    bool good = is(list, json_type::array);
    if (good) each_item(list, [&](Value item) { good &= add_number(item); });
    return good;
  }

  void read_run_lengths(Value mask, CocoFile::Annotation& note) {
    const auto read_counts = [&](Value list) {
      const auto is_count = [](double number) {
        return number >= 0 && number <= UINT32_MAX && number == std::floor(number);
      };
      if (read_numbers(list) && std::ranges::all_of(numbers_, is_count))
        return std::vector<std::uint64_t>(numbers_.begin(), numbers_.end());
      note.fault = "has run lengths that are not whole numbers";
      return std::vector<std::uint64_t>();
    };
    std::vector<std::uint64_t> size;
    each_member(mask, [&](std::string_view key, Value value) {
      if (key == "size") size = read_counts(value);
      if (key == "counts")
        note.mask.counts =
            is(value, json_type::string) ? text_of(value) : sample::runs_as_text(read_counts(value));
    });
    if (note.mask.counts.empty()) return;
    if (size.size() != 2) {
      note.fault = "has run lengths without a size of two numbers";
      return;
    }
    note.mask.height = static_cast<int>(std::min<std::uint64_t>(size[0], INT32_MAX));
    note.mask.width = static_cast<int>(std::min<std::uint64_t>(size[1], INT32_MAX));
  }

  // A list of polygons, or one polygon that lacks the list around it.
  void read_outline(Value list, CocoFile::Annotation& note) {
    if (is(list, json_type::object)) return read_run_lengths(list, note);
    if (!is(list, json_type::array)) {
      if (!is(list, json_type::string) || !text_of(list).empty())
        note.fault = "has a segmentation that is neither polygons nor run lengths";
      return;
    }
    numbers_.clear();
    bool good = true;
    std::size_t start = 0;
    const auto end_polygon = [&] {
      const std::size_t count = numbers_.size() - start;
      good &= count % 2 == 0;
      count >= 6 ? note.parts.push_back(count / 2) : numbers_.resize(start);
      start = numbers_.size();
    };
    note.parts.clear();
    each_item(list, [&](Value item) {
      if (!is(item, json_type::array)) return void(good &= add_number(item));
      each_item(item, [&](Value inner) { good &= add_number(inner); });
      end_polygon();
    });
    end_polygon();
    note.outline.resize(numbers_.size());
    std::ranges::transform(numbers_, note.outline.begin(), transform::polygon_coordinate);
    if (!good) note.fault = "has a polygon that is not pairs of numbers";
  }

  std::vector<double> numbers_;
};

}  // namespace

std::optional<CocoFile> parse_coco(const std::function<void(const io::Sink&)>& stream) try {
  Parser parser;
  simdjson::ondemand::parser json;
  ItemSplitter splitter([&](std::string_view key, std::string& item) {
    if (key != "images" && key != "categories" && key != "annotations") return;
    const std::size_t size = item.size();
    item.resize(size + simdjson::SIMDJSON_PADDING);
    simdjson::ondemand::document document = json.iterate(item.data(), size, item.size());
    const Value value = document.get_value();
    if (key == "images") parser.add_picture(value);
    if (key == "categories") parser.add_category(value);
    if (key == "annotations") parser.add_annotation(value);
  });
  stream([&](io::ByteSpan piece) { splitter.add(io::as_text(piece)); });
  const auto is_named = [](const CocoFile::Picture& picture) { return !picture.name.empty(); };
  if (!splitter.finish() || std::ranges::none_of(parser.file.pictures, is_named)) return std::nullopt;
  if (!parser.fault.empty()) throw DataError(parser.fault);
  for (const char* key : {"images", "annotations"}) {
    if (splitter.others().contains(key))
      throw DataError(fmt::format("has \"{}\" that are not a list of objects", key));
  }
  const bool lists_annotations = splitter.lists().contains("annotations");
  for (const std::string& key : splitter.lists()) {
    if (!lists_annotations && !is_one_of(key, {"images", "categories", "licenses", "videos"}))
      throw DataError(fmt::format("has the list {}, where COCO has \"annotations\"", excerpt(key)));
  }
  return std::move(parser.file);
} catch (const simdjson::simdjson_error& error) {
  if (error.error() == simdjson::MEMALLOC) throw std::bad_alloc();
  if (error.error() == simdjson::UTF8_ERROR) throw DataError(not_utf8);
  throw DataError(fmt::format("is not valid JSON ({})", error.what()));
}

}  // namespace lumi_pack::layout
