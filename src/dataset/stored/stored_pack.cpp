#include "dataset/stored/stored_pack.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "dataset/format/make_indexes.hpp"
#include "dataset/format/migration.hpp"
#include "dataset/format/shard_file.hpp"
#include "dataset/index/paged_index.hpp"
#include "dataset/join/parts.hpp"
#include "io/messages/naming.hpp"
#include "io/remote/locate.hpp"

namespace lumi_pack::dataset {
namespace {

namespace fs = std::filesystem;

// An index up to this size is read at once, since a request for each page would take longer.
constexpr std::uint64_t small_index_bytes = 1 << 20;

// While a committed pack is moved up, each of its files is in one of two places.
std::shared_ptr<const io::File> open_in(const io::Location& folder, std::string_view name, bool being_moved) {
  if (being_moved) {
    try {
      return (folder / ready_folder / name).open();
    } catch (const IoError&) {
      if ((folder / ready_folder / name).present()) throw;
    }
  }
  return (folder / name).open();
}

bool is_being_moved(const io::Location& folder) {
  return !io::is_remote(folder) && (folder / ready_folder / manifest_name).present();
}

[[noreturn]] void explain_missing_manifest(const io::Location& folder) {
  const std::vector<std::string> names = folder.names();
  const char* advice = "is not a pack, since it has no manifest.json; make one with `lumi-pack pack`";
  if (std::ranges::any_of(names, [](const std::string& name) { return name.starts_with(".lumi-pack-"); })) {
    advice = "is not completely packed; wait for `lumi-pack pack`, or run it again to finish";
  } else if (!shard_names_in(folder).empty()) {
    advice = "has shards but no manifest.json; `lumi-pack index` rebuilds it";
  }
  throw DataError(fmt::format("{}: {}", folder.path().string(), advice));
}

Manifest parse_manifest_in(const io::File& file) {
  const io::Bytes json = file.head(max_manifest_bytes);
  return io::naming(file.name(), [&] { return parse_manifest(io::as_text(json)); });
}

// Each question to a server takes time, so none is asked before it is needed.
Manifest read_from_remote(const io::Location& folder) try {
  return parse_manifest_in(*(folder / manifest_name).open());
} catch (const IoError&) {
  if ((folder / manifest_name).present()) throw;
  throw DataError(
      fmt::format("{}: {}", folder.path().string(),
                  shard_names_in(folder).empty()
                      ? "there is no pack at this address; give the folder that holds manifest.json"
                      : "has shards but no manifest.json; wait for the copy, or run it again to finish"));
}

Manifest read_from_folder(const io::Location& folder) {
  if (io::is_remote(folder)) return read_from_remote(folder);
  const bool being_moved = is_being_moved(folder);
  if (!being_moved && !(folder / manifest_name).present()) explain_missing_manifest(folder);
  return parse_manifest_in(*open_in(folder, manifest_name, being_moved));
}

Manifest read_from_file(const io::Location& location) {
  const auto file = location.open();
  if (!has_footer(*file))
    throw DataError(fmt::format(
        "{}: is an ordinary file or a pack that was cut short; `lumi-pack pack` takes an archive as SOURCE",
        file->name()));
  Footer footer;
  Description description;
  try {
    footer = read_footer(*file);
    description = read_description(*file, footer);
  } catch (const DataError& error) {
    throw DataError(fmt::format("{}; unzip, h5py or unsquashfs may still read its files", error.what()));
  }
  if (!description.indexes) {
    throw UsageError(fmt::format("{}: is one shard of a pack; give the folder that holds it", file->name()));
  }
  return {std::move(description.header),
          {{location.path().filename(), file->size(), footer.digest}},
          std::move(*description.indexes)};
}

std::size_t descriptor_share() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<rlim_t>(limit.rlim_cur / 8, 4, 256);
}

}  // namespace

bool is_pack(const io::Location& location) {
  if (!location.is_folder()) return has_footer(*location.open());
  if (is_being_moved(location)) return true;
  const io::Location manifest = location / manifest_name;
  return manifest.present() &&
         io::as_text(manifest.open()->head(64)).find("\"lumi_pack_format\"") != std::string_view::npos;
}

bool has_foreign_manifest(const io::Location& folder) {
  const io::Location manifest = folder / manifest_name;
  return manifest.present() && is_other_json(io::as_text(io::read_file(manifest, max_manifest_bytes)));
}

std::string shard_name(std::string_view split, std::size_t number, const archive::Format& format) {
  return fmt::format("{}-{:05}{}", split, number, format.extension);
}

std::vector<std::string> shard_names_in(const io::Location& folder) {
  std::vector<std::string> names = folder.names();
  std::erase_if(names, [](const std::string& name) {
    const std::string stem = fs::path(name).stem();
    const std::size_t dash = stem.find_last_not_of("0123456789");
    return !archive::format_of(name) || name[0] == '.' || dash == stem.npos || stem[dash] != '-' ||
           stem.size() - dash <= 5;
  });
  return names;
}

Manifest read_manifest_file(const io::Location& location) { return parse_manifest_in(*location.open()); }

Manifest read_manifest(const io::Location& location) {
  return location.is_folder() ? read_from_folder(location) : read_from_file(location);
}

// The path is made absolute because shards are opened later, perhaps from another working directory.
StoredPack::StoredPack(const io::Location& root, Manifest manifest)
    : root_(root.absolute()),
      manifest_(std::move(manifest)),
      one_file_(!root.is_folder()),
      being_moved_(is_being_moved(root)),
      max_open_(io::is_remote(root) ? SIZE_MAX : descriptor_share()) {}

std::shared_ptr<const io::File> StoredPack::open(const std::string& name) const {
  if (one_file_) return root_.open();
  return being_moved_ ? open_in(root_, name, true) : root_.open_known(name);
}

void StoredPack::read_of_table(const Part& part, const std::function<void(const io::File&)>& read) const try {
  read(*kept_open(part.name));
} catch (const Error& error) {
  require_not_replaced();
  if (one_file_) throw;
  throw DataError(fmt::format("{}; `lumi-pack index` rebuilds it", error.what()));
}

FileTable StoredPack::read_unpaged(const Part& part) const {
  FileTable table;
  read_of_table(part, [&](const io::File& file) {
    const io::Bytes bytes = read_part(file, part);
    table = io::naming(file.name(), [&] { return migrate_index(bytes, manifest_.shards.size()); });
  });
  return table;
}

std::shared_ptr<const Index> StoredPack::open_section(const Part& part, bool at_once,
                                                      std::shared_ptr<PageCache> cache) const {
  if (!part.pages) return index_of(read_unpaged(part));
  const auto whole = std::make_shared<io::Bytes>();
  if (at_once) read_of_table(part, [&](const io::File& file) { *whole = read_part(file, part); });
  const auto read = [this, part, whole](std::uint64_t offset, std::uint64_t bytes, const io::Sink& use) {
    read_of_table(part, [&](const io::File& file) {
      if (offset + bytes > part.bytes) throw DataError(file.name() + ": has a field that is out of range");
      const io::Bytes fetched = whole->empty() ? file.read(part.offset + offset, bytes) : io::Bytes();
      io::naming(file.name(),
                 [&] { use(whole->empty() ? fetched : io::ByteSpan(*whole).subspan(offset, bytes)); });
    });
  };
  return paged_index(part, manifest_.shards.size(), read, std::move(cache));
}

std::shared_ptr<const Index> StoredPack::open_tables(std::span<const Part> parts) const {
  std::uint64_t bytes = 0;
  for (const Part& part : parts) bytes += part.bytes;
  const auto cache = std::make_shared<PageCache>(bytes);
  std::vector<std::shared_ptr<const Index>> sections;
  for (const Part& part : parts) sections.push_back(open_section(part, bytes <= small_index_bytes, cache));
  return chained(std::move(sections));
}

FileTable StoredPack::read_table(const Part& part) const {
  if (!part.pages) return read_unpaged(part);
  const auto index = open_section(part, true, std::make_shared<PageCache>(part.bytes));
  return index->whole(columns_of(manifest_.header.schema.fields));
}

FileTable StoredPack::read_samples(const SplitIndex& split) const {
  const std::vector<Part> parts = split.parts();
  FileTable samples = read_table(parts[0]);
  for (std::size_t i = 1; i < parts.size(); ++i) {
    if (samples.size() != split.earlier[i - 1].samples)
      throw DataError(root_.path().string() + ": miscounts its samples");
    const FileTable more = read_table(parts[i]);
    for (std::size_t row = 0; row < more.size(); ++row) samples.add_from(more, row);
  }
  return samples;
}

std::shared_ptr<const io::File> StoredPack::kept_open(const std::string& name) const {
  if (const std::scoped_lock lock(mutex_); open_files_.contains(name)) return open_files_[name];
  // Opening can take milliseconds, so the lock is not held meanwhile.
  auto file = open(name);
  const std::scoped_lock lock(mutex_);
  if (open_files_.emplace(name, file).second) opening_order_.push_back(name);
  if (opening_order_.size() > max_open_) {
    open_files_.erase(opening_order_.front());
    opening_order_.pop_front();
  }
  return file;
}

std::shared_ptr<const io::File> StoredPack::shard_file(std::uint32_t shard) const {
  return kept_open(manifest_.shards[shard].name);
}

void StoredPack::read(std::uint32_t shard, std::uint64_t offset, std::span<std::uint8_t> out) const {
  try {
    shard_file(shard)->read(offset, out);
  } catch (const Error&) {
    diagnose(shard);
    throw;
  }
}

std::string StoredPack::location(std::uint32_t shard) const {
  return one_file_ ? root_.path() : root_.path() / manifest_.shards[shard].name;
}

void StoredPack::require_not_replaced() const {
  try {
    if (continues(read_manifest(root_), manifest_)) return;
  } catch (const Error&) {
    return;  // Gone or damaged, as the caller's own error will say.
  }
  throw ReplacedError(
      fmt::format("{}: was replaced by another pack while open; open it again", root_.path().string()));
}

void StoredPack::diagnose(std::uint32_t shard) const {
  require_not_replaced();
  try {
    const auto file = shard_file(shard);
    const Footer footer = read_footer(*file);
    if (footer.digest == manifest_.shards[shard].digest) return;
    const Description description = read_description(*file, footer);
    // The same plan with another digest is more likely a damaged footer.
    if (has_plan(manifest_.header, description.header.plan) &&
        (description.header.piece ? description.name == manifest_.shards[shard].name
                                  : description.number == shard))
      return;
  } catch (const Error&) {
    return;
  }
  throw DataError(
      fmt::format("{}: is a shard from elsewhere, not the one that this pack had", location(shard)));
}

Info to_info(const Manifest& manifest) {
  const Header& header = manifest.header;
  Info info{header.version, header.options.format, fmt::format("{:016x}", manifest.identity()),
            sample::summary(header.schema)};
  for (const SplitIndex& split : manifest.indexes.splits) {
    SplitInfo& shown = info.splits.emplace_back(split.info);
    if (!header.schema.is_in_stack(header.schema.fields[0])) continue;
    // The stored count is of each sample's first file, which is only one band.
    std::uint64_t whole = 0;
    for (const Part& part : split.parts()) whole += part.pages.value_or(Pages{}).sample_bytes;
    shown.bytes = std::max(shown.bytes, whole);
  }
  for (const Shard& shard : manifest.shards) info.bytes += shard.bytes;
  info.other_files = manifest.indexes.other_files;
  info.unstored_files = manifest.indexes.unstored_files;
  info.originals = header.originals;
  return info;
}

}  // namespace lumi_pack::dataset
