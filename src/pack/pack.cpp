#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "dataset/format/make_indexes.hpp"
#include "dataset/join/parts.hpp"
#include "dataset/stored/stored_pack.hpp"
#include "io/local/parents.hpp"
#include "io/local/paths.hpp"
#include "io/messages/log.hpp"
#include "io/remote/locate.hpp"
#include "io/threads/parallel.hpp"
#include "layout/common/inner_archives.hpp"
#include "pack/options.hpp"
#include "pack/packer.hpp"
#include "pack/plan/dry_run.hpp"
#include "pack/plan/pixels.hpp"
#include "pack/plan/scenes.hpp"
#include "pack/plan/source.hpp"
#include "pack/plan/training_warnings.hpp"
#include "pack/progress/retried_work.hpp"
#include "pack/write/prepare.hpp"
#include "pack/write/remarks.hpp"

namespace lumi_pack {
namespace packing {
namespace {

namespace fs = std::filesystem;

void require_outside(const fs::path& dest, const fs::path& source) {
  const fs::path root = io::resolved(layout::source_root(source));
  const fs::path target = io::resolved(dest);
  if (root.empty() ||
      std::mismatch(root.begin(), root.end(), target.begin(), target.end()).first != root.end())
    return;
  throw UsageError(
      fmt::format("{}: lies inside the source {}, which is never written to; choose a DEST outside it",
                  dest.string(), root.string()));
}

// A shard that had to leave out a file gets another try.
bool is_finished(const io::Location& shard) {
  if (!shard.present()) return false;
  const auto file = shard.open();
  return dataset::read_description_without_header(*file, dataset::read_footer(*file)).unstored.empty();
}

void release_from_spool(const Sharding& sharding, const PlannedShard& shard) {
  if (!sharding.spool) return;
  const std::vector<archive::Entry>& entries = sharding.catalog.listing.entries;
  for (const std::uint32_t entry : shard.entries) {
    sharding.spool->release(entries[entry]);
    for (const layout::Companion& companion : sharding.companions_of(entry))
      sharding.spool->release(entries[companion.entry]);
  }
}

// Runs what follows once DEST was found vacant. Only another packer then takes our files away, or fills DEST.
template <class Work>
PackResult explaining_a_race(const fs::path& dest, Work work) {
  const auto explained = [&](const Error& error) {
    return fmt::format(
        "{}: another lumi-pack was packing into it at the same time, and this one gave way; let that "
        "one finish, or use --distributed or --task to pack together ({})",
        dest.string(), error.what());
  };
  try {
    return work();
  } catch (const Occupied& error) {
    throw UsageError(explained(error));
  } catch (const IoError& error) {
    const std::string_view message = error.what();
    for (const int cause : {ENOENT, EEXIST, ENOTEMPTY}) {
      if (message.starts_with(Error(dest.string()).what()) &&
          message.ends_with(std::generic_category().message(cause)) &&
          io::is_folder(is_one_file(dest) ? fs::absolute(dest).parent_path() : dest)) {
        throw IoError(explained(error));
      }
    }
    throw;
  }
}

}  // namespace

Packer::Packer(fs::path source, const fs::path& dest, const PackOptions& options)
    : source_(std::move(source)),
      options_(options),
      stored_(settle(options, dest)),
      one_file_(is_one_file(dest)),
      task_(options.task.value_or(Task{})),
      write_options_{options.threads > 0 ? options.threads : io::usable_cores(), options.strict && one_file_},
      destination_(dest, options.overwrite),
      scratch_(one_file_ ? fs::absolute(dest).parent_path() : dest),
      listing_meter_(options.progress, "listing") {}

void Packer::require_outside_source() const { require_outside(destination_.folder(), source_); }

PackResult Packer::run() {
  require_outside_source();
  adopt_source_pack();
  return pack_into_destination();
}

PackResult Packer::write(layout::Catalog catalog, std::shared_ptr<Spool> spool) {
  settle_pixels(catalog);
  given_ = std::move(catalog);
  spool_ = std::move(spool);
  return pack_into_destination();
}

PackResult Packer::pack_into_destination() {
  if (one_file_) return pack_one_file();
  const bool fresh = !io::present(destination_.folder());
  try {
    return task_.count > 1 ? pack_as_task() : pack_alone();
  } catch (...) {
    if (fresh && task_.count == 1) ::rmdir(destination_.folder().c_str());
    throw;
  }
}

void Packer::adopt_source_pack() {
  source_header_ = header_of_source(source_);
  if (!source_header_) return;
  write_options_.must_read_all = true;
  // Its bare pixels and tiles are read as uncompressed files, which is not what the user means to keep.
  const std::string& encode = source_header_->options.encode;
  if (stored_.encode == "keep" && (encode == "raw" || encode == "zstd" || encode == "seekable"))
    stored_.encode = encode;
}

void Packer::make_scratch(bool has_source) {
  if (has_source) {
    audience_.narrow(layout::source_root(source_));
    io::narrow_by_parents(audience_, layout::source_root(source_), scratch_);
  }
  if (source_header_) audience_.narrow_with_files(source_);
  if (base_) audience_.narrow_with_files(destination_.folder());
  if (one_file_) return io::make_folder(scratch_);
  made_dest_ = made_dest_ || !io::present(scratch_);
  io::make_folder(io::resolved(scratch_).parent_path());
  audience_.make_folder(scratch_);
}

void Packer::refuse_if_strict(std::span<const Problem> problems, bool keeps_shards) const {
  if (options_.strict) refuse(source_, problems, keeps_shards);
}

layout::LayoutOptions Packer::reading() {
  const archive::TreeOptions tree{write_options_.threads, scratch_,
                                  [this](std::uint64_t files) { listing_meter_.reach(files); },
                                  options_.name_encoding, &audience_};
  std::vector<std::string> command{"pack", source_, destination_.folder()};
  if (base_) command = {"append", destination_.folder(), source_};
  layout::LayoutOptions how = reading_options(options_, tree, command);
  how.label_field = stored_.label_field;
  if (base_) how.bbox_form = base_->header.options.bbox_form;
  return how;
}

layout::Catalog Packer::list() {
  make_scratch(!given_);
  if (given_) return std::move(*given_);
  const layout::LayoutOptions how = reading();
  const bool may_be_in_pieces = !one_file_ && !base_ && options_.tile == 0 && io::is_folder(source_);
  layout::Catalog catalog = read_source(source_, how, [&](layout::Catalog listed) {
    if (!may_be_in_pieces || !Archives::may_be(listed.listing, how))
      return layout::read_listed(source_, how, std::move(listed));
    Archives& archives = archives_.emplace(source_, how, listed.listing);
    const bool is_one_piece =
        task_.count == 1 && archives.end_of_piece(0, archives.size()) == archives.size();
    const std::optional<std::string> layout_name = is_one_piece ? std::nullopt : archives.find_layout();
    if (!layout_name) return archives.read(0, archives.size(), how.layout);
    listed.schema.layout = *layout_name;
    return listed;
  });
  if (base_ && !source_header_) archive_folders_ = layout::folders_of_archives(catalog.listing);
  const bool appends_tiles = base_ && source_header_ && scene_field(catalog.schema);
  if (options_.tile > 0 && !appends_tiles)
    catalog = cut_scenes(catalog, {options_.tile, options_.overlap}, source_, how);
  settle_pixels(catalog);
  if (made_dest_) audience_.close(scratch_);
  if (options_.progress)
    options_.progress({"listing", catalog.listing.entries.size(), catalog.listing.entries.size()});
  return catalog;
}

layout::Catalog Packer::list_and_report() {
  layout::Catalog catalog = list();
  if (!catalog.splits.empty()) report(catalog, std::nullopt);
  return catalog;
}

void Packer::report(const layout::Catalog& catalog, const std::optional<dataset::Piece>& piece) {
  io::notice(fmt::format("found {}{}", piece ? fmt::format("for piece {}: ", piece->number) : "",
                         catalog.description));
  for (const std::string& warning : catalog.warnings) {
    if (warnings_.insert(warning).second) io::warn(warning);
  }
  if (!base_ && !piece) std::ranges::for_each(training_warnings(catalog), io::warn);
  std::vector<Problem> problems = catalog.listing.problems;
  std::ranges::copy(catalog.problems, std::back_inserter(problems));
  for (const layout::Split& split : catalog.splits) {
    for (const layout::Sample& sample : split.samples) {
      const archive::Entry& file = catalog.listing.entries[sample.entry];
      if (file.size > image::max_file_bytes) problems.push_back({file.name, too_large_for_a_sample()});
    }
  }
  refuse_if_strict(problems, piece.has_value());
}

Sharding Packer::sharding_for(layout::Catalog catalog) const {
  require_kept_pixels(catalog.schema, stored_);
  // A pack that is packed anew, or has grown, still says how what is appended must be read.
  dataset::StoredOptions stored = stored_;
  if (const dataset::Header* earlier = base_ ? &base_->header : source_header_ ? &*source_header_ : nullptr) {
    const dataset::StoredOptions& before = earlier->options;
    if (stored.label_field.empty()) stored.label_field = before.label_field;
    if (stored.tile == 0) std::tie(stored.tile, stored.overlap) = std::tie(before.tile, before.overlap);
    stored.bbox_form = before.bbox_form;
  }
  if (stored.bbox_form.empty()) stored.bbox_form = catalog.bbox_form;
  return plan_shards(std::move(catalog),
                     {.stored = stored,
                      .one_file = one_file_,
                      .originals = options_.tile == 0 && (!source_header_ || source_header_->originals),
                      .before = base_ ? &base_->header : nullptr,
                      .spool = spool_});
}

void Packer::write_own_shards(const Sharding& sharding, Task share) {
  const fs::path build = destination_.build_folder(sharding.work);
  audience_.close(build);
  std::vector<std::uint32_t> missing;
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
  for (std::uint32_t number = share.index; number < sharding.shards.size(); number += share.count) {
    if (is_finished(build / sharding.shards[number].name)) {
      ++kept_shards_;
      release_from_spool(sharding, sharding.shards[number]);
      continue;
    }
    missing.push_back(number);
    files += sharding.shards[number].entries.size();
    bytes += sharding.shards[number].source_bytes;
  }
  // Shards are written in order, so only the first that is missing can have been begun.
  if (!missing.empty()) io::remove_temporaries(build / sharding.shards[missing[0]].name);
  Meter meter(options_.progress, "packing", files, bytes);
  for (const std::uint32_t number : missing) {
    io::OutputFile out(build / sharding.shards[number].name);
    write_shard(sharding, number, out, write_options_, meter);
    out.publish();
  }
  meter.report();
}

PackResult Packer::judge(const Sharding& sharding, std::span<const dataset::Description> descriptions) const {
  const layout::Catalog& catalog = sharding.catalog;
  PackResult result{
      .problems = catalog.problems, .hidden_files = catalog.listing.hidden, .kept_shards = kept_shards_};
  std::vector<Problem> unstored = catalog.listing.problems;
  std::uint64_t unusable = 0;
  for (const dataset::Description& description : descriptions) {
    std::ranges::copy(description.problems, std::back_inserter(result.problems));
    std::ranges::copy(description.unstored, std::back_inserter(unstored));
    for (const std::uint64_t count : description.unusable) unusable += count;
  }
  for (const Problem& problem : unstored)
    result.problems.push_back({problem.file, problem.cause + " (not stored)"});
  result.unstored_files = unstored.size();
  std::ranges::sort(result.problems);
  for (const layout::Split& split : catalog.splits) unusable -= split.unusable;
  if (unusable == sharding.roles.size()) {
    const Problem& first = result.problems.at(0);
    throw DataError(
        fmt::format("{}: has no usable picture; {}: {}", source_.string(), first.file, first.cause));
  }
  refuse_if_strict(result.problems, !one_file_);
  result.slow_pictures = report_remarks(descriptions, sharding.roles.size());
  return result;
}

PackResult Packer::index(Sharding& sharding, dataset::Manifest& part) {
  const fs::path build = destination_.build_folder(sharding.work);
  part = {sharding.header, std::vector<dataset::Shard>(sharding.shards.size())};
  std::vector<dataset::Description> descriptions(sharding.shards.size());
  Meter meter(options_.progress, "indexing");
  io::parallel_for(descriptions.size(), write_options_.threads, [&](std::size_t i) {
    const auto file = io::Location(build / sharding.shards[i].name).open();
    const dataset::Footer footer = dataset::read_footer(*file);
    part.shards[i] = {sharding.shards[i].name, file->size(), footer.digest};
    descriptions[i] = dataset::read_description_without_header(*file, footer);
    meter.add(sharding.shards[i].entries.size(), 0);
  });
  PackResult result = judge(sharding, descriptions);
  sharding.catalog = {};
  sharding.roles = std::vector<Role>();
  part.indexes = dataset::write_indexes(part, build, [&] { meter.add(0, 0); });
  meter.report();
  return result;
}

void Packer::commit(const Work& work, const dataset::Manifest& manifest, Meter& meter) {
  const fs::path build = destination_.build_folder(work);
  dataset::write_manifest(manifest, build);
  for (const std::string& name : io::names_in(build)) {
    if (name[0] != '.')
      audience_.close(build / name);  // The others are temporary, and may be another task's.
  }
  meter.report();  // The last chance to be stopped.
  if (base_) require_same_base();
  destination_.commit(work, manifest);
  destination_.finish_move();
}

PackResult Packer::publish(Sharding& sharding) {
  const std::size_t files = sharding.catalog.listing.entries.size();
  dataset::Manifest manifest;
  PackResult result = index(sharding, manifest);
  if (base_) manifest = dataset::extended(*base_, manifest);
  result.info = dataset::to_info(manifest);
  Meter meter(options_.progress, "indexing");
  meter.reach(files);
  commit(sharding.work, manifest, meter);
  return result;
}

PackResult Packer::pack_one_file() {
  const fs::path& path = destination_.folder();
  require_vacant_file(path, options_.overwrite);
  const Sharding sharding = sharding_for(list_and_report());
  return explaining_a_race(path, [&] {
    io::remove_temporaries(path);
    io::OutputFile out(path, audience_.file_mode(scratch_));
    Meter meter(options_.progress, "packing", sharding.shards[0].entries.size(),
                sharding.shards[0].source_bytes);
    const dataset::Description description = write_shard(sharding, 0, out, write_options_, meter);
    meter.report();
    PackResult result = judge(sharding, {&description, 1});
    require_vacant_file(path, options_.overwrite);
    out.publish(options_.overwrite);
    io::sync_folder(path.parent_path());
    result.info = info(path);
    return result;
  });
}

PackResult Packer::pack_alone() {
  const bool was_interrupted = destination_.finish_move();
  if (!was_interrupted) destination_.require_vacant();
  layout::Catalog catalog = list_and_report();
  if (catalog.splits.empty()) {
    return explaining_a_race(destination_.folder(),
                             [&] { return pack_archives(archives_.value(), catalog.schema.layout); });
  }
  Sharding sharding = sharding_for(std::move(catalog));
  if (const auto done = was_interrupted ? destination_.current_for(sharding.work) : std::nullopt) {
    return {.info = dataset::to_info(*done), .kept_shards = sharding.shards.size()};
  }
  if (was_interrupted) destination_.require_vacant();
  return build_and_publish(sharding);
}

PackResult Packer::build_and_publish(Sharding& sharding) {
  return explaining_a_race(destination_.folder(), [&] {
    destination_.require_room_for(sharding.file_names());
    destination_.begin(sharding.work);
    write_own_shards(sharding, task_);
    return publish(sharding);
  });
}

}  // namespace packing

PackResult pack(const std::filesystem::path& source, const std::filesystem::path& dest,
                const PackOptions& options) {
  for (const auto& path : {source, dest}) io::require_local(path, "packing");
  if (options.dry_run) return packing::dry_run(source, options);
  return packing::with_retries_and_progress(options.retry_seconds, options.progress,
                                            [&](const ProgressHandler& progress) {
                                              PackOptions own = options;
                                              own.progress = progress;
                                              return packing::Packer(source, dest, own).run();
                                            });
}

}  // namespace lumi_pack
