#include "dataset/stored/in_place.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>

#include "dataset/format/field_columns.hpp"
#include "dataset/format/saved_catalog.hpp"
#include "dataset/stored/source_files.hpp"
#include "image/codecs/decode.hpp"
#include "io/bytes/checksum.hpp"
#include "io/local/output_file.hpp"
#include "io/local/paths.hpp"
#include "io/messages/log.hpp"
#include "io/messages/naming.hpp"
#include "io/messages/text.hpp"
#include "io/storage/storage.hpp"
#include "io/threads/parallel.hpp"
#include "layout/question.hpp"
#include "layout/training_split.hpp"

namespace lumi_pack::dataset {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view index_ending = ".lumi-index";
constexpr std::uint64_t max_index_bytes = std::uint64_t{16} << 30;

// What tells a changed archive from the one that was indexed.
std::vector<std::uint64_t> stamp_of(const io::Location& archive) {
  const auto file = archive.open();
  return {file->size(), file->version()};
}

// Each sample counts as a shard of its own, which the tree reads whole: the picture, then its companions.
class InPlaceReader final : public ShardReader {
 public:
  InPlaceReader(io::Location archive, std::shared_ptr<const archive::Tree> tree)
      : archive_(std::move(archive)), file_(archive_.open()), tree_(std::move(tree)) {}

  void begin_sample() { first_files_.push_back(sizes_.size()); }
  void add(const archive::Entry& entry) {
    sizes_.push_back(entry.size);
    names_.add(entry.name.view());
    addresses_.add(entry.address.view());
    mtime_ns_ = entry.mtime_ns;
  }

  void read(std::uint32_t sample, std::uint64_t /*offset*/, std::span<std::uint8_t> out) const override {
    try {
      copy(sample, out);
    } catch (const DataError&) {
      // The SquashFS and HDF5 libraries read by themselves, and take an outage for damage. This waits it out.
      (void)file_->head(1);
      copy(sample, out);
    }
  }
  [[nodiscard]] std::string location(std::uint32_t /*sample*/) const override { return archive_.path(); }
  [[nodiscard]] io::RequestLimits request_limits() const override { return archive_.request_limits(); }
  void diagnose(std::uint32_t /*sample*/) const override {}

 private:
  void copy(std::uint32_t sample, std::span<std::uint8_t> out) const {
    auto next = out.begin();
    for (std::uint32_t file = first_files_[sample]; next != out.end(); ++file) {
      const archive::Entry entry{std::string(names_.text(file)), sizes_[file], mtime_ns_,
                                 std::string(addresses_.text(file))};
      tree_->stream(entry, [&](io::ByteSpan piece) { next = std::ranges::copy(piece, next).out; });
    }
  }

  io::Location archive_;
  std::shared_ptr<const io::File> file_;
  std::shared_ptr<const archive::Tree> tree_;
  std::vector<std::uint32_t> first_files_;
  std::vector<std::uint32_t> sizes_;
  Strings names_;
  Strings addresses_;
  std::int64_t mtime_ns_ = 0;
};

layout::Catalog read_foreign_catalog(const fs::path& archive, layout::LayoutOptions options, bool strict) {
  options.command = {"index", fs::absolute(archive)};
  layout::Catalog catalog = layout::read_catalog(archive, options);
  // A pack that lost its footer is still an archive, but read as one its ids and labels could differ.
  if (catalog.listing.is_shard)
    throw DataError(archive.string() +
                    ": is a pack that was cut short or rewritten; pack it again as a source");
  if (!strict) return catalog;
  std::vector<Problem> problems = catalog.listing.problems;
  std::ranges::copy(catalog.problems, std::back_inserter(problems));
  layout::refuse_problems(archive, problems,
                          "Dataset(strict=False) or `lumi-pack index --no-strict` reads the rest.");
  return catalog;
}

struct ArchiveIndex {
  layout::Catalog catalog;
  std::vector<std::int32_t> shapes;  // Height, width and channels of each entry. Empty without a saved index.
  std::string flags;
};

fs::path index_beside(const fs::path& archive) { return archive.string() + std::string(index_ending); }

fs::path index_in_cache(const fs::path& archive) {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const fs::path folder = cache && *cache ? fs::path(cache) : fs::path(home ? home : "/") / ".cache";
  const std::uint64_t key = io::checksum(io::as_bytes(fs::weakly_canonical(archive).string()));
  return folder / "lumi-pack" / fmt::format("{:016x}{}", key, index_ending);
}

// Nullopt if the archive has changed and listing it again gives what a new index would.
std::optional<ArchiveIndex> read_index(const fs::path& path, const fs::path& archive) {
  const io::Bytes bytes = io::read_file(path, max_index_bytes);
  ColumnReader in(unseal(bytes));
  std::vector<std::uint64_t> stamp;
  std::string flags;
  in(stamp);
  in(flags);
  if (stamp != stamp_of(archive)) {
    if (flags.empty()) return std::nullopt;
    throw DataError("is stale, since the archive has changed, and was made with" + flags);
  }
  ArchiveIndex index{read_saved_catalog(in), {}, flags};
  in(index.shapes);
  if (index.shapes.size() != 3 * index.catalog.listing.entries.size()) throw DataError("is cut short");
  return index;
}

ArchiveIndex find_index(const fs::path& archive, const DatasetOptions& given) {
  const archive::TreeOptions options{.threads = io::usable_cores(), .name_encoding = given.name_encoding};
  const std::string& layout = given.layout;
  const layout::LayoutOptions reading{layout,          {},     {}, {}, given.match, given.splits,
                                      given.separator, options};
  if (is_described(given)) return {read_foreign_catalog(archive, reading, given.strict)};
  for (const fs::path& path : {index_beside(archive), index_in_cache(archive)}) {
    if (!io::present(path)) continue;
    std::optional<ArchiveIndex> index;
    try {
      index = read_index(path, archive);
    } catch (const DataError& error) {
      // It may have held a choice of layout or classes, without which the labels would differ.
      throw DataError(
          fmt::format("{}: {}; renew it with `lumi-pack index`, or delete it", path.string(), error.what()));
    }
    if (index) {
      // Class folders can be read in more ways than the plain one that the flag means.
      const bool chosen = layout != "folders" || index->flags.starts_with(" --layout");
      if (layout != "auto" && (layout != index->catalog.schema.layout || !chosen)) break;
      index->catalog.tree = layout::reopen_tree(archive, options);
      return std::move(*index);
    }
    io::warn(path.string() + ": is stale, since the archive has changed; `lumi-pack index` renews it");
  }
  return {read_foreign_catalog(archive, reading, given.strict)};
}

void report(const layout::Catalog& catalog, const fs::path& archive) {
  for (const std::string& warning : catalog.warnings)
    io::warn(fmt::format("{}: {}", archive.string(), warning));
  for (const auto* problems : {&catalog.listing.problems, &catalog.problems}) {
    if (problems->empty()) continue;
    io::warn(fmt::format("{}: {} left out, such as {}: {}", archive.string(),
                         io::count_text(problems->size(), "file"), problems->front().file,
                         problems->front().cause));
  }
}

}  // namespace

bool is_described(const DatasetOptions& options) {
  return !options.match.empty() || !options.splits.empty() || !options.separator.empty() ||
         !options.name_encoding.empty();
}

std::shared_ptr<Split> open_in_place(const fs::path& archive, const DatasetOptions& options) {
  const fs::path path = fs::absolute(archive);
  const auto [catalog, shapes, flags] = find_index(path, options);
  report(catalog, archive);
  std::vector<std::string> names;
  std::ranges::transform(catalog.splits, std::back_inserter(names), &layout::Split::name);
  const layout::Split& found = catalog.splits[choose_split(archive, names, options.split)];

  auto split = std::make_shared<Split>();
  auto reader = std::make_shared<InPlaceReader>(path, catalog.tree);
  FileTable samples;
  io::Hasher identity;
  for (const layout::Sample& sample : found.samples) {
    const archive::Entry& entry = catalog.listing.entries[sample.entry];
    if (entry.size > image::max_file_bytes) {
      throw DataError(fmt::format("{}: {} is larger than the limit of {} for a picture", archive.string(),
                                  entry.name, io::size_text(image::max_file_bytes)));
    }
    Record record{
        .shard = static_cast<std::uint32_t>(samples.size()), .size = entry.size, .label = sample.label};
    if (found.raw_shape) {
      record.encoding = image::Encoding::raw;
      record.shape = *found.raw_shape;
    } else if (!shapes.empty()) {
      const std::int32_t* shape = &shapes[std::size_t{3} * sample.entry];
      record.shape = {shape[0], shape[1], shape[2]};
    }
    reader->begin_sample();
    reader->add(entry);
    std::map<std::uint32_t, Beside> places;
    for (const layout::Companion& companion : layout::companions_of(sample, catalog.schema)) {
      const archive::Entry& file = catalog.listing.entries[companion.entry];
      if (file.size > max_companion_bytes - record.tail_bytes) {
        throw DataError(fmt::format("{}: {} is past the limit of {} for the files beside a picture",
                                    archive.string(), file.name, io::size_text(max_companion_bytes)));
      }
      places[companion.entry] = {static_cast<std::uint32_t>(record.run_bytes()),
                                 static_cast<std::uint32_t>(file.size)};
      record.tail_bytes += file.size;
      reader->add(file);
    }
    samples.add(entry.name, record);
    set_values(samples, sample, catalog.schema, [&](std::uint32_t file) { return places[file]; });
    hash_values(samples, record.shard, catalog.schema, identity);
    identity.add_string(entry.name);
    identity.add_number(entry.size);
    identity.add_number(sample.label);
  }
  split->shard_count = samples.size();
  split->samples = index_of(std::move(samples));
  split->name = found.name;
  split->schema = catalog.schema;
  split->identity = identity.value();
  split->store = std::move(reader);
  split->in_place = true;
  split->shuffles = layout::is_shuffled_split(found.name, names.size() == 1);
  split->files = std::make_shared<SourceFiles>(path, [path, options] {
    layout::Catalog listed = find_index(path, options).catalog;
    return layout::Catalog{std::move(listed.tree), std::move(listed.listing)};
  });
  return split;
}

fs::path save_archive_index(const fs::path& archive, const layout::LayoutOptions& options, bool strict,
                            const std::function<void(std::size_t, std::size_t)>& tick) {
  ColumnWriter out;
  out(stamp_of(archive));
  out(options.flags());
  const layout::Catalog catalog = read_foreign_catalog(archive, options, strict);
  io::notice("found " + catalog.description);
  report(catalog, archive);
  write_catalog(catalog, out);

  const std::vector<archive::Entry>& entries = catalog.listing.entries;
  const bool has_pictures = catalog.schema.fields[0].type == FieldType::picture;
  std::vector<bool> is_picture(entries.size());
  for (const layout::Split& split : catalog.splits) {
    for (const layout::Sample& sample : split.samples)
      is_picture[sample.entry] = has_pictures && !split.raw_shape;
  }
  std::vector<std::int32_t> shapes(3 * entries.size());
  std::atomic<std::size_t> done = 0;
  const auto measure = [&](std::size_t i) {
    ++done;
    if (!is_picture[i]) return;
    try {
      const Shape shape =
          image::probe(catalog.tree->read(entries[i], image::max_file_bytes), catalog.schema.upright);
      std::ranges::copy(std::array{shape.height, shape.width, shape.channels}, shapes.begin() + 3 * i);
    } catch (const DataError& error) {
      // It keeps its id, so that ids are the same with and without an index.
      io::warn(fmt::format("{}: {}", entries[i].name, io::cause_of(error, entries[i].name)));
    }
  };
  io::parallel_for(entries.size(), options.tree.threads, measure, [&] { tick(done, entries.size()); });
  out(shapes);

  const bool writable = ::access(fs::absolute(archive).parent_path().c_str(), W_OK) == 0;
  fs::path path = writable ? index_beside(archive) : index_in_cache(archive);
  if (!writable) io::make_folder(path.parent_path());
  io::Audience audience;
  audience.narrow(archive);
  io::publish_file(path, seal(out.take()), audience.file_mode(path.parent_path()));
  return path;
}

}  // namespace lumi_pack::dataset
