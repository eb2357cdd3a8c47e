#include "lumi_pack/dataset.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "dataset/format/field_columns.hpp"
#include "dataset/join/parts.hpp"
#include "dataset/maker.hpp"
#include "dataset/split.hpp"
#include "dataset/stored/cached_shards.hpp"
#include "dataset/stored/in_place.hpp"
#include "dataset/stored/pack_tree.hpp"
#include "dataset/stored/source_files.hpp"
#include "dataset/stored/stored_pack.hpp"
#include "image/codecs/decode.hpp"
#include "image/picture.hpp"
#include "io/bytes/random.hpp"
#include "io/messages/text.hpp"
#include "io/remote/locate.hpp"
#include "io/storage/retry_settings.hpp"
#include "layout/training_split.hpp"
#include "sample/kinds/objects.hpp"

namespace lumi_pack {
namespace {

std::shared_ptr<dataset::Split> open_packed(const io::Location& location, const DatasetOptions& options) {
  // Opening a pack takes few requests, so it can afford to be interruptible in each. Remote ones always are.
  const bool never_hangs = io::retry_settings().tick != nullptr && !io::is_remote(location);
  const io::RetryScope scope({io::retry_settings().budget, io::retry_settings().tick, never_hangs});
  const std::filesystem::path& path = location.path();
  const auto pack = std::make_shared<dataset::StoredPack>(location);
  const dataset::Manifest& manifest = pack->manifest();
  if (options.layout != "auto" && options.layout != manifest.header.schema.layout) {
    throw UsageError(fmt::format("{}: was packed with the layout {}; only an archive takes another",
                                 path.string(), manifest.header.schema.layout));
  }
  if (dataset::is_described(options))
    throw UsageError(path.string() +
                     ": is a pack, whose samples are settled; only an archive takes a description");
  dataset::SplitIndex index =
      manifest.indexes.splits.at(dataset::choose_split(path, manifest.header.splits, options.split));
  if (options.identity) dataset::go_back(index, *options.identity);
  auto split = std::make_shared<dataset::Split>();
  split->name = index.info.name;
  split->schema = manifest.header.schema;
  split->identity = index.identity;
  split->samples = pack->open_tables(index.parts());
  split->shard_count = manifest.shards.size();
  split->store = options.cache_dir.empty()
                     ? pack
                     : dataset::cached_shards(pack, *split->samples, options.cache_dir, options.cache_bytes);
  split->stored_shuffled = manifest.header.is_stored_shuffled(split->name);
  split->shuffles =
      split->stored_shuffled || layout::is_shuffled_split(split->name, manifest.header.splits.size() == 1);
  for (const dataset::EarlierIndex& earlier : index.earlier)
    split->parts.push_back({earlier.samples, earlier.identity, false, split->stored_shuffled});
  if (!index.earlier.empty())
    split->parts.push_back({split->size(), index.identity, false, split->stored_shuffled});
  split->checked = manifest.header.options.check;
  split->shrunk_to = manifest.header.options.resize;
  if (manifest.header.version < dataset::first_version_with_pixel_formats) split->settle_pixel_formats();
  split->files = std::make_shared<dataset::SourceFiles>(path, [pack] {
    const auto tree = std::make_shared<dataset::PackTree>(pack);
    return layout::Catalog{tree, tree->list()};
  });
  return split;
}

// Near infrared is often stored as if it were alpha, which a photo leaves out.
void allow_fourth_band(Field& field, dataset::Split& split) {
  if (field.pixels.bands > 0 || split.size() == 0) return;
  split.choose({field}, std::vector<Field>());  // For this look only.
  const dataset::Row row = split.row_of(0);
  const io::Bytes run = split.read_run(row);
  if (image::Picture(split.source(row, run)).band_count() == 4) field.pixels = {DType::uint8, 4};
}

void choose_bands(Field& field, const std::vector<int>& bands, std::optional<Mode> mode,
                  dataset::Split& split) {
  if (field.type != FieldType::picture)
    throw UsageError(fmt::format("bands are for pictures, and {} is none", field.name));
  if (std::ranges::count(bands, 3) > 0) allow_fourth_band(field, split);
  const int count = field.pixels.bands > 0 ? field.pixels.bands : image::channels_of(field.mode, {});
  for (const int band : bands) {
    if (band >= 0 && band < count) continue;
    throw UsageError(fmt::format("there is no band {}: {} has {}, counted from 0", band, field.name,
                                 io::count_text(count, "band")));
  }
  if (bands.size() > image::max_bands) throw UsageError("bands names more than 1,024");
  if (mode.value_or(Mode::stored) != Mode::stored && bands.size() != 1 && bands.size() != 3)
    throw UsageError("with a mode, bands names one band, or those that are red, green and blue");
  field.pixels.chosen = bands;
  field.mode = Mode::stored;
}

void choose_form_of_objects(dataset::Split& split, const DatasetOptions& options) {
  bool has_outlines = false;
  for (Field& field : split.schema.fields) {
    if (field.type != FieldType::objects) continue;
    field.objects.masks = field.objects.polygons && options.masks.value_or(field.objects.run_lengths);
    field.objects.crowds = options.crowds;
    has_outlines |= field.objects.polygons;
  }
  if (options.masks.value_or(false) && !has_outlines)
    throw UsageError(
        fmt::format("masks needs objects with outlines or run lengths, and {} has none", split.name));
}

void choose_fields(dataset::Split& split, const DatasetOptions& options) {
  const sample::Schema& schema = split.schema;
  const Field& first = schema.fields[0];
  std::vector<Field> images;
  // A table's column of file names is often called "image" too.
  for (const std::string& name : options.image_field.value_or(std::vector{first.name})) {
    images.push_back(name == first.name ? first : schema.fields[schema.place(name)]);
  }
  if (options.bands.size() > 1 && options.bands.size() != images.size())
    throw UsageError("bands needs one list for all image fields, or one for each");
  for (std::size_t i = 0; i < images.size(); ++i) {
    if (!options.bands.empty() && !options.bands[i % options.bands.size()].empty())
      choose_bands(images[i], options.bands[i % options.bands.size()], options.mode, split);
    if (options.mode && options.mode != Mode::stored) images[i].mode = *options.mode;
  }
  std::optional<std::vector<Field>> labels;
  if (options.label_field) labels.emplace();
  for (const std::string& name : options.label_field.value_or(std::vector<std::string>()))
    labels->push_back(schema.fields[schema.place(name)]);
  split.choose(std::move(images), labels);
}

std::shared_ptr<const dataset::Split> open_split(const std::filesystem::path& path,
                                                 const DatasetOptions& options) {
  if (options.cache_bytes && options.cache_dir.empty()) throw UsageError("cache_bytes needs a cache_dir");
  if (!options.cache_dir.empty()) io::require_local(options.cache_dir, "cache_dir");
  const io::Location location = io::locate(path);
  const bool is_archive =
      !io::is_remote(location) && location.present() && !location.is_folder() && !dataset::is_pack(location);
  if (is_archive && !options.cache_dir.empty())
    throw UsageError(path.string() + ": is an archive, and cache_dir needs a pack");
  const auto split = is_archive ? dataset::open_in_place(path, options) : open_packed(location, options);
  if (is_archive) split->settle_pixel_formats();
  choose_form_of_objects(*split, options);
  choose_fields(*split, options);
  return split;
}

// A column is read so many rows at a time.
constexpr std::size_t rows_at_once = 1 << 16;

// Calls `use` with each of `ids`' places and what the index knows of it.
template <class Use>
void for_each_spot(const dataset::Split& split, std::span<const std::size_t> ids, const Use& use) {
  for (const std::size_t id : ids) split.require(id);
  for (std::size_t first = 0; first < ids.size(); first += rows_at_once) {
    const auto some = ids.subspan(first, std::min(rows_at_once, ids.size() - first));
    std::size_t place = first;
    for (const dataset::Spot& spot : split.samples->spots(some, split.threads())) use(place++, spot);
  }
}

// The same with their rows, in stored order, so that each page is read once.
template <class Use>
void for_each_row(const dataset::Split& split, std::span<const std::size_t> ids,
                  const dataset::Columns& columns, const Use& use) {
  std::vector<std::pair<std::uint64_t, std::size_t>> wanted(ids.size());
  for_each_spot(split, ids, [&](std::size_t place, const dataset::Spot& spot) {
    wanted[place] = {spot.position, place};
  });
  std::ranges::sort(wanted);
  for (std::size_t first = 0; first < ids.size(); first += rows_at_once) {
    std::vector<std::uint64_t> positions(std::min(rows_at_once, ids.size() - first));
    for (std::size_t i = 0; i < positions.size(); ++i) positions[i] = wanted[first + i].first;
    std::size_t next = first;
    for (const dataset::Row& row : split.samples->rows_at(positions, columns, split.threads()))
      use(wanted[next++].second, row);
  }
}

// After damage it reads once more, since a cache has then forgotten the bytes that it had.
template <class Work>
auto with_run_of(const dataset::Split& split, const dataset::Row& row, const Work& work) {
  try {
    return work(row, split.read_run(row));
  } catch (const DataError&) {
    return work(row, split.read_run(row));
  }
}

}  // namespace

template <class Work>
auto Dataset::with_retries(Work work) const {
  return io::with_retries({std::make_shared<io::RetryBudget>(retry_seconds_), while_waiting_}, work);
}

template <class Work>
auto Dataset::with_run(std::size_t id, Work work) const {
  return with_retries([&] { return with_run_of(*split_, split_->row_of(id), work); });
}

Dataset::Dataset(const std::filesystem::path& path, const DatasetOptions& options)
    : retry_seconds_(options.retry_seconds),
      while_waiting_(options.while_waiting),
      split_(with_retries([&] { return open_split(path, options); })),
      label_offset_(options.label_offset) {}

std::size_t Dataset::size() const { return split_->size(); }

const std::string& Dataset::split() const { return split_->name; }

std::uint64_t Dataset::identity() const { return split_->identity; }

const Schema& Dataset::schema() const { return split_->chosen.summary; }

Mode Dataset::mode() const {
  return split_->chosen.pictures.empty() ? Mode::rgb : split_->chosen.pictures[0].mode;
}

std::string Dataset::name(std::size_t id) const {
  return with_retries([&] { return split_->row_of(id).name(); });
}

std::int64_t Dataset::label(std::size_t id) const {
  split_->require(id);
  const std::int64_t label = with_retries([&] { return split_->samples->spots({&id, 1})[0].label; });
  return label < 0 ? label : label + label_offset_;
}

Shape Dataset::shape(std::size_t id) const {
  const Shape stored = with_retries([&] { return split_->shape(split_->row_of(id)); });
  return {stored.height, stored.width, image::channels_of(mode(), split_->chosen.pictures[0].pixels)};
}

Objects Dataset::objects(std::size_t id) const {
  const sample::Reading reading{.picture = shape(id), .label_offset = label_offset_, .is_final = true};
  return with_retries([&] { return split_->objects(split_->row_of(id), reading); });
}

std::vector<std::vector<float>> Dataset::label_rows(std::size_t id) const {
  split_->require(id);
  const Field& field = split_->schema.own();
  if (field.type != FieldType::objects) return {};
  const dataset::Row row = with_retries([&] { return split_->row_of(id, split_->columns_for(field)); });
  return sample::label_rows(dataset::stored_value(*row.table, row.at, field), field.objects,
                            [&] { return shape(id); });
}

std::vector<std::uint8_t> Dataset::read(std::size_t id) const {
  return with_run(id, [&](const dataset::Row& row, io::Bytes run) {
    const io::ByteSpan content = split_->content(row, run);
    run.erase(run.begin(), run.begin() + (content.data() - run.data()));
    run.resize(content.size());
    return run;
  });
}

std::vector<std::uint8_t> Dataset::read_file(const std::string& name) const {
  return with_retries([&] { return split_->files->read(name); });
}

Image Dataset::mask(std::size_t id) const {
  const Field* field = split_->chosen.label_of(FieldType::mask);
  if (field == nullptr) throw UsageError(fmt::format("the labels of {} are no masks", split()));
  return std::move(column(*field, {&id, 1}).images[0]);
}

std::vector<Field> Dataset::image_fields() const { return split_->chosen.images; }

std::vector<Field> Dataset::label_fields() const {
  return split_->chosen.own_label ? std::vector<Field>() : split_->chosen.labels;
}

Column Dataset::column(const std::string& field) const {
  std::vector<std::size_t> ids(size());
  std::iota(ids.begin(), ids.end(), 0);
  return column(field, ids);
}

Column Dataset::column(const std::string& field, std::span<const std::size_t> ids) const {
  return column(split_->schema.fields[split_->schema.place(field)], ids);
}

Column Dataset::column(const Field& field, std::span<const std::size_t> ids) const {
  Column column = sample::make_column(field, ids.size());
  const bool needs_shape = sample::kind_of(field).moves();
  const sample::Reading plain{.label_offset = label_offset_, .is_final = true};
  const auto read_class = [&](std::size_t place, const dataset::Spot& spot) {
    const std::string value = spot.label < 0 ? "" : sample::number_value(spot.label);
    sample::kind_of(field).read(column, place, {io::as_bytes(value)}, plain);
  };
  const auto read_value = [&](std::size_t place, const dataset::Row& row) {
    const auto read = [&](const dataset::Row& /*row*/, io::ByteSpan run) {
      sample::Reading reading = plain;
      if (needs_shape) reading.picture = split_->labelled_shape(row, run);
      split_->read(column, place, row, run, reading);
    };
    field.beside ? with_run_of(*split_, row, read) : read(row, {});
  };
  with_retries([&] {
    if (field.type == FieldType::class_number) return for_each_spot(*split_, ids, read_class);
    for_each_row(*split_, ids, split_->columns_for(field), read_value);
  });
  return column;
}

Image Dataset::image(std::size_t id) const {
  return with_run(id, [&](const dataset::Row& row, const io::Bytes& run) {
    const image::Source source = split_->source(row, run);
    return split_->naming(row,
                          [&] { return image::decode(source, mode(), split_->chosen.pictures[0].pixels); });
  });
}

Sample Dataset::sample(std::size_t id, const Transform& transform, std::uint64_t seed) const {
  const dataset::Maker maker(split_, label_offset_, {transform}, {.channels_last = true});
  return with_run(
      id, [&](const dataset::Row& row, const io::Bytes& run) { return maker.sample(row, run, seed); });
}

std::vector<std::vector<std::size_t>> random_split(std::span<const std::size_t> lengths, std::uint64_t seed) {
  std::vector<std::size_t> numbers(std::accumulate(lengths.begin(), lengths.end(), std::size_t{0}));
  std::iota(numbers.begin(), numbers.end(), 0);
  io::Random{seed, numbers.size()}.shuffle(numbers);
  std::vector<std::vector<std::size_t>> parts;
  parts.reserve(lengths.size());
  auto next = numbers.begin();
  for (const std::size_t length : lengths) {
    parts.emplace_back(next, next + length);
    next += length;
  }
  return parts;
}

}  // namespace lumi_pack
