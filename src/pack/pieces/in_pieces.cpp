// A source that is too large for memory, or that several tasks bring, is packed in *pieces*. A piece is a run
// of consecutive samples. It is shuffled, written and indexed as if it were a pack of its own, and needs to
// know nothing of the others. The last step joins the pieces, for which it usually reads only their records.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "dataset/join/parts.hpp"
#include "dataset/stored/stored_pack.hpp"
#include "io/bytes/checksum.hpp"
#include "io/local/paths.hpp"
#include "io/messages/log.hpp"
#include "layout/layouts.hpp"
#include "layout/training_split.hpp"
#include "pack/packer.hpp"
#include "pack/pieces/join.hpp"
#include "pack/pieces/schemas.hpp"
#include "pack/pieces/size.hpp"
#include "pack/plan/pixels.hpp"
#include "sample/join.hpp"

namespace lumi_pack::packing {
namespace {

// The piece that is wrong would pass for right, since a guess leaves no trace in the schema.
void require_same_guess(const FinishedPiece& piece, std::optional<FinishedPiece>& first) {
  if (piece.guess.empty()) return;
  if (!first) first = piece;
  if (first->guess == piece.guess) return;
  throw UsageError(fmt::format(
      "{} seems to have {}, but {} {}. Write the boxes as corners under the name \"boxes\", or let one task "
      "read all as one piece, with a larger LUMI_PACK_PIECE_MEMORY",
      first->source, first->guess, piece.source, piece.guess));
}

// By split and identity, the task that has such a section.
using SectionOwners = std::map<std::pair<std::string, std::uint64_t>, int>;

// Returns the name of a split in which the piece has the same samples as a piece of another task, or "".
std::string repeated_split(const dataset::Manifest& piece, int task, SectionOwners& owners) {
  for (const dataset::SplitIndex& split : piece.indexes.splits) {
    const int owner = owners.try_emplace({split.info.name, split.identity}, task).first->second;
    if (owner != task && split.info.samples > 1) return split.info.name;
  }
  return "";
}

}  // namespace

void Packer::write_piece(const Run& run, dataset::Piece piece, layout::Catalog catalog,
                         std::shared_ptr<Spool> spool, std::uint64_t end) {
  make_scratch(spool == nullptr);
  settle_pixels(catalog);
  write_options_.shows_classes = !options_.classes.empty() || sample::are_numbered(catalog.schema.classes);
  report(catalog, piece);
  FinishedPiece finished{.end = end,
                         .source = catalog.listing.entries[catalog.splits.at(0).samples.at(0).entry].name,
                         .guess = catalog.guess};
  piece.is_labelled = has_labels(catalog);
  require_kept_pixels(catalog.schema, stored_);
  dataset::StoredOptions stored = stored_;
  stored.bbox_form = catalog.bbox_form;
  Sharding sharding =
      plan_shards(std::move(catalog), {.stored = stored, .piece = piece, .spool = std::move(spool)});
  sharding.header.piece.value().plan = std::exchange(sharding.header.plan, run.work().plan);
  sharding.work = run.work();

  destination_.finish_move();
  destination_.require_room_for(sharding.file_names());
  destination_.begin(run.work());
  write_own_shards(sharding, {});
  finished.result = index(sharding, finished.manifest);
  run.add(finished);
}

void Packer::begin(const Run& run) {
  make_scratch(false);
  destination_.begin(run.work());
}

PackResult Packer::publish_if_last(const Run& run, const std::function<void()>& before_joining) {
  const auto result_of = [&](const std::optional<dataset::Manifest>& done) {
    return PackResult{.info = done ? std::optional(dataset::to_info(*done)) : std::nullopt,
                      .kept_shards = kept_shards_};
  };
  // The task that publishes takes the build folder from under the others.
  const auto taken = [&] { return io::present(run.folder()) ? std::nullopt : run.published(); };
  try {
    const std::optional<std::vector<std::uint32_t>> counts = run.all_finished();
    if (!counts) return result_of(taken());
    if (before_joining) before_joining();
    return join(run, *counts);
  } catch (const Error&) {
    if (const auto done = taken()) return result_of(done);
    throw;
  }
}

PackResult Packer::join(const Run& run, std::span<const std::uint32_t> counts) {
  std::vector<std::pair<int, std::uint32_t>> pieces;
  for (int task = 0; task < std::ssize(counts); ++task) {
    for (std::uint32_t number = 0; number < counts[task]; ++number) pieces.emplace_back(task, number);
  }
  if (pieces.empty()) throw UsageError("no task has a sample to write");
  std::vector<PackResult> results(pieces.size());
  std::optional<FinishedPiece> first_guess;
  SectionOwners owners;
  std::string repeated;
  Meter meter(options_.progress, "joining");
  const auto piece_at = [&](std::size_t i) {
    std::optional<FinishedPiece> piece = run.find(pieces[i].first, pieces[i].second);
    const bool is_last = pieces[i].second + 1 == counts[pieces[i].first];
    if (!piece || piece->manifest.header.piece.value().is_last != is_last)
      throw DataError(
          fmt::format("{}: task {} began anew meanwhile", run.folder().string(), pieces[i].first));
    results[i] = std::move(piece->result);
    require_same_guess(*piece, first_guess);
    if (repeated.empty()) repeated = repeated_split(piece->manifest, pieces[i].first, owners);
    return std::move(piece->manifest);
  };
  dataset::Manifest manifest = join_pieces(pieces.size(), piece_at, run.folder(), meter);
  if (!repeated.empty()) {
    io::warn(fmt::format(
        "several tasks gave the same samples for {}, which has them as often; each must give only its share",
        repeated));
  }

  PackResult result{.info = dataset::to_info(manifest), .kept_shards = kept_shards_};
  for (PackResult& more : results) {
    std::ranges::move(more.problems, std::back_inserter(result.problems));
    result.hidden_files += more.hidden_files;
    result.unstored_files += more.unstored_files;
    result.slow_pictures += more.slow_pictures;
  }
  refuse_if_strict(result.problems, true);
  if (std::ranges::none_of(manifest.header.splits, [&](const std::string& split) {
        return layout::is_shuffled_split(split, manifest.header.splits.size() == 1);
      }))
    io::warn("no split has train in its name, so none is shuffled by default");
  commit(run.work(), manifest, meter);
  return result;
}

Work Packer::work_for(const archive::Listing& top) const {
  io::Hasher hasher;
  hasher.add_string(dataset::to_json(dataset::Header{.options = stored_}));
  for (const std::string& option :
       {options_.layout, options_.label_field, options_.separator, options_.name_encoding})
    hasher.add_string(option);
  for (const std::string& name : layout::request_for(source_, {.classes = options_.classes}).classes)
    hasher.add_string(name);
  hasher.add_number(task_.count);
  hasher.add_number(piece_memory_bytes());
  return work_for_files(hasher, top);
}

// Each task takes a run of the archives, so the ids are the same for any number of tasks.
PackResult Packer::pack_archives(Archives& archives, const std::string& layout_name) {
  const Task task{task_.index, static_cast<int>(std::min<std::size_t>(task_.count, archives.size()))};
  const Run run(destination_, work_for(archives.top()), task);
  const bool is_idle = task.index >= task.count;
  const bool is_finished = run.is_finished();
  if (!is_finished && (!options_.overwrite || is_idle)) {
    if (const auto done = run.published()) return already_packed(*done);
  }
  if (!is_finished) destination_.require_vacant();
  if (is_idle) return {};

  const std::size_t last = archives.size() * (task.index + 1) / task.count;
  std::size_t begin = archives.size() * task.index / task.count;
  for (std::uint32_t number = 0; begin < last && !is_finished; ++number) {
    if (const std::optional<FinishedPiece> kept = run.find(task.index, number)) {
      kept_shards_ += kept->manifest.shards.size();
      begin = kept->end;
      continue;
    }
    const std::size_t end = archives.end_of_piece(begin, last);
    write_piece(run, {.task = task.index, .tasks = task.count, .number = number, .is_last = end == last},
                archives.read(begin, end, layout_name), nullptr, end);
    begin = end;
  }
  if (!is_finished) run.mark_finished();
  return publish_if_last(run, [&] {
    // The listing that the tasks share may be from a run that was killed long ago.
    const archive::TreeOptions tree{.threads = write_options_.threads, .audience = &audience_};
    if (work_for(archive::open_tree(source_, tree)->list()).stamp != run.work().stamp)
      refuse_changed_source();
  });
}

}  // namespace lumi_pack::packing
