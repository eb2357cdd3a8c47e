#include "dataset/format/manifest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "dataset/format/migration.hpp"
#include "image/grid.hpp"
#include "io/bytes/checksum.hpp"
#include "io/messages/text.hpp"
#include "sample/kind.hpp"

namespace lumi_pack::dataset {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* version_key = "lumi_pack_format";
constexpr int max_json_depth = 16;
constexpr int max_field_length = 1 << 24;

// A hash is written in hexadecimal, since many JSON readers round large numbers.
struct Hex {
  std::uint64_t& value;
};

// A key that is written only if it differs from its default, so that a pack without it keeps its bytes.
template <class T>
struct IfSet {
  T& wrapped;
};

// Each struct names its fields once, for both directions.
#define FIELD(name) visit(#name, value.name)
#define FIELD_IF_SET(name) visit(#name, IfSet<decltype(value.name)>{value.name})
#define HEX_FIELD(name) visit(#name, Hex{value.name})

void fields(Problem& value, auto&& visit) { FIELD(file), FIELD(cause); }
void fields(Remarked& value, auto&& visit) { FIELD(remark), FIELD(pictures), FIELD(example); }
void fields(Shard& value, auto&& visit) { FIELD(name), FIELD(bytes), HEX_FIELD(digest); }
void fields(Pages& value, auto&& visit) {
  FIELD(rows), FIELD(sample_bytes), FIELD(directory_bytes), HEX_FIELD(directory_checksum);
}
void fields(Part& value, auto&& visit) {
  FIELD(name), FIELD(offset), FIELD(bytes), HEX_FIELD(checksum);
  FIELD_IF_SET(pages), FIELD_IF_SET(first_shard);
}
void fields(StoredOptions& value, auto&& visit) {
  FIELD(format), FIELD(shard_bytes), FIELD(seed), FIELD(resize), FIELD(encode), FIELD(quality), FIELD(check);
  FIELD_IF_SET(label_field), FIELD_IF_SET(tile), FIELD_IF_SET(overlap), FIELD_IF_SET(bbox_form);
}
void fields(ObjectsFormat& value, auto&& visit) {
  FIELD(polygons), FIELD(polygon_parts), FIELD(keypoint_count), FIELD(keypoint_dims), FIELD(flip_idx);
  FIELD(object_keys), FIELD(category_ids), FIELD_IF_SET(run_lengths);
}
void fields(MaskFormat& value, auto&& visit) { FIELD(binary), FIELD(colours), FIELD_IF_SET(wide); }
void fields(PixelFormat& value, auto&& visit) { FIELD(dtype), FIELD(bands); }
void fields(Field& value, auto&& visit) {
  FIELD(name), FIELD(type), FIELD(length), FIELD(beside), FIELD_IF_SET(own), FIELD_IF_SET(mode);
  FIELD_IF_SET(objects), FIELD_IF_SET(mask), FIELD_IF_SET(pixels), FIELD_IF_SET(band_of);
}
void fields(sample::Schema& value, auto&& visit) {
  FIELD(layout), FIELD(upright), FIELD(fields), FIELD(label), FIELD(classes), FIELD(class_names);
}
void fields(Schema& value, auto&& visit) {
  FIELD(layout), FIELD(mode), FIELD(upright), FIELD(detection), FIELD(polygons), FIELD(keypoint_count);
  FIELD(keypoint_dims), FIELD(flip_idx), FIELD(classes), FIELD(class_names);
  FIELD_IF_SET(polygon_parts), FIELD_IF_SET(object_keys), FIELD_IF_SET(category_ids), FIELD_IF_SET(masks);
  FIELD_IF_SET(binary_masks), FIELD_IF_SET(mask_colours), FIELD_IF_SET(fields), FIELD_IF_SET(label_field);
  FIELD_IF_SET(pixels);
}
void fields(EarlierPart& value, auto&& visit) { HEX_FIELD(plan), FIELD(shard_count); }
void fields(Piece& value, auto&& visit) {
  FIELD(task), FIELD(tasks), FIELD(number), FIELD(is_last), FIELD(is_labelled), HEX_FIELD(first_sample);
  HEX_FIELD(plan);
}
void fields(Header& value, auto&& visit) {
  HEX_FIELD(plan), FIELD(options), FIELD(schema), FIELD(originals), FIELD(shard_count), FIELD(splits);
  FIELD(empty_folders), FIELD(unlisted_files), FIELD_IF_SET(shuffled_splits);
  FIELD_IF_SET(earlier_parts), FIELD_IF_SET(piece);
}
void fields(SplitInfo& value, auto&& visit) {
  FIELD(name), FIELD(samples), FIELD(bytes), FIELD(shards), FIELD(unusable), FIELD(unlabelled),
      FIELD(objects);
}
void fields(EarlierIndex& value, auto&& visit) { FIELD(samples), HEX_FIELD(identity), FIELD(part); }
void fields(SplitIndex& value, auto&& visit) {
  fields(value.info, visit), HEX_FIELD(identity), FIELD(part), FIELD_IF_SET(earlier);
}
void fields(Indexes& value, auto&& visit) {
  FIELD(splits), FIELD(unstored_files), FIELD(other_files), FIELD(other_part),
      FIELD_IF_SET(earlier_other_parts);
}
void fields(Manifest& value, auto&& visit) { FIELD(header), FIELD(shards), FIELD(indexes); }
void fields(Description& value, auto&& visit) {
  FIELD(header), FIELD(number), FIELD(name), FIELD(files), FIELD(unusable), FIELD(problems), FIELD(unstored);
  FIELD(indexes), FIELD_IF_SET(remarks);
}
void fields(Info& value, auto&& visit) {
  FIELD(format_version), FIELD(format), FIELD(identity), FIELD(bytes), FIELD(originals), FIELD(splits);
  FIELD(other_files), FIELD(unstored_files);
  fields(value.schema, [&](const char* key, auto&& field) {
    if constexpr (requires { field.wrapped; }) {
      visit(key, field.wrapped);
    } else {
      visit(key, field);
    }
  });
}

#undef FIELD
#undef FIELD_IF_SET
#undef HEX_FIELD

template <class T>
Json encode(T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else if constexpr (std::is_same_v<T, Hex>) {
    return fmt::format("{:016x}", value.value);
  } else if constexpr (std::is_same_v<T, Mode>) {
    return value == Mode::stored ? "stored" : value == Mode::rgb ? "RGB" : "L";
  } else if constexpr (std::is_same_v<T, DType>) {
    return image::number_name(image::number_of(value));
  } else if constexpr (std::is_same_v<T, FieldType>) {
    return sample::type_name(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    // JSON has no room for a file name that is not UTF-8, so that becomes a list of bytes.
    return io::is_utf8(value) ? Json(value) : Json(io::Bytes(value.begin(), value.end()));
  } else if constexpr (requires { value.has_value(); }) {
    return value ? encode(*value) : Json();
  } else if constexpr (requires { value.begin(); }) {
    Json list = Json::array();
    for (auto& item : value) list.push_back(encode(item));
    return list;
  } else {
    Json object;
    fields(value, [&](const char* key, auto&& field) {
      if constexpr (!requires { field.wrapped; }) {
        object[key] = encode(field);
      } else if (field.wrapped != std::remove_reference_t<decltype(field.wrapped)>{}) {
        object[key] = encode(field.wrapped);
      }
    });
    return object;
  }
}

template <class T>
void decode(const Json& json, T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    json.get_to(value);
  } else if constexpr (std::is_same_v<T, Hex>) {
    const auto& text = json.get_ref<const std::string&>();
    std::from_chars(text.data(), text.data() + text.size(), value.value, 16);
  } else if constexpr (std::is_same_v<T, Mode>) {
    value = json == "stored" ? Mode::stored : json == "L" ? Mode::grey : Mode::rgb;
  } else if constexpr (std::is_same_v<T, DType>) {
    value = DType::float32;
    for (DType dtype : {DType::uint8, DType::uint16, DType::int16}) {
      if (json == encode(dtype)) value = dtype;
    }
  } else if constexpr (std::is_same_v<T, FieldType>) {
    value = sample::type_named(json.get<std::string>());
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = json.is_array() ? std::string(io::as_text(json.get<io::Bytes>())) : json.get<std::string>();
  } else if constexpr (requires { value.has_value(); }) {
    if (!json.is_null()) decode(json, value.emplace());
  } else if constexpr (requires { value.begin(); }) {
    value.clear();
    for (const Json& item : json) decode(item, value.emplace_back());
  } else {
    if constexpr (std::is_same_v<T, sample::Schema>) {
      if (json.contains("detection")) {
        Schema flags;
        decode(json, flags);
        value = migrate_schema(flags);
        return;
      }
    }
    fields(value, [&](const char* key, auto&& field) {
      if constexpr (!requires { field.wrapped; }) {
        decode(json.at(key), field);
      } else if (json.contains(key)) {
        decode(json.at(key), field.wrapped);
      }
    });
  }
}

// Over the compact form with sorted keys, so that an editor's line endings and indents change nothing.
std::string checksum_of(const Json& json) {
  return fmt::format("{:016x}", io::checksum(io::as_bytes(nlohmann::json(json).dump())));
}

template <class T>
std::string write_document(T value) {
  Json json{{version_key, newest_format_version}};
  json.update(encode(value));
  json["checksum"] = checksum_of(json);
  return json.dump(1) + '\n';
}

// These names are opened and, by --overwrite, deleted.
bool is_plain_name(std::string_view name) {
  return !name.empty() && name[0] != '.' && name.find_first_of(std::string_view("/\0", 2)) == name.npos;
}

void check(const Header& header) {
  if (!std::ranges::all_of(header.splits, is_plain_name)) throw DataError("has a split with a bad name");
  if (!header.earlier_parts.empty() && header.first_shard() >= header.shard_count)
    throw DataError("miscounts its shards");
  const std::vector<Field>& all = header.schema.fields;
  if (header.schema.label >= all.size() || !all[0].beside)
    throw DataError("has a field that is out of range");
  for (const Field& field : all) {
    if (field.length < 0 || field.length > max_field_length)
      throw DataError("has a field of impossible length");
    const int bands = field.pixels.bands;
    if (bands < 0 || bands > image::max_bands || (bands == 0 && field.mode == Mode::stored))
      throw DataError("has a field that is out of range");
  }
}

Header& header_in(Header& header) { return header; }
Header& header_in(auto& document) { return document.header; }

template <class T>
T read_document(std::string_view text) try {
  Json json = Json::parse(text, [](int depth, Json::parse_event_t, Json&) {
    if (depth > max_json_depth) throw DataError("is nested too deeply");
    return true;
  });
  if (!json.contains(version_key)) throw DataError("was not written by lumi-pack");
  require_known_version(json[version_key].get<std::int64_t>());
  const Json checksum = json.at("checksum");
  json.erase("checksum");
  if (checksum != checksum_of(json)) throw DataError("fails its checksum");
  T value;
  decode(json, value);
  Header& header = header_in(value);
  header.version = json[version_key].get<int>();
  check(header);
  return value;
} catch (const Json::exception&) {
  throw DataError("is not the JSON that lumi-pack writes");
}

}  // namespace

bool Header::is_stored_shuffled(const std::string& split) const {
  return shuffled_splits.empty() ? split == "train" : std::ranges::count(shuffled_splits, split) > 0;
}

std::vector<Part> SplitIndex::parts() const {
  std::vector<Part> all;
  std::ranges::transform(earlier, std::back_inserter(all), &EarlierIndex::part);
  all.push_back(part);
  return all;
}

std::vector<Part> Indexes::other_parts() const {
  std::vector<Part> all = earlier_other_parts;
  all.push_back(other_part);
  return all;
}

std::vector<Part> Indexes::parts() const {
  std::vector<Part> all = other_parts();
  for (const SplitIndex& split : splits) std::ranges::copy(split.parts(), std::back_inserter(all));
  return all;
}

std::uint64_t Manifest::identity() const {
  io::Hasher hasher;
  for (const Shard& shard : shards) hasher.add_number(shard.digest);
  return hasher.value();
}

std::vector<std::string> Manifest::file_names() const {
  std::vector<std::string> names;
  names.reserve(shards.size());
  for (const Shard& shard : shards) names.push_back(shard.name);
  for (const Part& part : indexes.parts()) names.push_back(part.name);
  return names;
}

std::string to_json(const Manifest& manifest) { return write_document(manifest); }
std::string to_json(const Description& description) { return write_document(description); }
std::string to_json(const Header& header) { return write_document(header); }

Manifest parse_manifest(std::string_view json) {
  auto manifest = read_document<Manifest>(json);
  if (!std::ranges::all_of(manifest.file_names(), is_plain_name)) throw DataError("names a file elsewhere");
  if (manifest.shards.size() != manifest.header.shard_count) throw DataError("miscounts its shards");
  return manifest;
}

Description parse_description(std::string_view json) {
  auto description = read_document<Description>(json);
  const Header& header = description.header;
  if (description.number >= header.shard_count || description.unusable.size() != header.splits.size() ||
      !is_plain_name(description.name) || (description.indexes && header.shard_count != 1)) {
    throw DataError("has a description that contradicts itself");
  }
  return description;
}

Description parse_description_without_header(std::string_view json) try {
  // As it is written, only the keys of the outermost object are indented by one space.
  const std::size_t rest = json.rfind("\n \"number\":");
  if (rest == json.npos) return parse_description(json);
  Json parsed = Json::parse("{" + std::string(json.substr(rest)));
  Description description;
  parsed["header"] = encode(description.header);
  decode(parsed, description);
  return description;
} catch (const Json::exception&) {
  throw DataError("is not the JSON that lumi-pack writes");
}

Header parse_header(std::string_view json) { return read_document<Header>(json); }

bool is_other_json(std::string_view json) {
  const auto parsed = nlohmann::json::parse(json, nullptr, false);
  return !parsed.is_discarded() && !parsed.contains(version_key) &&
         !(parsed.contains("shards") && parsed.contains("checksum"));
}

void require_known_version(std::int64_t version) {
  if (version >= 1 && version <= newest_format_version) return;
  throw DataError(
      fmt::format("has format version {}, and lumi-pack {} reads only up to {}; upgrade lumi-pack", version,
                  lumi_pack::version(), newest_format_version));
}

}  // namespace lumi_pack::dataset

std::string lumi_pack::to_json(const Info& info) {
  Info copy = info;
  return dataset::encode(copy).dump(2, ' ', true);
}
