#include "pack/writer/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "dataset/format/manifest.hpp"
#include "io/messages/naming.hpp"
#include "io/messages/text.hpp"
#include "layout/common/text_file.hpp"
#include "layout/common/values.hpp"
#include "layout/layouts.hpp"
#include "layout/training_split.hpp"
#include "pack/pieces/schemas.hpp"
#include "pack/writer/given.hpp"

namespace lumi_pack::packing {
namespace {

constexpr std::size_t rows_at_once_bytes = 1 << 20;

// By place, and no two alike.
std::vector<std::string> row_keys(const sample::Schema& schema) {
  std::vector<std::string> keys{"file_name"};
  for (const Field& field : std::span(schema.fields).subspan(1)) {
    std::string key = field.beside ? field.name + "_file_name" : field.name;
    while (std::ranges::count(keys, key) > 0) key += '_';
    keys.push_back(key);
  }
  return keys;
}

bool is_schema_file(const archive::Entry& entry) { return entry.name.ends_with(schema_name); }

// Reads the rows of one part, whose schema the catalog has. It marks the entries that they name as `used`.
class RowReader {
 public:
  RowReader(const layout::Catalog& catalog, std::filesystem::path folder, std::vector<bool>& used)
      : catalog_(catalog), folder_(std::move(folder)), used_(used) {
    for (const std::string& name : catalog.schema.classes) classes_.emplace(name, classes_.size());
  }

  std::vector<layout::Sample> read() {
    const archive::Entry& file = catalog_.listing.entries[entry_named(rows_name)];
    const io::Bytes bytes = catalog_.tree->read(file, file.size);
    std::vector<layout::Sample> samples;
    std::size_t number = 1;
    for (std::string_view rest = io::as_text(bytes); !rest.empty(); ++number) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      try {
        if (line.find_first_not_of(" \t\r") != line.npos)
          samples.push_back(sample_of(nlohmann::ordered_json::parse(line)));
      } catch (const std::exception& error) {
        throw DataError(fmt::format("{}: line {}: {}", file.name, number, error.what()));
      }
    }
    return samples;
  }

 private:
  std::uint32_t entry_named(std::string_view name) {
    const std::string path = folder_ / name;
    const std::vector<archive::Entry>& entries = catalog_.listing.entries;
    const auto found = std::ranges::lower_bound(entries, path, {}, &archive::Entry::name_view);
    if (found == entries.end() || found->name != path) throw DataError(path + ": is missing");
    used_[found - entries.begin()] = true;
    return found - entries.begin();
  }

  layout::Sample sample_of(const nlohmann::ordered_json& row) {
    layout::Sample sample{entry_named(row.at(keys_[0]).get<std::string>())};
    for (const auto& [key, value] : row.items()) {
      const std::size_t place = std::ranges::find(keys_, key) - keys_.begin();
      if (place == keys_.size()) throw DataError(io::unknown_choice("field", key, keys_));
      if (place == 0 || value.is_null()) continue;
      const Field& field = catalog_.schema.fields[place];
      if (field.beside) {
        sample.set_file(place, entry_named(value.get<std::string>()));
      } else if (field.type != FieldType::class_number) {
        sample.set(place, io::naming(key, [&] { return value_of(value, field); }));
      } else {
        const std::string name = value.is_string() ? value.get<std::string>() : value.dump();
        if (!classes_.contains(name))
          throw DataError(io::unknown_choice("class", name, catalog_.schema.classes));
        sample.label = classes_[name];
      }
    }
    return sample;
  }

  const layout::Catalog& catalog_;
  std::filesystem::path folder_;
  std::vector<bool>& used_;
  std::vector<std::string> keys_ = row_keys(catalog_.schema);
  std::map<std::string, std::int32_t> classes_;
};

}  // namespace

std::string schema_text(const sample::Schema& schema) {
  return dataset::to_json(dataset::Header{.schema = schema});
}

void write_rows(const layout::Catalog& catalog, const layout::Split& split, const io::Sink& sink) {
  const sample::Schema& schema = catalog.schema;
  const auto quoted = [](std::string_view text) { return json_of(text, {.type = FieldType::text}); };
  std::vector<std::string> keys = row_keys(schema);
  for (std::string& key : keys) key = quoted(key);
  std::vector<std::string> classes;
  std::ranges::transform(schema.classes, std::back_inserter(classes), quoted);
  std::string lines;
  for (const layout::Sample& sample : split.samples) {
    std::string_view separator = "{";
    for (std::size_t place = 0; place < schema.fields.size(); ++place) {
      const Field& field = schema.fields[place];
      std::string value;
      if (field.type == FieldType::class_number && sample.label >= 0) {
        value = classes[sample.label];
      } else if (field.beside && sample.file(place)) {
        value = quoted(std::string_view(catalog.listing.entries[*sample.file(place)].name)
                           .substr(split.name.size() + 1));
      } else if (!sample.get(place).empty()) {
        value = json_of(sample.get(place), field);
      }
      if (value.empty()) continue;
      lines.append(std::exchange(separator, ", ")).append(keys[place]).append(": ").append(value);
    }
    lines += "}\n";
    if (lines.size() < rows_at_once_bytes) continue;
    sink(io::as_bytes(lines));
    lines.clear();
  }
  sink(io::as_bytes(lines));
}

bool has_parts(const archive::Listing& listing) {
  return std::ranges::any_of(listing.entries, is_schema_file);
}

layout::Catalog read_parts(std::shared_ptr<const archive::Tree> tree, archive::Listing listing) {
  layout::Catalog catalog{std::move(tree), std::move(listing)};
  const std::vector<archive::Entry>& entries = catalog.listing.entries;
  std::vector<bool> used(entries.size());
  struct Read {
    sample::Schema schema;
    layout::Split split;
  };
  std::vector<Read> parts;
  SchemaJoiner joiner;
  for (const archive::Entry& file : entries) {
    if (!is_schema_file(file)) continue;
    const std::filesystem::path folder = std::filesystem::path(file.name).parent_path();
    catalog.schema = io::naming(file.name, [&] {
      return dataset::parse_header(io::as_text(catalog.tree->read(file, layout::max_table_bytes))).schema;
    });
    const std::string split = folder.has_parent_path() ? folder.parent_path().filename().string() : "train";
    catalog.splits = {{layout::split_name(split), RowReader(catalog, folder, used).read()}};
    joiner.add(catalog.schema, has_labels(catalog), layout::is_training_split(split), file.name);
    parts.push_back({catalog.schema, std::move(catalog.splits[0])});
  }
  catalog.schema = joiner.result();
  catalog.splits.clear();
  const auto read = [&](std::uint32_t entry) {
    return std::string(io::as_text(catalog.tree->read(entries[entry], entries[entry].size)));
  };
  for (Read& part : parts) {
    const Conversion convert(part.schema, catalog.schema);
    std::vector<layout::Sample>& samples = layout::split_named(part.split.name, catalog).samples;
    for (const layout::Sample& sample : std::exchange(part.split.samples, {}))
      samples.push_back(convert(sample, read));
  }
  for (std::size_t entry = 0; entry < entries.size(); ++entry) {
    if (!used[entry] && layout::type_of_file(entries[entry].name) == FieldType::picture)
      catalog.problems.push_back({entries[entry].name, fmt::format("has no row in a {}", rows_name)});
  }
  catalog.description = "the samples of a written pack, with their schema";
  layout::complete(catalog);
  if (catalog.splits.empty()) throw DataError(fmt::format("no {} has a row", rows_name));
  return catalog;
}

}  // namespace lumi_pack::packing
