#include <algorithm>
#include <mutex>
#include <set>

#include "dataset/format/migration.hpp"
#include "dataset/stored/pack_tree.hpp"
#include "io/bytes/checksum.hpp"
#include "io/local/output_file.hpp"
#include "io/local/parents.hpp"
#include "io/local/paths.hpp"
#include "io/messages/log.hpp"
#include "io/messages/naming.hpp"
#include "io/remote/locate.hpp"
#include "io/threads/parallel.hpp"
#include "lumi_pack/pack.hpp"
#include "pack/plan/source.hpp"
#include "pack/progress/meter.hpp"
#include "pack/progress/retried_work.hpp"
#include "pack/repair/inventory.hpp"

namespace lumi_pack {
namespace {

namespace fs = std::filesystem;

// A shard may come from anybody, and its names with it.
bool stays_inside(std::string_view name) {
  if (name.empty() || name.find('\0') != name.npos || name[0] == '/') return false;
  return std::ranges::none_of(fs::path(name), [](const fs::path& part) { return part == ".."; });
}

// Tells a failure to write, which ends the work, from a failure to read, which loses one file.
struct WriteFailure {
  std::exception_ptr error;
};

template <class Write>
void writing(Write&& write) {
  try {
    write();
  } catch (const IoError&) {
    throw WriteFailure{std::current_exception()};
  }
}

using Content = std::function<void(const io::Sink&)>;

bool has_same_content(const Content& content, std::uint64_t bytes, const fs::path& path) {
  const auto file = io::Location(path).open();
  if (file->size() != bytes) return false;
  io::Hasher ours;
  io::Hasher theirs;
  content([&](io::ByteSpan piece) { ours.add(piece); });
  file->stream(0, file->size(), [&](io::ByteSpan piece) { theirs.add(piece); });
  return ours.value() == theirs.value();
}

// Returns the size of the file. Throws Error if it is damaged or in the way.
std::uint64_t restore(const dataset::PackTree& tree, const archive::Entry& entry, const fs::path& folder,
                      const io::Audience& audience) {
  if (!stays_inside(entry.name)) throw DataError("has a name that leads outside the folder");
  const fs::path path = folder / entry.name.view();
  std::optional<io::Bytes> compact;
  if (dataset::PackTree::record_of(entry).encoding == image::Encoding::tiles)
    compact = tree.file_of_tiles(entry, true);
  const Content content = [&](const io::Sink& sink) { compact ? sink(*compact) : tree.stream(entry, sink); };
  const std::uint64_t bytes = compact ? compact->size() : entry.size;
  if (io::present(path)) {
    if (has_same_content(content, bytes, path)) return bytes;
    throw DataError("exists with other content, and is left as it is");
  }
  std::optional<io::OutputFile> out;
  writing([&] {
    audience.make_folder(path.parent_path());
    out.emplace(path, audience.file_mode(path.parent_path()));
  });
  content([&](io::ByteSpan piece) { writing([&] { out->append(piece); }); });
  writing([&] { out->publish_unsynced(); });
  return bytes;
}

// Label files are stored as they were. YOLO's hold shares of the picture, and a Writer's note its size.
bool has_unscaled_objects(const packing::Inventory& inventory) {
  const dataset::Header& header = inventory.pack->manifest().header;
  const sample::Schema& schema = header.schema;
  if (schema.own().type != FieldType::objects || schema.layout == "yolo" || schema.layout == "written")
    return false;
  for (std::size_t file = 0; file < inventory.files.size(); ++file) {
    const dataset::Record record = inventory.files[file];
    const auto [height, width] = dataset::migrate_source_size(record, header.options.resize);
    if (height < 0 || std::max(height, width) > std::max(record.shape.height, record.shape.width))
      return true;
  }
  return false;
}

void sign_as_resized(const fs::path& folder, const io::Audience& audience) {
  const std::string text =
      "the pictures were shrunk by --resize, but the coordinates in the label files are still those of the "
      "originals; only the pack scales them, so do not train on these files or pack them again";
  io::warn(text);
  const fs::path path = folder / packing::resized_sign_name;
  if (io::present(path)) return;
  io::OutputFile out(path, audience.file_mode(folder));
  out.append(io::as_bytes(text + '\n'));
  out.publish_unsynced();
}

Report unpack_all(const fs::path& path, const fs::path& folder, const ProgressHandler& progress) {
  io::require_local(folder, "the unpacked tree");
  const packing::Inventory inventory = packing::take_inventory(path);
  const dataset::PackTree tree(inventory.pack);
  const bool resumed = !io::names_in(folder).empty();
  io::Audience audience;
  audience.narrow_with_files(path);
  if (io::present(path)) io::narrow_by_parents(audience, path, folder);
  io::make_folder(io::resolved(folder).parent_path());
  audience.make_folder(folder);
  for (const std::string& name : inventory.pack->manifest().header.empty_folders) {
    if (stays_inside(name)) audience.make_folder(folder / name);
  }
  if (has_unscaled_objects(inventory)) sign_as_resized(folder, audience);
  std::vector<std::uint32_t> files;
  for (const auto& group : inventory.files_by_shard) files.insert(files.end(), group.begin(), group.end());

  Report report{.problems = inventory.problems};
  std::mutex mutex;
  packing::Meter meter(progress, "unpacking", inventory.file_count, inventory.file_bytes);
  io::parallel_for(files.size(), io::usable_cores(), [&](std::size_t i) {
    const dataset::Record record = inventory.files[files[i]];
    const archive::Entry entry = dataset::PackTree::entry_for(inventory.files.name(files[i]), record);
    try {
      if (!entry.name.starts_with(dataset::own_folder)) {
        const std::uint64_t bytes = restore(tree, entry, folder, audience);
        const std::scoped_lock lock(mutex);
        ++report.files;
        report.bytes += bytes;
      }
    } catch (const WriteFailure& failure) {
      std::rethrow_exception(failure.error);
    } catch (const Error& error) {
      const std::scoped_lock lock(mutex);
      report.problems.push_back({entry.name, io::cause_of(error, entry.name)});
    }
    meter.add(1, record.size);
  });
  meter.report();
  if (resumed) {
    std::set<fs::path> folders;
    for (const std::uint32_t file : files) {
      if (const std::string name = inventory.files.name(file); stays_inside(name))
        folders.insert((folder / name).parent_path());
    }
    for (const fs::path& each : folders) io::remove_temporaries(each / "");
  }
  if (!inventory.pack->manifest().header.originals) {
    io::warn(inventory.pack->manifest().header.schema.layout == "hdf5"
                 ? "this pack was made from an HDF5 array, so its samples are no files to unpack"
                 : "the pictures were encoded anew when they were packed, so these are not the originals");
  }
  io::sync_file_system(folder);
  std::ranges::sort(report.problems);
  return report;
}

}  // namespace

Report unpack(const fs::path& path, const fs::path& folder, const ProgressHandler& progress,
              double retry_seconds) {
  return packing::with_retries_and_progress(
      retry_seconds, progress, [&](const ProgressHandler& relay) { return unpack_all(path, folder, relay); });
}

}  // namespace lumi_pack
