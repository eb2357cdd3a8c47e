// From the samples that a description joins to a catalog. Each part of it becomes a field whose values are
// files. {split} and {label} are the split and the class, {id} only joins, and any other name is a field.
#include "layout/read/description/read.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "image/codecs/decode.hpp"
#include "io/messages/text.hpp"
#include "layout/common/classes.hpp"
#include "layout/common/json.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/placing.hpp"
#include "layout/common/text_file.hpp"
#include "layout/common/values.hpp"
#include "layout/read/description/bands.hpp"
#include "layout/read/description/description.hpp"
#include "layout/read/masks/meaning.hpp"

namespace lumi_pack::layout {
namespace {

bool holds_picture(std::uint32_t entry, const Catalog& catalog) try {
  (void)image::probe(catalog.tree->read(catalog.listing.entries[entry], image::max_file_bytes), false);
  return true;
} catch (const DataError&) {
  return false;
}

FieldType type_by_content(std::uint32_t entry, const Catalog& catalog) {
  const archive::Entry& file = catalog.listing.entries[entry];
  if (may_be_picture(file.name)) return FieldType::picture;
  const io::Bytes bytes = catalog.tree->read(file, image::max_file_bytes);
  const std::string_view text = io::as_text(bytes);
  if (text.starts_with("\x93NUMPY")) return FieldType::npy;
  // One file speaks for all, and one caption may well look like JSON.
  if (const FieldType named = type_of_file(file.name); named != FieldType::bytes) return named;
  if (io::is_utf8(text) && text.find('\0') == std::string_view::npos) {
    const bool is_nested = trimmed(text).starts_with('{') || trimmed(text).starts_with('[');
    return is_nested && JsonDocument(text).fault().empty() ? FieldType::json : FieldType::text;
  }
  return holds_picture(entry, catalog) ? FieldType::picture : FieldType::bytes;
}

template <class Number>
std::optional<Number> number_in_name(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool is_plain = text.find_first_not_of("0123456789.-") == std::string_view::npos;
  if (!is_plain || error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  // A long run of digits is an id, which a float would round.
  if (std::is_floating_point_v<Number> && text.size() > 15 && is_digits(text)) return std::nullopt;
  return value;
}

// Turns a field's texts into numbers, if they all are.
template <class Number>
bool convert_to_numbers(std::size_t field, std::vector<Labelled::Item>& items) {
  const auto fits = [&](const Labelled::Item& item) {
    return item.sample.get(field).empty() || number_in_name<Number>(item.sample.get(field));
  };
  if (!std::ranges::all_of(items, fits)) return false;
  for (Labelled::Item& item : items) {
    if (const auto value = number_in_name<Number>(item.sample.get(field)))
      item.sample.set(field, number_value(*value));
  }
  return true;
}

class DescriptionReader {
 public:
  DescriptionReader(const std::vector<std::string>& match, const Request& request, Catalog& catalog)
      : bands_(spell_bands(match, catalog.listing)),
        description_(bands_.match),
        parts_(description_.parts()),
        request_(request),
        catalog_(catalog) {
    for (const Description::Part& part : parts_)
      folds_label_ |= std::ranges::any_of(part.patterns, &Pattern::folds_label);
  }

  Finding run(const std::vector<std::string>& idle_classes, Clues& clues) {
    add_fields();
    labelled_.items.reserve(catalog_.listing.entries.size());  // What stays unused takes no memory.
    const auto alone = description_.join(catalog_.listing, [&](const auto& joined) { add_sample(joined); });
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      settle_part(part, alone[part]);
      for (const std::uint32_t entry : alone[part]) {
        labelled_.orphans.push_back({{name_of(entry), "has no " + parts_[0].field + " that it belongs to"}});
        labelled_.no_samples.push_back(entry);
      }
    }
    for (const auto& [name, field] : fields_of_names_) settle_name(field);
    if (label_) number_classes(idle_classes);
    choose_label();

    labelled_.is_described = true;
    if (schema().label_is(FieldType::mask)) labelled_.list_folder = "segmentation";
    const std::string sign = name_of(*examples_[0]);
    Finding finding = place_samples(std::move(labelled_), clues, catalog_);
    finding.sign = sign;
    for (Split& split : catalog_.splits) require_partners(split, finding);
    describe();
    return finding;
  }

 private:
  Schema& schema() { return catalog_.schema; }
  const io::ThinString& name_of(std::uint32_t entry) { return catalog_.listing.entries[entry].name; }

  // A part's field has the part's own place.
  void add_fields() {
    if (parts_[0].field != "image") schema().fields[0] = {parts_[0].field, FieldType::picture, 0, true};
    for (std::size_t part = 1; part < parts_.size(); ++part)
      schema().add({parts_[part].field, FieldType::bytes, 0, true});
    examples_.resize(parts_.size());
    const std::vector<std::string>& names = description_.names();
    for (std::size_t name = 0; name < names.size(); ++name) {
      if (!is_one_of(names[name], {"split", "label", "id"}))
        fields_of_names_[name] = schema().add({names[name]});
    }
  }

  void add_sample(const Description::Joined& joined) {
    Labelled::Item item{{*joined.files[0]}};
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      if (!joined.files[part]) continue;
      if (!examples_[part]) examples_[part] = joined.files[part];
      if (part > 0) item.sample.set_file(part, *joined.files[part]);
    }
    for (const auto& [name, field] : fields_of_names_) item.sample.set(field, joined.values[name]);
    if (split_) item.split = split_called(joined.values[*split_]);
    if (label_ && !joined.values[*label_].empty()) item.sample.label = label_of(joined.values[*label_]);
    if (joined.rival) {
      catalog_.problems.push_back(
          {name_of(item.sample.entry), fmt::format("fits several files of one field, such as {}; the "
                                                   "patterns must share more names, or spell out more",
                                                   name_of(*joined.rival))});
      labelled_.unusable.push_back(item.sample.entry);
    }
    labelled_.items.push_back(std::move(item));
  }

  // "valid" means "val", unless there is a folder for each.
  std::string split_called(const std::string& written) {
    std::string name = split_name(written);
    if (name != "val") return name;
    if (first_val_.empty()) first_val_ = io::lower(written);
    return io::lower(written) == first_val_ ? name : io::lower(written);
  }

  std::int32_t label_of(const std::string& name) {
    return numbering_.label(
        folds_label_ ? spellings_.try_emplace(folded_class(name), trimmed(name)).first->second : name);
  }

  void settle_part(std::size_t part, const std::vector<std::uint32_t>& alone) {
    const Pattern& pattern = parts_[part].patterns[0];
    if (!examples_[part] && alone.empty()) refuse_unmatched(pattern);
    if (!examples_[part]) {
      throw DataError(
          fmt::format("{}: no file of \"{}\" finds its {}; {} and {} differ in the names that "
                      "their patterns share",
                      request_.source.string(), pattern.text(), parts_[0].field, name_of(alone[0]),
                      name_of(*examples_[0])));
    }
    Field& field = schema().fields[part];
    field.type = type_by_content(*examples_[part], catalog_);
    if (const auto stack = bands_.band_of.find(field.name); stack != bands_.band_of.end())
      field.band_of = stack->second;
    const auto is_its_band = [&](const auto& band) { return band.second == field.name; };
    if (!field.band_of.empty() || std::ranges::any_of(bands_.band_of, is_its_band)) {
      field.type = FieldType::picture;
      return;
    }
    if (part == 0 && field.type != FieldType::picture && field.type != FieldType::npy) {
      throw UsageError(fmt::format("{}: is neither a picture nor an array, which the first pattern must give",
                                   name_of(*examples_[0])));
    }
    const bool is_named_picture = field.name == "image" || field.name.ends_with("_image");
    if (field.type == FieldType::npy && is_named_picture && holds_picture(*examples_[part], catalog_))
      field.type = FieldType::picture;
    const bool is_mask = is_one_of(field.name, {"mask", "label"}) || field.name.ends_with("_mask");
    const bool is_array_mask = is_mask && field.type == FieldType::npy && field.name != "label" &&
                               holds_picture(*examples_[part], catalog_);
    if (part > 0 && is_mask && (field.type == FieldType::picture || is_array_mask))
      field.type = FieldType::mask;
  }

  [[noreturn]] void refuse_unmatched(const Pattern& pattern) {
    const std::vector<archive::Entry>& entries = catalog_.listing.entries;
    const Pattern deeper("**/" + pattern.text());
    std::vector<std::string> values;
    auto near =
        std::ranges::find_if(entries, [&](const auto& file) { return deeper.match(file.name, values); });
    if (near == entries.end()) near = std::ranges::find_if(entries, is_picture, &archive::Entry::name);
    throw UsageError(fmt::format(
        "{}: has no file of its own for the pattern \"{}\"{}", request_.source.string(), pattern.text(),
        near == entries.end() ? "" : ", which must match a whole path, such as " + near->name));
  }

  void settle_name(std::size_t field) {
    if (convert_to_numbers<std::int64_t>(field, labelled_.items)) {
      schema().fields[field].type = FieldType::int64;
    } else if (convert_to_numbers<double>(field, labelled_.items)) {
      schema().fields[field].type = FieldType::float64;
    }
  }

  // Samples come in ImageFolder's order: by class, then folder, then name.
  void number_classes(const std::vector<std::string>& idle_classes) {
    for (const std::string& name : idle_classes) (void)numbering_.label(name);
    const std::vector<std::int32_t> ranks = numbering_.ranks();
    const auto order = [&](const Labelled::Item& item) {
      const std::string_view folder = folder_prefix(name_of(item.sample.entry));
      const std::int32_t rank = item.sample.label < 0 ? -1 : ranks[item.sample.label];
      return std::pair(rank, folder.substr(0, folder.size() - 1));
    };
    if (!std::ranges::is_sorted(labelled_.items, {}, order))
      std::ranges::stable_sort(labelled_.items, {}, order);
    std::vector<Sample*> samples;
    samples.reserve(labelled_.items.size());
    for (Labelled::Item& item : labelled_.items) samples.push_back(&item.sample);
    numbering_.finish(samples, request_, catalog_);
  }

  // The class comes first, then a mask, then a field called "label", then the only text, JSON or array.
  void choose_label() {
    std::vector<Field>& fields = schema().fields;
    const auto mask = std::ranges::find(fields, FieldType::mask, &Field::type);
    const auto named = std::ranges::find(fields.begin() + 1, fields.end(), "label", &Field::name);
    if (label_) {
      schema().add_own(FieldType::class_number);
    } else if (mask != fields.end()) {
      mask->own = mask->name == "mask";
      schema().label = mask - fields.begin();
    } else if (named != fields.end()) {
      schema().label = named - fields.begin();
    } else if (parts_.size() - bands_.band_of.size() == 2 && fields[1].type != FieldType::picture) {
      schema().label = 1;
    }
    const LayoutOptions& options = request_.options;
    if (!options.label_field.empty() && options.labels.empty())
      schema().label = schema().place(options.label_field);
  }

  // A test split may lack a field altogether, as those of competitions do.
  void require_partners(Split& split, Finding& finding) {
    for (std::size_t part = 1; part < parts_.size(); ++part) {
      const auto lacks = [&](const Sample& sample) { return !sample.file(part); };
      if (parts_[part].is_optional) continue;
      if (split_of_name(split.name) == "test" && std::ranges::all_of(split.samples, lacks)) {
        catalog_.warnings.push_back(fmt::format("no sample of {} has a {}", split.name, parts_[part].field));
        continue;
      }
      const bool is_band = bands_.band_of.contains(parts_[part].field);
      for (const Sample& sample : split.samples) {
        if (!lacks(sample)) continue;
        catalog_.problems.push_back(
            {name_of(sample.entry),
             fmt::format("has no {}; no file of \"{}\" fits it",
                         is_band ? "file for a band" : parts_[part].field, parts_[part].patterns[0].text())});
      }
      const std::size_t lacking = std::erase_if(split.samples, lacks);
      split.unusable += lacking;
      finding.labelled -= std::min<std::uint64_t>(finding.labelled, lacking);
    }
  }

  void describe() {
    std::vector<std::string> found;
    if (label_) found.emplace_back("classes");
    for (std::size_t field = 1; field < schema().fields.size(); ++field) {
      if (schema().fields[field].type == FieldType::mask) {
        found.push_back(describe_masks(request_, catalog_, field));
      } else if (!schema().fields[field].own && schema().fields[field].band_of.empty()) {
        found.push_back("the field " + schema().fields[field].name);
      }
    }
    const char* first = schema().fields[0].type == FieldType::npy ? "arrays" : "pictures";
    catalog_.description = found.empty() ? fmt::format("unlabelled {}", first)
                                         : fmt::format("{} with {}", first, fmt::join(found, ", "));
    catalog_.description += in_splits(catalog_) + bands_.description;
  }

  const SpeltBands bands_;
  const Description description_;
  const std::vector<Description::Part>& parts_;
  const Request& request_;
  Catalog& catalog_;
  const std::optional<std::size_t> split_ = description_.place_of("split");
  const std::optional<std::size_t> label_ = description_.place_of("label");
  bool folds_label_ = false;
  std::map<std::size_t, std::size_t> fields_of_names_;
  std::vector<std::optional<std::uint32_t>> examples_;  // A file of each part.
  std::map<std::string, std::string> spellings_;        // The first of each folded class.
  std::string first_val_;
  ClassNumbering numbering_;
  Labelled labelled_;
};

}  // namespace

Finding read_description(const std::vector<std::string>& match, const std::vector<std::string>& idle_classes,
                         const Request& request, Clues& clues, Catalog& catalog) {
  return DescriptionReader(match, request, catalog).run(idle_classes, clues);
}

}  // namespace lumi_pack::layout
