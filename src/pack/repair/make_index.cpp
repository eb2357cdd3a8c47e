#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "dataset/format/make_indexes.hpp"
#include "dataset/join/parts.hpp"
#include "dataset/stored/in_place.hpp"
#include "io/local/paths.hpp"
#include "io/remote/locate.hpp"
#include "io/threads/parallel.hpp"
#include "lumi_pack/pack.hpp"
#include "pack/pieces/join.hpp"
#include "pack/progress/meter.hpp"
#include "pack/progress/retried_work.hpp"
#include "pack/repair/inventory.hpp"
#include "pack/write/destination.hpp"

namespace lumi_pack {
namespace {

namespace fs = std::filesystem;

fs::path index_archive(const fs::path& path, const IndexOptions& options) {
  std::optional<packing::Meter> meter(std::in_place, options.progress, "listing");
  const archive::TreeOptions tree{.threads = io::usable_cores(),
                                  .tick = [&](std::uint64_t files) { meter->reach(files); }};
  bool measuring = false;
  return dataset::save_archive_index(path, layout::layout_options(options, tree), options.strict,
                                     [&](std::size_t done, std::size_t all) {
                                       if (!std::exchange(measuring, true))
                                         meter.emplace(options.progress, "indexing", all);
                                       meter->reach(done);
                                     });
}

// The shards of one piece or part, without indexes.
std::vector<dataset::Manifest> parts_of(std::span<const dataset::ShardContents> shards,
                                        const fs::path& folder) {
  std::vector<dataset::Manifest> parts;
  for (std::size_t done = 0; done < shards.size();) {
    dataset::Manifest& part = parts.emplace_back(dataset::Manifest{shards[done].description.header});
    const std::size_t end = part.header.shard_count + (part.header.piece ? done : 0);
    if (end <= done || end > shards.size() || (!part.header.piece && part.header.first_shard() != done))
      throw DataError(folder.string() + ": has shards that contradict each other");
    for (; done < end; ++done) part.shards.push_back(shards[done].shard);
  }
  return parts;
}

dataset::Manifest indexed(std::vector<dataset::Manifest> parts, const fs::path& folder,
                          packing::Meter& meter) {
  const std::size_t pieces = std::ranges::count_if(
      parts, [](const dataset::Manifest& part) { return part.header.piece.has_value(); });
  dataset::Manifest manifest;
  if (pieces > 0)
    manifest = packing::join_pieces(pieces, [&](std::size_t i) { return parts[i]; }, folder, meter);
  for (dataset::Manifest& part : std::span(parts).subspan(pieces)) {
    part.indexes = dataset::write_indexes(part, folder, [&] { meter.add(0, 0); });
    manifest = manifest.shards.empty() ? std::move(part) : dataset::extended(std::move(manifest), part);
  }
  return manifest;
}

fs::path index_pack(const fs::path& folder, const ProgressHandler& progress) {
  const packing::Destination destination(folder, false);
  destination.finish_move();
  packing::Survey found = packing::survey(folder, false);
  // A manifest that can still be read knows a swapped shard that the plan alone does not.
  const auto old = destination.current();
  // And that a task of which there is no piece had no sample.
  if (old && old->shards.size() == found.shards.size())
    std::erase_if(found.problems, [](const Problem& problem) { return problem.file.starts_with("piece "); });
  std::string faults;
  for (const Problem& problem : found.problems) faults += fmt::format("{} {}; ", problem.file, problem.cause);
  // It also knows of a last part that is gone altogether.
  if (old && has_plan(old->header, found.header.plan)) found.shards.resize(old->shards.size());
  if (old && old->shards.size() == found.shards.size()) {
    for (std::size_t i = 0; i < found.shards.size(); ++i) {
      const dataset::Shard& shard = found.shards[i].shard;
      if (shard.name.empty()) faults += fmt::format("{} is needed; ", old->shards[i].name);
      if (!shard.name.empty() && shard.digest != old->shards[i].digest) {
        faults += fmt::format("{} is not the shard that the manifest names; ", shard.name);
      }
    }
  }
  if (!faults.empty()) {
    throw DataError(fmt::format("{}: {}`lumi-pack unpack` saves what is intact", folder.string(), faults));
  }
  if (dataset::has_foreign_manifest(folder)) {
    throw UsageError((folder / dataset::manifest_name).string() +
                     ": was not written by lumi-pack; move it away");
  }
  io::Audience audience;
  audience.narrow(folder / found.shards.at(0).shard.name);
  packing::Meter meter(progress, "indexing");
  const dataset::Manifest manifest = indexed(parts_of(found.shards, folder), folder, meter);
  dataset::write_manifest(manifest, folder);
  for (const dataset::Part& part : manifest.indexes.parts()) audience.close(folder / part.name);
  audience.close(folder / dataset::manifest_name);
  return folder / dataset::manifest_name;
}

fs::path index_either(const fs::path& path, const IndexOptions& options) {
  if (!io::is_folder(path) && !dataset::is_pack(path)) return index_archive(path, options);
  if (const std::string flags = layout::layout_options(options, {}).flags(); !flags.empty()) {
    throw UsageError(
        fmt::format("{}: only an archive takes{}, since a pack has its labels", path.string(), flags));
  }
  if (io::is_folder(path)) return index_pack(path, options.progress);
  // A pack in one file has its indexes inside, so they can only be checked.
  const dataset::StoredPack pack(path);
  for (const dataset::Part& part : pack.manifest().indexes.parts()) (void)pack.read_table(part);
  return path;
}

}  // namespace

fs::path make_index(const fs::path& path, const IndexOptions& options) {
  io::require_local(path, "indexing");
  return packing::with_retries_and_progress(default_retry_seconds, options.progress,
                                            [&](const ProgressHandler& progress) {
                                              IndexOptions own = options;
                                              own.progress = progress;
                                              return index_either(path, own);
                                            });
}

}  // namespace lumi_pack
