// A copy needs no journal. Each file appears at DEST whole or not at all, and only once its bytes have passed
// the manifest's checksum. So a second run looks at what is there, and copies the rest. The manifest goes
// last.
//
// Several processes may make the same copy, as the ranks of a job do. Where locks work, one copies and the
// others wait. Elsewhere each writes what it finds missing, which is safe because all write the same bytes.
#include "lumi_pack/remote.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "dataset/format/shard_file.hpp"
#include "dataset/join/parts.hpp"
#include "dataset/stored/stored_pack.hpp"
#include "dataset/stored/whole_shard.hpp"
#include "io/bytes/checksum.hpp"
#include "io/local/output_file.hpp"
#include "io/local/parents.hpp"
#include "io/local/paths.hpp"
#include "io/local/turn.hpp"
#include "io/messages/log.hpp"
#include "io/messages/naming.hpp"
#include "io/remote/locate.hpp"
#include "io/remote/upload.hpp"
#include "io/threads/parallel.hpp"
#include "pack/progress/meter.hpp"
#include "pack/progress/retried_work.hpp"
#include "pack/write/destination.hpp"

namespace lumi_pack {
namespace {

constexpr int files_at_once = 6;

struct Item {
  std::function<std::shared_ptr<const io::File>()> open;
  io::Location to;
  std::uint64_t bytes;
  std::uint64_t checksum;  // A shard's digest, or that of all of another file.
  bool is_shard = false;
  bool may_replace = false;  // Whether the pack at DEST has a file of this name.
  bool is_there = false;
  mode_t mode = DEFFILEMODE;  // For a local DEST.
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
  return stream_checked(*file, item, [](io::ByteSpan) { io::check_for_stop(); });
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

// `out` is an OutputFile or an Upload.
template <class Output>
void write_item(const Item& item, Output& out, packing::Meter& meter) {
  const auto from = item.open();
  const bool is_intact = stream_checked(*from, item, [&](io::ByteSpan piece) {
    io::check_for_stop();
    out.append(piece);
    meter.add(0, piece.size());
  });
  if (!is_intact) throw DataError(from->name() + ": fails its checksum; `lumi-pack verify` lists all damage");
  out.publish();
}

void upload_item(const Item& item, packing::Meter& meter) {
  io::remote::Upload out(item.to, item.bytes);
  write_item(item, out, meter);
  if (!is_at_dest(item))
    throw IoError(item.to.path().string() + ": the server took it, but now gives something else");
}

std::filesystem::path folder_of(const Item& item) { return absolute(item.to.path()).parent_path(); }

// A process that begins clears temporaries away, and cannot tell this one from that of a killed run. Each
// does so only once, so the attempts end.
void save_item(const Item& item, packing::Meter& meter) {
  while (!item.to.present() || !is_at_dest(item)) {
    io::OutputFile out(item.to.path(), item.mode);
    try {
      write_item(item, out, meter);
      break;
    } catch (const IoError&) {
      if (!out.was_removed()) throw;
    }
  }
  io::sync_folder(folder_of(item));
}

// The names of the files at DEST, if it holds this pack, or this pack before something was appended.
std::vector<std::string> replaceable_names(const dataset::Manifest& manifest, const io::Location& dest) {
  // A committed pack that still waits to be moved up would hide what is copied.
  if (!io::is_remote(dest)) packing::Destination(dest.path(), false).finish_move();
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
std::vector<Item> items_of(const dataset::StoredPack& pack, const io::Location& dest) {
  const std::filesystem::path& path = pack.root().path();
  if (!pack.root().is_folder()) {
    if (archive::format_of(dest.path()) != archive::format_of(path))
      throw UsageError(fmt::format("{}: the pack is one file, so DEST must end in {} too",
                                   dest.path().string(), path.extension().string()));
    const dataset::Shard& shard = pack.manifest().shards[0];
    return {{[&pack] { return pack.shard_file(0); }, dest, shard.bytes, shard.digest, true}};
  }
  if (dest.present() && !dest.is_folder())
    throw UsageError(dest.path().string() + ": is a file, and the pack is a folder");

  // It stays open, so that an append in the meantime changes nothing.
  auto manifest_file = pack.open(std::string(dataset::manifest_name));
  const io::Bytes json = manifest_file->read(0, manifest_file->size());
  const dataset::Manifest manifest =
      io::naming(path.string(), [&] { return dataset::parse_manifest(io::as_text(json)); });
  const std::vector<std::string> replaceable = replaceable_names(manifest, dest);
  std::vector<Item> items;
  const auto add = [&](const std::string& name, std::uint64_t bytes, std::uint64_t checksum, bool is_shard) {
    items.push_back({[&pack, name] { return pack.open(name); }, dest / name, bytes, checksum, is_shard,
                     std::ranges::count(replaceable, name) > 0});
  };
  for (const dataset::Shard& shard : manifest.shards) add(shard.name, shard.bytes, shard.digest, true);
  for (const dataset::Part& part : manifest.indexes.parts()) add(part.name, part.bytes, part.checksum, false);
  add(std::string(dataset::manifest_name), json.size(), io::checksum(json), false);
  items.back().open = [manifest_file] { return manifest_file; };
  return items;
}

void drop_finished(std::vector<Item>& items) {
  io::parallel_for(items.size(), 4 * files_at_once, [&](std::size_t i) { look_at_dest(items[i]); });
  std::erase_if(items, [](const Item& item) { return item.is_there; });
}

// Returns the bytes of all items.
std::uint64_t transfer(const std::vector<Item>& items, const ProgressHandler& progress) {
  std::uint64_t bytes = 0;
  for (const Item& item : items) bytes += item.bytes;
  packing::Meter meter(progress, "copying", items.size(), bytes);
  const io::RetryScope scope({io::retry_settings().budget, [&] { meter.add(0, 0); }});
  const auto one = io::is_remote(items[0].to) ? upload_item : save_item;
  const auto copy_item = [&](std::size_t i) {
    one(items[i], meter);
    meter.add(1, 0);
  };
  io::parallel_for(items.size() - 1, files_at_once, copy_item);
  copy_item(items.size() - 1);
  meter.report();
  return bytes;
}

CopyResult copy_all(const io::Location& from, const io::Location& dest, const ProgressHandler& progress) {
  if (io::is_remote(dest)) io::remote::require_writable(dest);
  const dataset::StoredPack pack(from);
  std::vector<Item> items = items_of(pack, dest);
  const std::uint64_t all_files = items.size();
  const std::filesystem::path lock_file =
      folder_of(items.back()) / fmt::format(".{}.lumi-pack-lock", items.back().to.path().filename().string());

  io::Audience audience;
  if (!io::is_remote(from) && !io::is_remote(dest)) {
    audience.narrow_with_files(from.path());
    io::narrow_by_parents(audience, from.path(), dest.path());
  }
  std::optional<io::Turn> turn;
  drop_finished(items);
  while (!io::is_remote(dest) && !items.empty()) {
    io::make_folder(from.is_folder() ? lock_file.parent_path().parent_path() : lock_file.parent_path());
    audience.make_folder(lock_file.parent_path());
    for (Item& item : items) item.mode = audience.file_mode(lock_file.parent_path());
    if (turn.emplace(lock_file).is_mine()) {
      for (const Item& item : items) io::remove_temporaries(item.to.path());
      break;
    }
    io::notice(dest.path().string() + ": another process is copying there, so this one waits");
    turn->wait_for_other();
    turn.reset();
    drop_finished(items);
  }
  return {.files = items.size(),
          .bytes = items.empty() ? 0 : transfer(items, progress),
          .kept_files = all_files - items.size()};
}

}  // namespace

CopyResult copy(const std::filesystem::path& pack, const std::filesystem::path& dest,
                const CopyOptions& options) {
  return packing::with_retries_and_progress(
      options.retry_seconds, options.progress, [&](const ProgressHandler& relay) {
        return copy_all(io::locate(pack, io::Reading::in_order), io::locate(dest), relay);
      });
}

bool is_remote(const std::filesystem::path& path) { return io::is_remote(io::locate(path)); }

}  // namespace lumi_pack
