// A copy needs no journal. Each file appears at DEST whole or not at all, and only once its bytes have passed
// the manifest's checksum. So a second run looks at what is there, and copies the rest. The manifest goes
// last.
#include "lumi_pack/remote.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "dataset/format/shard_file.hpp"
#include "dataset/join/parts.hpp"
#include "dataset/stored/stored_pack.hpp"
#include "dataset/stored/whole_shard.hpp"
#include "io/bytes/checksum.hpp"
#include "io/local/output_file.hpp"
#include "io/local/paths.hpp"
#include "io/messages/naming.hpp"
#include "io/remote/locate.hpp"
#include "io/remote/upload.hpp"
#include "io/threads/parallel.hpp"
#include "pack/progress/meter.hpp"
#include "pack/progress/patient_work.hpp"

namespace lumi_pack {
namespace {

constexpr int files_at_once = 6;

struct Item {
  io::Location from;
  io::Location to;
  std::uint64_t bytes;
  std::uint64_t checksum;  // A shard's digest, or that of all of another file.
  bool is_shard = false;
  bool may_replace = false;  // Whether the pack at DEST has a file of this name.
  bool is_there = false;
};

// Gives all of the file to `sink`, and says whether it is the item.
bool stream_checked(const io::File& file, const Item& item, const io::Sink& sink) {
  if (file.size() != item.bytes) return false;
  if (item.is_shard) return dataset::stream_shard(file, item.checksum, sink);
  io::Hasher hasher;
  file.stream(0, file.size(), [&](io::ByteSpan piece) {
    hasher.add(piece);
    sink(piece);
  });
  return hasher.value() == item.checksum;
}

// A remote shard was checked on its way there, and reading it back would cost as much as copying it again.
bool is_at_dest(const Item& item) try {
  const auto file = item.to.open();
  if (item.is_shard && io::is_remote(item.to))
    return file->size() == item.bytes && dataset::read_footer(*file).digest == item.checksum;
  return stream_checked(*file, item, [](io::ByteSpan) { io::keep_waiting(); });
} catch (const DataError&) {
  return false;
}

void look_at_dest(Item& item) {
  if (!item.to.present()) return;
  item.is_there = is_at_dest(item);
  if (item.is_there || item.may_replace) return;
  throw UsageError(item.to.path().string() +
                   ": is in the way, and is not this pack's; move it or choose another DEST");
}

void transfer(const Item& item, packing::Meter& meter) {
  const auto write_to = [&](auto&& out) {
    const bool is_intact = stream_checked(*item.from.open(), item, [&](io::ByteSpan piece) {
      io::keep_waiting();
      out.append(piece);
      meter.add(0, piece.size());
    });
    if (!is_intact)
      throw DataError(item.from.path().string() +
                      ": fails its checksum; `lumi-pack verify` lists all damage");
    out.publish();
  };
  if (io::is_remote(item.to)) {
    write_to(io::remote::Upload(item.to, item.bytes));
    if (!is_at_dest(item))
      throw IoError(item.to.path().string() + ": the server took it, but now gives something else");
  } else {
    const std::filesystem::path folder = absolute(item.to.path()).parent_path();
    io::make_folder(folder);
    io::remove_temporaries(item.to.path());
    write_to(io::OutputFile(item.to.path()));
    io::sync_folder(folder);
  }
  meter.add(1, 0);
}

// The names of the files at DEST, if it holds this pack, or this pack before something was appended.
std::vector<std::string> replaceable_names(const dataset::Manifest& manifest, const io::Location& dest) {
  const io::Location file = dest / dataset::manifest_name;
  if (!file.present() || dataset::has_foreign_manifest(dest)) return {};
  const dataset::Manifest earlier = dataset::read_manifest_file(file);
  if (!dataset::continues(manifest, earlier))
    throw UsageError(dest.path().string() + ": already holds another pack; delete it or choose another DEST");
  std::vector<std::string> names = earlier.file_names();
  names.emplace_back(dataset::manifest_name);
  return names;
}

// The last is the one that makes DEST a pack.
std::vector<Item> items_of(const io::Location& pack, const io::Location& dest) {
  dataset::Manifest manifest = dataset::read_manifest(pack);
  const bool one_file = !pack.is_folder();
  if (one_file && archive::format_of(dest.path()) != archive::format_of(pack.path()))
    throw UsageError(fmt::format("{}: the pack is one file, so DEST must end in {} too", dest.path().string(),
                                 pack.path().extension().string()));
  if (one_file) return {{pack, dest, manifest.shards[0].bytes, manifest.shards[0].digest, true}};
  if (dest.present() && !dest.is_folder())
    throw UsageError(dest.path().string() + ": is a file, and the pack is a folder");

  const io::Bytes json = io::read_file(pack / dataset::manifest_name, UINT32_MAX);
  manifest = io::naming(pack.path().string(), [&] { return dataset::parse_manifest(io::as_text(json)); });
  const std::vector<std::string> replaceable = replaceable_names(manifest, dest);
  std::vector<Item> items;
  const auto add = [&](std::string_view name, std::uint64_t bytes, std::uint64_t checksum, bool is_shard) {
    items.push_back(
        {pack / name, dest / name, bytes, checksum, is_shard, std::ranges::count(replaceable, name) > 0});
  };
  for (const dataset::Shard& shard : manifest.shards) add(shard.name, shard.bytes, shard.digest, true);
  for (const dataset::Part& part : manifest.indexes.parts()) add(part.name, part.bytes, part.checksum, false);
  add(dataset::manifest_name, json.size(), io::checksum(json), false);
  return items;
}

CopyResult copy_all(const io::Location& pack, const io::Location& dest, const ProgressHandler& progress) {
  if (io::is_remote(dest)) io::remote::require_bucket(dest);
  std::vector<Item> items = items_of(pack, dest);
  io::parallel_for(items.size(), 4 * files_at_once, [&](std::size_t i) { look_at_dest(items[i]); });
  CopyResult result{.kept_files = std::erase_if(items, [](const Item& item) { return item.is_there; })};
  result.files = items.size();
  for (const Item& item : items) result.bytes += item.bytes;

  packing::Meter meter(progress, "copying", result.files, result.bytes);
  const io::WaitingScope scope({io::waiting().patience, [&] { meter.add(0, 0); }});
  const std::size_t before_last = items.size() - std::min<std::size_t>(items.size(), 1);
  io::parallel_for(before_last, files_at_once, [&](std::size_t i) { transfer(items[i], meter); });
  if (!items.empty()) transfer(items.back(), meter);
  meter.report();
  return result;
}

}  // namespace

CopyResult copy(const std::filesystem::path& pack, const std::filesystem::path& dest,
                const CopyOptions& options) {
  return packing::with_patience(options.retry_seconds, options.progress, [&](const ProgressHandler& relay) {
    return copy_all(io::locate(pack, io::Reading::in_order), io::locate(dest), relay);
  });
}

bool is_remote(const std::filesystem::path& path) { return io::is_remote(io::locate(path)); }

}  // namespace lumi_pack
