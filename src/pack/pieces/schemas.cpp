#include "pack/pieces/schemas.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "io/messages/text.hpp"
#include "layout/annotated.hpp"
#include "layout/common/name_words.hpp"
#include "layout/read/table/labels.hpp"
#include "pack/writer/given.hpp"
#include "sample/join.hpp"

namespace lumi_pack::packing {
namespace {

bool is_plain_number(const Field& field) { return sample::is_numeric(field.type) && field.length == 0; }

std::string meaning_of(const Field& field) { return sample::kind_of(field).meaning(field); }

// A piece with only 3 and 10 has the classes 0 to 10. It no longer says which of them occur, or how they
// were spelt, as it would have to among names. Only a Writer takes a string of digits for a name.
void refuse_numbers_beside(const std::vector<std::string>& names, const std::string& layout_name) {
  const auto word = std::ranges::find_if_not(names, layout::is_digits);
  if (word == names.end() && layout_name == "written") return;
  throw UsageError(
      fmt::format("the classes of some pieces are bare numbers, and others have names such as \"{}\"; "
                  "list all classes with --classes FILE, or classes=",
                  word == names.end() ? std::ranges::max(names, {}, &std::string::size) : *word));
}

}  // namespace

bool has_labels(const layout::Catalog& catalog) {
  const auto has_class = [](const layout::Sample& sample) { return sample.label >= 0; };
  return !catalog.schema.label_is(FieldType::class_number) ||
         std::ranges::any_of(catalog.splits, [&](const auto& split) {
           return std::ranges::any_of(split.samples, has_class);
         });
}

void SchemaJoiner::add(const sample::Schema& piece, bool is_labelled, bool trains,
                       std::string_view name) try {
  if (!whole_) whole_ = piece;
  const Field& first = whole_->fields[0];
  if (!sample::is_same_field(first, piece.fields[0]))
    throw UsageError(
        fmt::format("its samples begin with {}, and those before with {}", piece.fields[0].name, first.name));
  if (whole_->upright != piece.upright) throw UsageError("only some pieces apply EXIF rotation");
  if (is_labelled && !label_ && !has_class_label_) whole_->classes = piece.classes;
  if (is_labelled) add_label(piece, trains);
  if (is_labelled) add_classes(piece);
  for (const Field& field : piece.fields) {
    try {
      add_field(field);
      if (field.type == FieldType::picture) count_pictures(field);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{} {}", field.name, error.what()));
    }
  }
} catch (const UsageError& error) {
  throw UsageError(fmt::format("{}: {}", name, error.what()));
}

void SchemaJoiner::add_field(const Field& field) {
  const std::optional<std::size_t> place = whole_->find(field);
  if (!place) return (void)whole_->add(field);
  Field& known = whole_->fields[*place];
  Field added = field;
  // The numbers 0 and 255 are black and white only if no piece has others.
  if (whole_->layout == "written")
    known.mask.binary = added.mask.binary = known.mask.binary && added.mask.binary;
  // A piece without any object has the plainest format. Conversion refuses one that has objects.
  if (known.objects == ObjectsFormat{}) known.objects = added.objects;
  if (added.objects == ObjectsFormat{}) added.objects = known.objects;
  // In a table, a column is text as soon as one cell is, such as a number with too many digits.
  const auto is_whole = [](const Field& one) { return one.type == FieldType::int64 && one.length == 0; };
  if (whole_->layout == layout::table_layout.name) {
    if (is_whole(known) && added.type == FieldType::text) known.type = FieldType::text;
    if (is_whole(added) && known.type == FieldType::text) added.type = FieldType::text;
  }
  const bool stays_beside = known.beside && added.beside && known.type == added.type;
  known = widest(known, added);
  known.beside = stays_beside;
  sample::kind_of(known).join(known, added);
}

void SchemaJoiner::count_pictures(const Field& field) {
  Alike& alike = pictures_[whole_->find(field).value()][field.pixels.bands];
  if (alike.pieces++ == 0) alike.field = field;
  sample::kind_of(field).join(alike.field, field);
}

void SchemaJoiner::add_label(const sample::Schema& piece, bool trains) {
  const Field& label = piece.fields[piece.label];
  if (label.type == FieldType::class_number) {
    has_class_label_ = true;
    return;
  }
  // In a table, lists of whole numbers are a vector only while all have one length, and else classes.
  const auto is_whole_vector = [](const Field& one) {
    return one.type == FieldType::int64 && one.length > 0;
  };
  has_whole_vectors_ |= piece.layout == layout::table_layout.name && is_whole_vector(label);
  if (label_ && !sample::is_same_field(*label_, label))
    throw UsageError(fmt::format("its label is {}, and that of those before {}", label.name, label_->name));
  label_ = label;
  // Under any other name, the text is this piece's reading of what the others have as classes.
  const bool is_caption = label.type == FieldType::text &&
                          layout::is_one_of(io::lower(label.name), {"txt", "text", "caption", "captions"});
  label_yields_ &= is_caption && (piece.layout == "webdataset" || !trains);
}

void SchemaJoiner::add_classes(const sample::Schema& piece) {
  std::vector<std::string>& classes = whole_->classes;
  classes_differ_ |= piece.classes.empty() && piece.label_is(FieldType::mask) && piece.own().mask.wide;
  if (piece.classes.empty() || piece.classes == classes) return;
  classes_differ_ |= !classes.empty();
  const bool are_masks = piece.label_is(FieldType::mask);
  if (are_masks && piece.own().mask.binary) return;
  const std::optional<std::size_t> own = whole_->find(piece.own());
  if (classes.empty() || (are_masks && own && whole_->fields[*own].mask.binary)) {
    classes = piece.classes;
  } else if (sample::are_numbered(classes) && sample::are_numbered(piece.classes)) {
    if (piece.classes.size() > classes.size()) classes = piece.classes;
  } else if (are_masks) {
    throw UsageError("its masks have other classes than those before; list all of them in classes");
  } else {
    if (sample::are_numbered(classes)) refuse_numbers_beside(piece.classes, piece.layout);
    if (sample::are_numbered(piece.classes)) refuse_numbers_beside(classes, piece.layout);
    std::set<std::string> known;
    for (const std::string& name : classes) known.insert(io::composed(name));
    for (const std::string& name : piece.classes) {
      if (!known.contains(io::composed(name))) classes.push_back(name);
    }
    std::ranges::sort(classes);
  }
}

sample::Schema SchemaJoiner::result() const {
  sample::Schema schema = whole_.value();
  // As among the pictures of one piece, the commonest kind counts. In a tie, more bands lose less.
  for (const auto& [place, by_bands] : pictures_) {
    std::size_t most = 0;
    for (const auto& [bands, alike] : by_bands) {
      if (alike.pieces < most) continue;
      most = alike.pieces;
      schema.fields[place].mode = alike.field.mode;
      schema.fields[place].pixels = alike.field.pixels;
    }
  }
  for (Field& field : schema.fields) field.mask.wide &= !field.mask.binary;
  std::erase_if(schema.fields, [](const Field& field) { return field.name == layout::empty_list_field; });
  const auto is_class = [](const Field& field) { return field.type == FieldType::class_number; };
  if (!label_ || (has_class_label_ && label_yields_)) {
    schema.label = std::ranges::find_if(schema.fields, is_class) - schema.fields.begin();
    return schema;
  }
  std::erase_if(schema.fields, is_class);
  schema.label = schema.find(*label_).value();
  Field& label = schema.fields[schema.label];
  if (has_whole_vectors_ && label.type == FieldType::json)
    throw UsageError(fmt::format("the lists in {} have one length only within a piece", label.name));
  // Wide masks have classes only if those are listed, and then every piece has the same.
  if (schema.layout == "written" && label.mask.wide && classes_differ_) schema.classes.clear();
  if (has_class_label_) {
    // Whole numbers that were classes in their piece are numbers among fractions.
    if (!is_plain_number(label) || !sample::are_numbered(schema.classes)) {
      throw UsageError(
          fmt::format("the labels of some pieces are classes, and of others {}, which is {}; "
                      "if all are classes, list them in classes",
                      label.name, meaning_of(label)));
    }
    label = widest(label, {.type = FieldType::int64});
    schema.classes.clear();
  } else if (classes_differ_ && !label.own) {
    throw UsageError(
        fmt::format("{} is a vector of other classes in each piece; list them in classes", label.name));
  }
  return schema;
}

Conversion::Conversion(const sample::Schema& from, const sample::Schema& to) : from_(from), to_(to) {
  for (const Field& field : from.fields) {
    const Field& wide = to.fields[places_.emplace_back(to.find(field).value_or(to.label))];
    const bool has_other_objects = field.type == FieldType::objects && meaning_of(field) != meaning_of(wide);
    is_idle_ &= field.type == wide.type && field.beside == wide.beside && !has_other_objects;
  }
  // An index counts the samples without a label.
  is_idle_ &= places_[from.label] == to.label;
  const bool keeps_numbers = std::ranges::mismatch(from.classes, to.classes).in1 == from.classes.end();
  if (keeps_numbers || to.own_place() == 0 || !sample::kind_of(to.own()).can_renumber()) return;
  sample::Schema all = to;
  numbers_ = sample::join_classes(all, from);
  is_idle_ = false;
}

layout::Sample Conversion::operator()(const layout::Sample& sample,
                                      const std::function<std::string(std::uint32_t)>& read) const {
  layout::Sample result{sample.entry};
  if (to_.label_is(FieldType::class_number)) {
    result.label = numbers_.empty() ? sample.label : sample::renumbered(sample.label, numbers_);
  } else if (sample.label >= 0) {
    const std::string number = sample::number_value<std::int64_t>(sample.label);
    result.set(to_.label, converted(number, {.type = FieldType::int64}, to_.fields[to_.label]));
  }
  for (std::size_t place = 1; place < places_.size(); ++place) {
    if (sample.get(place).empty()) continue;
    const Field& field = from_.fields[place];
    const Field& wide = to_.fields[places_[place]];
    const sample::Kind& kind = sample::kind_of(field);
    std::string value =
        field.beside && !wide.beside ? read(*sample.file(place)) : std::string(sample.get(place));
    if (kind.count_objects(value) > 0 && meaning_of(field) != meaning_of(wide)) {
      throw UsageError(fmt::format("{} is {} here, but {} in other pieces", field.name, meaning_of(field),
                                   meaning_of(wide)));
    }
    if (field.own && !numbers_.empty()) value = kind.renumbered(field, value, numbers_);
    result.set(places_[place], converted(value, field, wide));
  }
  return result;
}

}  // namespace lumi_pack::packing
