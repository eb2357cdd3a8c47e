// Several processes pack one dataset, with nothing between them but the folder DEST.
#include "dataset/stored/stored_pack.hpp"
#include "io/bytes/checksum.hpp"
#include "io/local/paths.hpp"
#include "io/messages/log.hpp"
#include "pack/packer.hpp"
#include "pack/plan/shared_listing.hpp"
#include "pack/plan/source.hpp"

namespace lumi_pack::packing {

namespace fs = std::filesystem;

PackResult Packer::pack_as_task() {
  // A task without a shard may start after the others have published.
  if (const auto done = destination_.current();
      done && !options_.overwrite && task_.index >= done->shards.size() && io::present(source_)) {
    return already_packed(*done);
  }
  make_scratch(true);
  const fs::path listing_file = destination_.listing_file(command_key());
  Meter waiting(options_.progress, "waiting for another task's listing:");
  std::optional<Sharding> sharding;
  bool is_in_pieces = false;
  try {
    layout::Catalog catalog = shared_listing(
        listing_file, audience_, [&] { return list_and_report(); }, [&] { waiting.add(0, 0); });
    is_in_pieces = catalog.splits.empty();
    if (is_in_pieces) {
      Archives archives(source_, reading(), std::move(catalog.listing));
      PackResult result = pack_archives(archives, catalog.schema.layout);
      if (result.info) io::remove_tree(listing_file);
      return result;
    }
    sharding = sharding_for(std::move(catalog));
    return take_part(*sharding, listing_file);
  } catch (const UsageError&) {
    io::remove_tree(listing_file);
    if (const auto done = sharding ? destination_.current_for(sharding->work) : std::nullopt)
      return already_packed(*done);
    throw;
  } catch (const Error&) {
    if (is_in_pieces) {
      io::remove_tree(listing_file);  // An archive may be mended before the next run.
      throw;
    }
    // The task that publishes takes the build folder and the listing from under the others.
    const auto done = !sharding ? destination_.current() : destination_.current_for(sharding->work);
    const bool taken = sharding ? !io::present(destination_.build_folder(sharding->work))
                                : done && task_.index >= done->shards.size();
    if (done && taken) return {dataset::to_info(*done)};
    throw;
  }
}

PackResult Packer::take_part(Sharding& sharding, const fs::path& listing_file) {
  const bool listed_here = sharding.catalog.tree != nullptr;
  const fs::path build = destination_.build_folder(sharding.work);
  if (task_.index < sharding.shards.size()) {
    destination_.finish_move();
    destination_.require_room_for(sharding.file_names());
    if (!listed_here)
      sharding.catalog.tree =
          reopen_source(source_, {write_options_.threads, scratch_, {}, options_.name_encoding});
    destination_.begin(sharding.work);
    write_own_shards(sharding, task_);
  } else if (const auto done = destination_.current_for(sharding.work); done && !io::present(build)) {
    io::remove_tree(listing_file);
    return {dataset::to_info(*done)};
  }
  if (dataset::shard_names_in(build).size() < sharding.shards.size()) return {.kept_shards = kept_shards_};
  // The shared listing may be from a run that was killed long ago.
  if (!listed_here) {
    sharding = {.work = sharding.work};  // Two listings would need the room twice.
    layout::Catalog now = list();
    if (now.splits.empty()) refuse_changed_source();
    Sharding fresh = sharding_for(std::move(now));
    if (fresh.work.stamp != sharding.work.stamp) refuse_changed_source();
    sharding = std::move(fresh);
  }
  return publish(sharding);
}

void Packer::refuse_changed_source() const {
  io::remove_tree(destination_.listing_file(command_key()));
  throw DataError(source_.string() + ": changed since the first task listed it; run all tasks again");
}

PackResult Packer::already_packed(const dataset::Manifest& manifest) const {
  io::notice(destination_.folder().string() +
             ": already holds a dataset, and this task changed nothing; --overwrite packs it again");
  return {dataset::to_info(manifest)};
}

std::uint64_t Packer::command_key() const {
  io::Hasher hasher;
  hasher.add_string(dataset::to_json(dataset::Header{.options = stored_}));
  hasher.add_string(io::resolved(source_).string());
  hasher.add_string(options_.layout);
  hasher.add_string(options_.classes.empty() ? "" : io::resolved(options_.classes).string());
  hasher.add_string(options_.labels.string());
  hasher.add_string(options_.label_field);
  for (const auto* list : {&options_.match, &options_.splits}) {
    for (const std::string& each : *list) hasher.add_string(each);
  }
  hasher.add_string(options_.separator);
  hasher.add_string(options_.name_encoding);
  return hasher.value();
}

}  // namespace lumi_pack::packing
