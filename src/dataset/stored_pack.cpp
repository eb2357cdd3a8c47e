#include "dataset/stored_pack.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "dataset/shard_file.hpp"
#include "io/naming.hpp"
#include "io/paths.hpp"

namespace lumi_pack::dataset {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t max_manifest_bytes = 256 << 20;

using io::is_folder;
using io::present;

// While a committed pack is moved up, each of its files is in one of two places.
std::shared_ptr<const io::InputFile> open_in(const fs::path& folder, std::string_view name,
                                             bool being_moved) {
  if (being_moved) {
    try {
      return std::make_shared<io::InputFile>(folder / ready_folder / name);
    } catch (const IoError&) {
      if (present(folder / ready_folder / name)) throw;
    }
  }
  return std::make_shared<io::InputFile>(folder / name);
}

bool is_being_moved(const fs::path& folder) { return present(folder / ready_folder / manifest_name); }

[[noreturn]] void explain_missing_manifest(const fs::path& folder) {
  const std::vector<std::string> names = io::names_in(folder);
  const char* advice = "is not a pack, since it has no manifest.json; make one with `lumi-pack pack`";
  if (std::ranges::any_of(names, [](const std::string& name) { return name.starts_with(".lumi-pack-"); })) {
    advice = "is not completely packed; wait for `lumi-pack pack`, or run it again to finish";
  } else if (!shard_names_in(folder).empty()) {
    advice = "has shards but no manifest.json; `lumi-pack index` rebuilds it";
  }
  throw DataError(fmt::format("{}: {}", folder.string(), advice));
}

Manifest parse_manifest_in(const io::InputFile& file) {
  const io::Bytes json = file.read(0, std::min(file.size(), max_manifest_bytes));
  return io::naming(file.path().string(), [&] { return parse_manifest(io::as_text(json)); });
}

Manifest read_from_folder(const fs::path& folder) {
  const bool being_moved = is_being_moved(folder);
  if (!being_moved && !present(folder / manifest_name)) explain_missing_manifest(folder);
  return parse_manifest_in(*open_in(folder, manifest_name, being_moved));
}

Manifest read_from_file(const fs::path& path) {
  const io::InputFile file(path);
  if (!has_footer(file))
    throw DataError(fmt::format(
        "{}: is an ordinary file or a pack that was cut short; `lumi-pack pack` takes an archive as SOURCE",
        path.string()));
  Footer footer;
  Description description;
  try {
    footer = read_footer(file);
    description = read_description(file, footer);
  } catch (const DataError& error) {
    throw DataError(fmt::format("{}; unzip, h5py or unsquashfs may still read its files", error.what()));
  }
  if (!description.indexes) {
    throw UsageError(fmt::format("{}: is one shard of a pack; give the folder that holds it", path.string()));
  }
  return {std::move(description.header),
          {{path.filename(), file.size(), footer.digest}},
          std::move(*description.indexes)};
}

std::size_t descriptor_share() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<rlim_t>(limit.rlim_cur / 8, 4, 256);
}

}  // namespace

bool is_pack(const fs::path& path) {
  if (!is_folder(path)) return has_footer(io::InputFile(path));
  if (is_being_moved(path)) return true;
  if (!present(path / manifest_name)) return false;
  const io::InputFile file(path / manifest_name);
  const io::Bytes start = file.read(0, std::min<std::uint64_t>(file.size(), 64));
  return io::as_text(start).find("\"lumi_pack_format\"") != std::string_view::npos;
}

bool has_foreign_manifest(const fs::path& folder) {
  const fs::path path = folder / manifest_name;
  return present(path) && is_other_json(io::as_text(io::read_file(path, max_manifest_bytes)));
}

std::string shard_name(std::string_view split, std::size_t number, const archive::Format& format) {
  return fmt::format("{}-{:05}{}", split, number, format.extension);
}

std::vector<std::string> shard_names_in(const fs::path& folder) {
  std::vector<std::string> names = io::names_in(folder);
  std::erase_if(names, [](const std::string& name) {
    const std::string stem = fs::path(name).stem();
    const std::size_t dash = stem.find_last_not_of("0123456789");
    return !archive::format_of(name) || name[0] == '.' || dash == stem.npos || stem[dash] != '-' ||
           stem.size() - dash <= 5;
  });
  return names;
}

Manifest read_manifest_file(const fs::path& path) { return parse_manifest_in(io::InputFile(path)); }

Manifest read_manifest(const fs::path& path) {
  return is_folder(path) ? read_from_folder(path) : read_from_file(path);
}

// The path is made absolute because shards are opened later, perhaps from another working directory.
StoredPack::StoredPack(const fs::path& path, Manifest manifest)
    : path_(fs::absolute(path)),
      manifest_(std::move(manifest)),
      one_file_(!is_folder(path)),
      being_moved_(is_being_moved(path)),
      max_open_(descriptor_share()),
      open_files_(manifest_.shards.size()) {}

std::shared_ptr<const io::InputFile> StoredPack::open(const std::string& name) const {
  return one_file_ ? std::make_shared<io::InputFile>(path_) : open_in(path_, name, being_moved_);
}

FileTable StoredPack::read_table(const Part& part) const {
  try {
    const auto file = open(part.name);
    const io::Bytes bytes = read_part(*file, part);
    return io::naming(file->path().string(), [&] {
      ColumnReader in(bytes);
      return FileTable::read(in, manifest_.shards.size());
    });
  } catch (const Error& error) {
    require_not_replaced();
    if (one_file_) throw;
    throw DataError(fmt::format("{}; `lumi-pack index` rebuilds it", error.what()));
  }
}

std::shared_ptr<const io::InputFile> StoredPack::shard_file(std::uint32_t shard) const {
  if (const std::scoped_lock lock(mutex_); open_files_[shard]) return open_files_[shard];
  // Opening can take milliseconds, so the lock is not held meanwhile.
  auto file = open(manifest_.shards[shard].name);
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(open_files_[shard], file)) opening_order_.push_back(shard);
  if (opening_order_.size() > max_open_) {
    open_files_[opening_order_.front()].reset();
    opening_order_.pop_front();
  }
  return file;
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
  return one_file_ ? path_ : path_ / manifest_.shards[shard].name;
}

void StoredPack::require_not_replaced() const {
  try {
    if (read_manifest(path_).identity() == manifest_.identity()) return;
  } catch (const Error&) {
    return;  // Gone or damaged, as the caller's own error will say.
  }
  throw ReplacedError(
      fmt::format("{}: was replaced by another pack while open; open it again", path_.string()));
}

void StoredPack::diagnose(std::uint32_t shard) const {
  require_not_replaced();
  try {
    const auto file = shard_file(shard);
    const Footer footer = read_footer(*file);
    if (footer.digest == manifest_.shards[shard].digest) return;
    const Description description = read_description(*file, footer);
    // The same plan with another digest is more likely a damaged footer.
    if (description.header.plan == manifest_.header.plan && description.number == shard) return;
  } catch (const Error&) {
    return;
  }
  throw DataError(
      fmt::format("{}: is a shard from elsewhere, not the one that this pack had", location(shard)));
}

Info to_info(const Manifest& manifest) {
  const Header& header = manifest.header;
  Info info{format_version, header.options.format, fmt::format("{:016x}", manifest.identity()),
            header.schema};
  for (const SplitIndex& split : manifest.indexes.splits) info.splits.push_back(split.info);
  for (const Shard& shard : manifest.shards) info.bytes += shard.bytes;
  info.other_files = manifest.indexes.other_files;
  info.unstored_files = manifest.indexes.unstored_files;
  info.originals = header.originals;
  return info;
}

}  // namespace lumi_pack::dataset
