#include "pack/writer/collector.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "dataset/format/field_columns.hpp"
#include "image/codecs/decode.hpp"
#include "image/codecs/mask.hpp"
#include "image/jpeg/jpeg.hpp"
#include "io/bytes/checksum.hpp"
#include "io/bytes/random.hpp"
#include "io/messages/text.hpp"
#include "io/threads/parallel.hpp"
#include "layout/common/classes.hpp"
#include "layout/training_split.hpp"
#include "pack/writer/tables.hpp"
#include "sample/kinds/objects.hpp"
#include "transform/geometry.hpp"

namespace lumi_pack::packing {
namespace {

constexpr std::uint32_t piles_of_a_split = 32;
// A split that keeps its order fills one pile after another, each this much of what came before it.
constexpr std::uint64_t pile_share = 8;
constexpr std::uint64_t least_pile_bytes = 1 << 20;
constexpr std::uint32_t tables_pile = 0;
// The memory that packing takes, as measured.
constexpr std::uint64_t memory_of_a_file = 450;
constexpr std::uint64_t memory_of_a_value = 64;
constexpr std::uint64_t memory_of_a_value_byte = 4;
// Past either, a field's values become files beside their samples, which keeps the index small.
constexpr std::size_t longest_indexed_value = 1024;
constexpr std::uint64_t largest_indexed_field = 1 << 30;
constexpr std::size_t longest_name_in_a_file_name = 40;
// With so many samples and no two alike, names are hardly classes.
constexpr std::size_t telling_samples = 50;
// The first of these that the first sample has is the label. Strings under the last two are no classes.
constexpr std::array<std::string_view, 7> label_keys{"label",  "objects", "mask",   "class",
                                                     "labels", "text",    "caption"};

const Value* value_named(const Values& values, std::string_view name) {
  const auto found = std::ranges::find(values, name, &Values::value_type::first);
  return found == values.end() ? nullptr : &found->second;
}

bool is_present(const Value* value) {
  return value != nullptr && !std::holds_alternative<std::monostate>(*value);
}

bool is_whole_number(const Field& field) { return field.type <= FieldType::int64 && field.length == 0; }

std::int64_t whole_number_in(std::string_view value) {
  return value.size() == 1 ? value[0] : io::ByteReader(io::as_bytes(value)).get<std::int64_t>();
}

// Exactly, or with blurred edges, which have more shades than there would be classes unless a JPEG made them.
bool is_black_and_white(std::span<const std::uint64_t, 256> pixels, bool has_jpeg) {
  constexpr int many_shades = 64;
  const auto sum = [](auto counts) { return std::reduce(counts.begin(), counts.end()); };
  const auto shades = std::ranges::count_if(pixels.subspan(1, 254), [](auto count) { return count > 0; });
  const bool few_are_grey = 10 * sum(pixels.subspan(16, 224)) < sum(pixels);
  return pixels.back() > 0 && (shades == 0 || ((has_jpeg || shades > many_shades) && few_are_grey));
}

// What stands for a field in the names of its files.
std::string file_word(const Field& field, std::size_t place) {
  const auto is_plain = [](unsigned char each) {
    return std::isalnum(each) != 0 || each == '_' || each == '-';
  };
  const bool fits = !field.name.empty() && field.name.size() <= longest_name_in_a_file_name &&
                    std::isalpha(static_cast<unsigned char>(field.name[0])) != 0;
  return fits && std::ranges::all_of(field.name, is_plain) ? field.name : std::to_string(place);
}

}  // namespace

Collector::Collector(const WriterOptions& options, std::filesystem::path spool_folder)
    : options_(options),
      spool_folder_(std::move(spool_folder)),
      catalog_{.schema = {"written"}},
      inspector_(options.pack.threads > 0 ? options.pack.threads : io::usable_cores(),
                 [this](const Inspector::Picture& picture) { take_inspected(picture); }) {
  begin_catalog();
  for (const std::string& name : options.classes) {
    if (!class_numbers_.try_emplace(io::composed(name), class_numbers_.size()).second)
      throw UsageError(fmt::format("classes lists \"{}\" twice", name));
  }
}

void Collector::begin_catalog() {
  catalog_.tree = spool_ =
      std::make_shared<Spool>(spool_folder_, options_.pack.check && options_.pack.strict);
  (void)spool_->add_piles(tables_pile + 1);
  memory_bytes_ = 0;
  for (Seen& seen : seen_) seen.bytes = 0;
  for (SplitState& split : splits_) {
    catalog_.splits.push_back({layout::split_name(split.name)});
    split = {split.name, split.is_mixed, split.taken};
  }
}

template <class Visit>
void Collector::for_each_sample(Visit visit) {
  for (std::size_t split = 0; split < catalog_.splits.size(); ++split) {
    std::vector<layout::Sample>& samples = catalog_.splits[split].samples;
    for (std::size_t number = 0; number < samples.size(); ++number)
      visit(Where{split, number}, samples[number]);
  }
}

std::size_t Collector::split_place(const std::string& name) {
  if (const auto found = split_places_.find(name); found != split_places_.end()) return found->second;
  if (name.empty() || name[0] == '.' || name.find_first_of(std::string_view("/\0", 2)) != name.npos)
    throw UsageError(fmt::format("\"{}\" cannot be the name of a split", name));
  const std::string usual = layout::split_name(name);
  if (std::ranges::count(catalog_.splits, usual, &layout::Split::name) > 0)
    throw UsageError(
        fmt::format("\"{}\" is another name of the split {}; give it one of its own", name, usual));
  splits_.push_back({name, layout::is_shuffled_split(usual, splits_.empty())});
  catalog_.splits.push_back({usual});
  return split_places_[name] = catalog_.splits.size() - 1;
}

void Collector::add(const std::string& split, const Values& values) {
  const std::size_t place = split_place(split);
  const Where where{place, catalog_.splits[place].samples.size()};
  try {
    if (seen_.empty()) {
      choose_label(values);
      choose_first(values);
    }
    catalog_.splits[place].samples.emplace_back();
    add_values(where, values);
  } catch (const UsageError& error) {
    throw UsageError(
        fmt::format("sample {} of {}: {}", splits_[place].taken + where.number, split, error.what()));
  }
  if (count_++ == 0) first_sample_.add_string(split);
  inspector_.keep_up();
}

void Collector::take_inspected(const Inspector::Picture& picture) {
  if (!picture.cause.empty()) {
    throw UsageError(fmt::format("sample {} of {}: {} {}", picture.number, splits_[picture.split].name,
                                 catalog_.schema.fields[picture.field].name, picture.cause));
  }
  const bool stays_as_it_is = options_.pack.encode == "keep" && options_.pack.resize == 0;
  if (picture.field == 0 && stays_as_it_is)
    spool_->keep(catalog_.listing.entries[picture.entry], picture.inspection);
}

void Collector::choose_label(const Values& values) {
  const auto require = [&](const std::string& key, const char* option) {
    if (value_named(values, key) == nullptr)
      throw UsageError(fmt::format("has no \"{}\", which {} names; an empty value will do", key, option));
  };
  label_ = options_.pack.label_field;
  if (!label_.empty()) require(label_, "label_field");
  for (const auto& [key, type] : options_.kinds) {
    require(key, "kinds");
    if (type != FieldType::class_number) continue;
    if (label_.empty() && value_named(values, "label") == nullptr) label_ = key;
    if (key != (label_.empty() ? "label" : label_))
      throw UsageError(fmt::format("only the label can be a class; name {} in label_field", key));
  }
  for (const std::string_view key : label_keys) {
    if (label_.empty() && value_named(values, key) != nullptr) label_ = key;
  }
}

void Collector::choose_first(const Values& values) {
  const auto rank = [&](const Values::value_type& item) {
    if (item.first == label_ || !is_present(&item.second)) return 0;
    const Encoded* file = std::get_if<Encoded>(&item.second);
    if (file == nullptr && !std::holds_alternative<Image>(item.second)) return 0;
    const FieldType type = typed(item.first, item.second).field.type;
    if (type != FieldType::picture && type != FieldType::npy) return 0;
    return item.first == "image" ? 3 : type == FieldType::picture ? 2 : 1;
  };
  const auto first = std::ranges::max_element(values, {}, rank);
  if (first == values.end() || rank(*first) == 0)
    throw UsageError("has no picture or array, such as \"image\", besides its label");
  Field& field = catalog_.schema.fields[0] = typed(first->first, first->second).field;
  field.own = field.name == "image";
  field.mode = field.own || field.type != FieldType::picture ? Mode::rgb : Mode::grey;
  seen_.emplace_back();

  const bool only_named_pictures = std::ranges::all_of(values, [&](auto& item) { return rank(item) == 2; });
  if (!label_.empty() || only_named_pictures) return;
  std::vector<std::string> others;
  for (const auto& [key, value] : values) {
    if (key != field.name) others.push_back(key);
  }
  if (others.empty()) return;
  throw UsageError(fmt::format(
      "has no \"label\"; name its key in label_field (there are {}), or give \"label\" an empty value",
      fmt::join(others, ", ")));
}

void Collector::add_values(Where where, const Values& values) {
  if (label_.empty() && is_present(value_named(values, "label")))
    throw UsageError("has a label, and the first sample has none; give that an empty one");
  Shape picture;
  const auto add_value = [&](const std::string& name, const Value& value) {
    try {
      Given given = typed(name, value);
      const std::size_t place = place_of(given);
      const Field& field = catalog_.schema.fields[place];
      if (given.field.type != field.type) given.value = converted(given.value, given.field, field);
      if (count_ == 0) {
        // The first class to be named has the number 0, whatever its name.
        const std::string* text = std::get_if<std::string>(&value);
        first_sample_.add_string(name);
        first_sample_.add_string(text != nullptr ? *text : given.value);
      }
      check(place, given.value, picture);
      store(where, place, std::move(given.value));
    } catch (const IoError&) {
      throw;
    } catch (const Error& error) {
      throw UsageError(fmt::format("{} {}", name, error.what()));
    }
  };
  const std::string first = catalog_.schema.fields[0].name;
  if (!is_present(value_named(values, first)))
    throw UsageError(fmt::format("has no {}, which every sample needs since the first one has it", first));
  add_value(first, *value_named(values, first));
  for (const auto& [name, value] : values) {
    if (value_named(values, name) != &value) throw UsageError(fmt::format("has {} twice", name));
    if (name != first && is_present(&value)) add_value(name, value);
  }
}

// Whether an integer or a string under this key is a class.
bool Collector::is_class(const std::string& name) const {
  if (name != label_) return false;
  const auto told = options_.kinds.find(name);
  if (told != options_.kinds.end()) return told->second == FieldType::class_number;
  return std::ranges::count(std::span(label_keys).last(2), name) == 0;
}

// The value as its name and `kinds` say.
Given Collector::typed(const std::string& name, const Value& value) {
  const bool is_label = name == label_;
  if (const auto* named = std::get_if<NamedObjects>(&value)) {
    if (!is_label) throw UsageError("names its classes, which only the pack's label can; give numbers");
    Objects objects = named->objects;
    objects.labels.clear();
    for (const std::string& each : named->classes) objects.labels.push_back(class_named(each));
    return encode_given(name, objects);
  }
  if (const auto* objects = std::get_if<Objects>(&value); objects && is_label && !objects->labels.empty()) {
    if (has_names_) throw UsageError("has class numbers here, but names in the samples before");
  }
  Given given = encode_given(name, value);
  Field& field = given.field;
  const auto told = options_.kinds.find(name);
  if (is_class(name) && field.type == FieldType::text) {
    field.type = FieldType::class_number;
    if (!given.value.empty()) given.value = sample::number_value(class_named(given.value));
  } else if (told == options_.kinds.end()) {
    const bool names_mask = is_label || name == "mask" || name.ends_with("_mask");
    if (field.type == FieldType::picture && names_mask) field.type = FieldType::mask;
  } else if (told->second != field.type && !(is_class(name) && is_whole_number(field))) {
    const Field before = field;
    field.type = told->second;
    const bool is_picture = field.type == FieldType::picture || field.type == FieldType::mask;
    const bool is_number = sample::is_numeric(before.type) && sample::is_numeric(field.type);
    if (is_number || (field.type == FieldType::json && !before.beside)) {
      field = widest(before, {.type = field.type, .length = before.length});
      given.value = converted(given.value, before, field);
    } else if (!is_picture || !before.beside) {
      throw UsageError(
          fmt::format("is {}, which cannot be {}", sample::type_text(before), sample::type_text(field)));
    }
  }
  return given;
}

std::int32_t Collector::class_named(const std::string& name) {
  if (!has_names_ && own_ != 0 && seen_[own_].highest >= 0)
    throw UsageError("has a class's name here, but numbers in the samples before");
  has_names_ = true;
  const auto [found, is_new] = class_numbers_.try_emplace(io::composed(name), class_numbers_.size());
  if (is_new && !options_.classes.empty())
    throw UsageError(io::unknown_choice("class", name, options_.classes));
  return found->second;
}

void Collector::note_class(Seen& seen, std::int64_t number) const {
  if (!options_.classes.empty() && (number < -1 || number >= std::ssize(options_.classes))) {
    throw UsageError(fmt::format("has the class {}, but classes lists {}", number,
                                 io::count_text(options_.classes.size())));
  }
  seen.lowest = std::min(seen.lowest, number);
  seen.highest = std::max(seen.highest, number);
}

// Adds the field, or widens it.
std::size_t Collector::place_of(const Given& given) {
  std::vector<Field>& fields = catalog_.schema.fields;
  const std::size_t place = std::ranges::find(fields, given.field.name, &Field::name) - fields.begin();
  const FieldType type = given.field.type;
  if (place == fields.size()) {
    fields.push_back(given.field);
    seen_.emplace_back();
    if (type == FieldType::picture) fields.back().mode = Mode::grey;
    const bool is_class_number = is_class(given.field.name) && is_whole_number(given.field);
    if (given.field.name == label_ && (is_class_number || type > FieldType::picture)) own_ = place;
  }
  if (type == FieldType::objects && fields[place].type == type) {
    // Without objects, a value fits any format.
    if (sample::kind_of(given.field).count_objects(given.value) == 0) return place;
    if (!std::exchange(seen_[place].has_objects, true)) fields[place].objects = given.field.objects;
  }
  Field wide = widest(fields[place], given.field);
  if (!wide.beside) seen_[place].bytes += given.value.size();
  const bool is_large =
      given.value.size() > longest_indexed_value || seen_[place].bytes > largest_indexed_field;
  wide.beside |= is_large && wide.type <= FieldType::json && place != own_;
  if (seen_[place].bytes > UINT32_MAX) throw UsageError("takes the field past the limit of 4 GiB");
  if (wide.type != fields[place].type || wide.beside != fields[place].beside) change(place, wide);
  return place;
}

// Gives the values so far the new form.
void Collector::change(std::size_t place, const Field& field) {
  const Field before = std::exchange(catalog_.schema.fields[place], field);
  if (before.beside) spool_->flush();
  for_each_sample([&](Where where, layout::Sample& sample) {
    std::string value(sample.get(place));
    if (value.empty()) return;
    if (before.beside) {
      archive::Entry& entry = catalog_.listing.entries[*sample.file(place)];
      value = io::as_text(spool_->read(entry, entry.size));
      entry.name = {};
    }
    store(where, place, converted(value, before, field));
  });
}

// `picture` is the sample's first, which this measures when it comes.
void Collector::check(std::size_t place, std::string& value, Shape& picture) {
  Field& field = catalog_.schema.fields[place];
  Seen& seen = seen_[place];
  if (value.size() > dataset::max_companion_bytes)
    throw UsageError("is past the limit of " + io::size_text(dataset::max_companion_bytes));
  if (place == own_ && is_whole_number(field)) note_class(seen, whole_number_in(value));
  if (field.type == FieldType::objects && place == own_ && !has_names_) {
    for (const std::int64_t label : sample::decode_objects(value, field.objects, {}).labels) {
      if (label < 0 || label >= layout::max_classes) throw UsageError(fmt::format("has the class {}", label));
      note_class(seen, label);
    }
  }
  try {
    if (field.type == FieldType::picture) {
      const Shape shape = image::probe(io::as_bytes(value), false);
      if (shape.channels != 1) field.mode = Mode::rgb;
      if (place == 0) picture = shape;
    }
    if (field.type == FieldType::objects) value = drawn_on(picture, value, field);
    if (field.type != FieldType::mask) return;
    const bool is_wide = image::mask_values(io::as_bytes(value), false).dtype != DType::uint8;
    const Image mask = image::decode_mask(io::as_bytes(value), {.wide = is_wide});
    field.mask.wide |= is_wide;
    if (picture.width > 0 && !transform::fit_together(mask.shape, picture)) {
      throw DataError(fmt::format("is {} x {}, but its picture is {} x {}", mask.shape.width,
                                  mask.shape.height, picture.width, picture.height));
    }
    if (is_wide) return;
    seen.has_jpeg |= image::is_jpeg(io::as_bytes(value));
    seen.has_deep_white |= image::has_deep_white(io::as_bytes(value));
    for (const std::uint8_t number : mask.pixels) ++seen.pixels[number];
    for (int number = 0; place == own_ && number < image::no_class; ++number) {
      if (seen.pixels[number] > 0) note_class(seen, number);
    }
  } catch (const DataError&) {
    if (options_.pack.strict) throw;  // Otherwise packing finds it again, and lists it.
  }
}

std::uint32_t Collector::pile_for(Where where) {
  SplitState& split = splits_[where.split];
  if (!split.piles) split.piles = spool_->add_piles(split.is_mixed ? piles_of_a_split : 1);
  if (split.is_mixed)
    return *split.piles + io::Random{options_.pack.seed, where.split, where.number}.below(piles_of_a_split);
  const std::uint64_t bytes = spool_->bytes_in(*split.piles);
  if (bytes > std::max(least_pile_bytes, split.bytes / pile_share)) {
    split.bytes += bytes;
    split.piles = spool_->add_piles(1);
  }
  return *split.piles;
}

void Collector::store(Where where, std::size_t place, std::string value) {
  const Field& field = catalog_.schema.fields[place];
  layout::Split& split = catalog_.splits[where.split];
  layout::Sample& sample = split.samples[where.number];
  if (field.type == FieldType::class_number) {
    if (!value.empty()) sample.label = io::ByteReader(io::as_bytes(value)).get<std::int32_t>();
    return;
  }
  memory_bytes_ +=
      field.beside ? memory_of_a_file : memory_of_a_value + memory_of_a_value_byte * value.size();
  if (!field.beside) return sample.set(place, std::move(value));

  const std::uint64_t number = splits_[where.split].taken + where.number;
  const std::string name =
      fmt::format("{}/{:010}.{}{}", split.name, number, place == 0 ? "" : file_word(field, place) + '.',
                  file_ending(field, value));
  std::vector<archive::Entry>& entries = catalog_.listing.entries;
  if (place == 0) sample.entry = entries.size();
  if (place != 0) sample.set_file(place, entries.size());
  entries.push_back(spool_->add(pile_for(where), name, io::as_bytes(value)));
  if (field.type == FieldType::picture && spool_->is_checked())
    inspector_.add({where.split, number, place, *sample.file(place), std::move(value)});
}

void Collector::settle_masks(bool is_piece) {
  std::vector<std::string>& classes = catalog_.schema.classes;
  for (std::size_t place = 1; place < seen_.size(); ++place) {
    MaskFormat& format = catalog_.schema.fields[place].mask;
    const bool has_more_classes = place == own_ && classes.size() > 2;
    const std::span pixels(seen_[place].pixels);
    // A piece of black masks must not keep the others from being black and white.
    const bool is_blank = pixels[0] > 0 && std::reduce(pixels.begin(), pixels.end()) == pixels[0];
    const bool has_jpeg = seen_[place].has_jpeg;
    format.binary =
        !format.wide && !has_more_classes && (is_blank ? is_piece : is_black_and_white(pixels, has_jpeg));
    if (has_jpeg && !format.binary && !is_blank)
      throw UsageError(
          "a mask is a JPEG, which cannot keep class numbers; give the masks as PNG or as arrays");
    // 65535 is white only among black and white masks, which a piece cannot know until it is joined.
    format.wide |= seen_[place].has_deep_white && (is_piece || !format.binary);
    if (!format.binary || place != own_) continue;
    if (classes.empty()) classes = {"foreground"};
    if (classes.size() == 1) classes.insert(classes.begin(), "background");
  }
}

void Collector::settle_classes() {
  sample::Schema& schema = catalog_.schema;
  Field& field = schema.fields[own_];
  const Seen& seen = seen_[own_];
  if (is_whole_number(field) && seen.lowest >= -1 && seen.highest < layout::max_classes) {
    field.type = FieldType::class_number;
    for_each_sample([&](Where /*where*/, layout::Sample& sample) {
      if (!sample.get(own_).empty())
        sample.label = static_cast<std::int32_t>(whole_number_in(sample.get(own_)));
      sample.set(own_, "");
    });
  }
  if (field.type <= FieldType::picture) own_ = 0;
  if (own_ == 0 || !schema.classes.empty() || field.mask.wide) return;
  for (std::int64_t number = 0; !has_names_ && number <= seen.highest; ++number)
    schema.classes.push_back(std::to_string(number));
  if (!has_names_) return;

  sample::ClassNumbers numbers(class_numbers_.size());
  for (const auto& [name, number] : class_numbers_) {
    numbers[number] = static_cast<std::int32_t>(schema.classes.size());
    schema.classes.push_back(name);
  }
  std::size_t count = 0;
  for_each_sample([&](Where /*where*/, layout::Sample& sample) {
    ++count;
    sample.label = sample::renumbered(sample.label, numbers);
    if (!sample.get(own_).empty())
      sample.set(own_, sample::kind_of(field).renumbered(field, sample.get(own_), numbers));
  });
  if (count >= telling_samples && schema.classes.size() == count && field.type == FieldType::class_number)
    catalog_.warnings.emplace_back(
        "every label is a class of its own; for captions, give the label the kind text");
}

// It moves each split's files into a folder that is named after all content, so that the files of two packs
// have other names, and one can be appended to the other. The folders of pieces sort as their ids do.
void Collector::add_tables(const std::optional<dataset::Piece>& piece) {
  std::vector<archive::Entry>& entries = catalog_.listing.entries;
  const std::string schema = schema_text(catalog_.schema);
  for (const layout::Split& split : catalog_.splits) {
    archive::Entry table = spool_->add(tables_pile, fmt::format("{}/{}", split.name, rows_name), {});
    write_rows(catalog_, split, [&](io::ByteSpan row) { spool_->extend(table, row); });
    entries.push_back(std::move(table));
    entries.push_back(
        spool_->add(tables_pile, fmt::format("{}/{}", split.name, schema_name), io::as_bytes(schema)));
  }
  io::Hasher content;
  for (const archive::Entry& entry : entries) {
    content.add_string(entry.name);
    content.add_number(entry.mtime_ns);
  }
  const std::string folder =
      fmt::format("/{}{:012x}", piece ? fmt::format("{:06}-{:05}-", piece->task, piece->number) : "",
                  content.value() >> 16);
  for (archive::Entry& entry : entries) {
    if (!entry.name.empty()) entry.name = std::string(entry.name).insert(entry.name.find('/'), folder);
  }
  if (!piece || (piece->task == 0 && piece->number == 0))
    entries.push_back(spool_->add(tables_pile, sign_name, io::as_bytes(sign_text)));
}

// It drops those without a name, which `change` has replaced.
void Collector::sort_entries() {
  std::vector<archive::Entry> entries = std::exchange(catalog_.listing.entries, {});
  std::vector<std::uint32_t> order(entries.size());
  std::iota(order.begin(), order.end(), 0);
  // They are nearly in order, which merging profits from.
  std::ranges::stable_sort(order, {}, [&](std::uint32_t entry) { return entries[entry].name.view(); });
  catalog_.listing.entries.reserve(entries.size());
  std::vector<std::uint32_t> places(entries.size());
  for (const std::uint32_t entry : order) {
    places[entry] = catalog_.listing.entries.size();
    if (entries[entry].name.empty()) {
      spool_->release(entries[entry]);
      continue;
    }
    catalog_.listing.entries.push_back(std::move(entries[entry]));
  }
  for_each_sample([&](Where /*where*/, layout::Sample& sample) {
    sample.entry = places[sample.entry];
    for (const auto [field, entry] : layout::companions_of(sample, catalog_.schema))
      sample.set_file(field, places[entry]);
  });
}

Collected Collector::take(const std::optional<dataset::Piece>& piece) {
  if (seen_.empty()) throw UsageError("there is no sample to write");
  inspector_.finish();
  sample::Schema& schema = catalog_.schema;
  const sample::Schema unsettled = schema;
  const std::size_t own = own_;
  schema.classes = options_.classes;
  settle_masks(piece.has_value());
  settle_classes();
  for (std::size_t place = 1; place < schema.fields.size(); ++place) {
    Field& field = schema.fields[place];
    if (field.name == label_) schema.label = place;
    field.own = place == own_;
    if (field.own)
      field.name = field.type == FieldType::class_number ? "label" : sample::type_name(field.type);
  }
  std::uint64_t count = 0;
  for (std::size_t split = 0; split < splits_.size(); ++split) {
    count += catalog_.splits[split].samples.size();
    splits_[split].taken += catalog_.splits[split].samples.size();
  }
  catalog_.description = io::count_text(count, "sample") + " to write";
  layout::complete(catalog_);
  add_tables(piece);
  spool_->flush();
  sort_entries();
  Collected collected{std::exchange(catalog_, {.schema = unsettled}), spool_};
  own_ = own;
  begin_catalog();
  return collected;
}

}  // namespace lumi_pack::packing
