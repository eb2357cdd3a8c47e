#include "pack/check/compare_source.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "archive/hdf5/image_array.hpp"
#include "dataset/stored/pack_tree.hpp"
#include "image/codecs/seekable.hpp"
#include "image/jpeg/jpeg.hpp"
#include "image/tiles/original.hpp"
#include "io/bytes/checksum.hpp"
#include "io/local/paths.hpp"
#include "io/messages/log.hpp"
#include "io/messages/naming.hpp"
#include "io/messages/text.hpp"
#include "io/threads/parallel.hpp"
#include "layout/common/numbered_parts.hpp"
#include "pack/progress/meter.hpp"

namespace lumi_pack::packing {
namespace {

namespace fs = std::filesystem;

// The rows of the inventory, by name.
using Names = std::map<std::string, std::uint32_t, std::less<>>;

bool has_folder(const Names& stored, const std::vector<std::string>& empty_folders, std::string_view name) {
  const std::string prefix = std::string(name) + '/';
  const auto file = stored.lower_bound(prefix);
  const auto folder = std::ranges::lower_bound(empty_folders, prefix);
  return (file != stored.end() && file->first.starts_with(prefix)) ||
         (folder != empty_folders.end() && folder->starts_with(prefix)) ||
         std::ranges::binary_search(empty_folders, name);
}

std::uint64_t checksum_of(const archive::Tree& tree, const archive::Entry& entry, Meter& meter) {
  io::Hasher hasher;
  tree.stream(entry, [&](io::ByteSpan piece) {
    hasher.add(piece);
    meter.add(0, 0);
  });
  return hasher.value();
}

// Whether the stored picture is `file` in its seekable form, with every value at its full depth and all
// metadata.
bool is_seekable_form(const dataset::PackTree& pack, const archive::Entry& ours, io::ByteSpan file) {
  if (image::is_jpeg(file)) {
    // It gives a baseline JPEG only if that decodes to the pixels of the file.
    const std::optional<image::Seekable> baseline = image::make_seekable(file);
    return baseline && baseline->bytes == pack.read(ours, ours.size);
  }
  if (dataset::PackTree::record_of(ours).encoding != image::Encoding::tiles) return false;
  const std::optional<image::Original> original = image::take_apart(file);
  return original && image::put_together(*original, false) == pack.file_of_tiles(ours, false);
}

struct Comparison {
  std::string difference;  // Empty if unpacking loses nothing of the file.
  bool by_pixels = false;  // Whether it gives the same picture in other bytes.
};

// That the stored bytes have their checksum is verified apart.
Comparison compare_file(const Inventory& inventory, const Names& stored, const archive::Tree& source,
                        const archive::Entry& entry, Meter& meter) try {
  const auto found = stored.find(entry.name);
  if (found == stored.end()) return {"is in the source, but not in the pack"};
  const dataset::Record record = inventory.files[found->second];
  const dataset::PackTree pack(inventory.pack);
  const archive::Entry ours = dataset::PackTree::entry_for(entry.name, record);
  if (ours.size == entry.size) {
    const std::uint64_t checksum =
        record.encoding == image::Encoding::file ? record.checksum : checksum_of(pack, ours, meter);
    if (checksum == checksum_of(source, entry, meter)) return {};
  }
  if (inventory.pack->manifest().header.originals) return {"differs between the source and the pack"};
  if (entry.size <= image::max_file_bytes && is_seekable_form(pack, ours, source.read(entry, entry.size)))
    return {.by_pixels = true};
  return {"differs from the pack, which was encoded anew"};
} catch (const Error& error) {
  return {io::cause_of(error, entry.name) + " (not compared)"};
}

// Where a compressed tar is inflated. Beside the pack if possible, since /tmp may be memory.
fs::path scratch_for(const io::Location& pack) {
  const fs::path beside = pack.is_folder() ? pack.path() : pack.path().parent_path();
  return ::access(beside.c_str(), W_OK) == 0 ? beside : fs::temp_directory_path();
}

}  // namespace

void compare_source(const Inventory& inventory, const fs::path& source, const std::string& name_encoding,
                    const ProgressHandler& progress, Report& report) {
  if (archive::is_hdf5(source) && !dataset::is_pack(source)) {
    report.problems.push_back({source.filename(), "is an HDF5 array, which unpacking does not give back"});
    return;
  }
  Names stored;
  for (std::uint32_t row = 0; row < inventory.files.size(); ++row)
    stored.emplace(inventory.files.name(row), row);
  const std::vector<std::string>& empty_folders = inventory.pack->manifest().header.empty_folders;

  Meter listed(progress, "listing");
  const archive::TreeOptions options{io::usable_cores(), scratch_for(inventory.pack->root()),
                                     [&](std::uint64_t files) { listed.reach(files); }, name_encoding};
  std::shared_ptr<const archive::Tree> tree =
      dataset::is_pack(source)
          ? std::make_shared<dataset::PackTree>(std::make_shared<dataset::StoredPack>(source))
          : archive::open_tree(layout::source_root(source), options);
  std::atomic<std::uint64_t> opened = 0;
  const auto were_opened = [&](const archive::Listing& listing) {
    std::vector<bool> chosen;
    for (const archive::Entry& entry : listing.entries) {
      const std::string_view stem = archive::archive_stem(entry.name);
      chosen.push_back(!stem.empty() && !stored.contains(entry.name) &&
                       (has_folder(stored, empty_folders, stem) || layout::is_numbered_part(stem)));
      opened += chosen.back();
    }
    return chosen;
  };
  archive::Listing listing = archive::expand_archives(*tree, tree->list(), options, were_opened);
  if (!listing.entries.empty() && !stored.contains(listing.entries.back().name)) {
    layout::Catalog joined{tree, std::move(listing)};
    layout::join_numbered_parts(joined);
    tree = joined.tree;
    listing = std::move(joined.listing);
  }
  if (opened > 0) {
    io::notice(fmt::format("the pack holds the files from {} in the source, but no such archive itself",
                           io::count_text(opened, "archive")));
  }

  std::uint64_t bytes = 0;
  for (const archive::Entry& entry : listing.entries) bytes += entry.size;
  Meter meter(progress, "comparing", listing.entries.size(), bytes);
  std::mutex mutex;
  std::uint64_t by_pixels = 0;
  io::parallel_for(listing.entries.size(), options.threads, [&](std::size_t i) {
    const archive::Entry& entry = listing.entries[i];
    Comparison comparison = compare_file(inventory, stored, *tree, entry, meter);
    meter.add(1, entry.size);
    const std::scoped_lock lock(mutex);
    if (comparison.by_pixels) ++by_pixels;
    if (!comparison.difference.empty())
      report.problems.push_back({entry.name, std::move(comparison.difference)});
  });
  meter.report();
  if (by_pixels > 0) {
    io::notice(fmt::format("the pack holds {} with the same pixels as the source, but not the same bytes",
                           io::count_text(by_pixels, "picture")));
  }
  for (const Problem& problem : listing.problems) {
    report.problems.push_back({problem.file, problem.cause + " (not compared)"});
  }
  for (const std::string& folder : listing.empty_folders) {
    if (!has_folder(stored, empty_folders, folder)) {
      report.problems.push_back({folder, "is an empty folder in the source, but not in the pack"});
    }
  }
  report.hidden = std::move(listing.hidden_names);
}

}  // namespace lumi_pack::packing
