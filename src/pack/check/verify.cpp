#include <fmt/format.h>

#include <algorithm>

#include "dataset/stored/pack_tree.hpp"
#include "dataset/stored/whole_shard.hpp"
#include "io/local/paths.hpp"
#include "io/messages/log.hpp"
#include "io/messages/naming.hpp"
#include "io/messages/text.hpp"
#include "io/remote/locate.hpp"
#include "io/threads/parallel.hpp"
#include "lumi_pack/pack.hpp"
#include "pack/check/compare_source.hpp"
#include "pack/progress/meter.hpp"
#include "pack/progress/retried_work.hpp"
#include "pack/repair/inventory.hpp"

namespace lumi_pack {
namespace {

using packing::Inventory;
using packing::Meter;

// Whether every byte is as it was written.
bool is_whole(const io::File& file, const dataset::Shard& expected, Meter& meter) try {
  return file.size() == expected.bytes &&
         dataset::stream_shard(file, expected.digest,
                               [&](io::ByteSpan piece) { meter.add(0, piece.size()); });
} catch (const Error&) {
  return false;
}

Report verify_shard(const Inventory& inventory, std::uint32_t number, Meter& meter) {
  const dataset::Shard& shard = inventory.pack->manifest().shards[number];
  const std::vector<std::uint32_t>& files = inventory.files_by_shard[number];
  if (shard.name.empty()) return {};
  std::shared_ptr<const io::File> file;
  bool whole = false;
  try {
    file = inventory.pack->shard_file(number);
    whole = is_whole(*file, shard, meter);
    if (!whole) inventory.pack->diagnose(number);
  } catch (const Error& error) {
    const std::string lost = io::count_text(files.size(), "file");
    return {.problems = {{shard.name, fmt::format("{}; it held {}", io::cause_of(error, shard.name), lost)}}};
  }

  Report report;
  const dataset::PackTree tree(inventory.pack);
  for (const std::uint32_t i : files) {
    const dataset::Record record = inventory.files[i];
    try {
      if (!whole)
        tree.stream(dataset::PackTree::entry_for(inventory.files.name(i), record), [](io::ByteSpan) {});
      ++report.files;
      report.bytes += record.size;
    } catch (const Error&) {
      const bool cut = record.offset + record.size > file->size();
      report.problems.push_back(
          {inventory.files.name(i), (cut ? "is cut off in " : "is damaged in ") + shard.name});
    }
  }
  if (file->size() != shard.bytes) {
    report.problems.push_back({shard.name, fmt::format("has {} bytes, not {}", file->size(), shard.bytes)});
  } else if (!whole && report.problems.empty()) {
    report.problems.push_back({shard.name, "is damaged between its files, which are all intact"});
  }
  return report;
}

Report verify_all(const std::filesystem::path& path, const VerifyOptions& options,
                  const ProgressHandler& progress) {
  const std::filesystem::path& source = options.source;
  io::require_local(source, "the source");
  if (!source.empty() && !io::Location(source).present()) throw IoError(source.string() + ": does not exist");
  if (!source.empty() && io::resolved(source) == io::resolved(path)) {
    throw UsageError(source.string() + ": is the pack itself, and not its source");
  }
  const Inventory inventory = packing::take_inventory(path);
  const dataset::Manifest& manifest = inventory.pack->manifest();
  Meter meter(progress, "verifying", inventory.file_count, dataset::to_info(manifest).bytes);
  std::vector<Report> reports(manifest.shards.size());
  io::parallel_for(reports.size(), io::usable_cores(), [&](std::size_t shard) {
    reports[shard] = verify_shard(inventory, shard, meter);
    meter.add(inventory.files_by_shard[shard].size(), 0);
  });
  meter.report();

  if (const std::uint64_t count = manifest.indexes.unstored_files) {
    io::warn(
        fmt::format("{} of the source could not be read when it was packed: do not delete the source yet",
                    io::count_text(count, "file")));
  }
  Report total{.problems = inventory.problems};
  for (const Report& report : reports) {
    total.files += report.files;
    total.bytes += report.bytes;
    std::ranges::copy(report.problems, std::back_inserter(total.problems));
  }
  if (!source.empty()) packing::compare_source(inventory, source, options.name_encoding, progress, total);
  std::ranges::sort(total.problems);
  return total;
}

}  // namespace

Report verify(const std::filesystem::path& path, const ProgressHandler& progress,
              const VerifyOptions& options) {
  return packing::with_retries_and_progress(
      options.retry_seconds, progress,
      [&](const ProgressHandler& relay) { return verify_all(path, options, relay); });
}

}  // namespace lumi_pack
