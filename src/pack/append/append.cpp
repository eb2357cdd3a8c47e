// What a source adds to a pack is packed like a pack of its own, in a build folder, with a manifest that
// names the old files too. So the one rename of destination.cpp commits it, and a kill leaves the old pack or
// the new.
#include <fmt/format.h>

#include <algorithm>

#include "archive/parquet.hpp"
#include "dataset/join/parts.hpp"
#include "io/local/paths.hpp"
#include "io/messages/log.hpp"
#include "io/messages/text.hpp"
#include "io/remote/locate.hpp"
#include "layout/annotated.hpp"
#include "layout/read/webdataset/webdataset.hpp"
#include "pack/append/addition.hpp"
#include "pack/packer.hpp"
#include "pack/plan/training_warnings.hpp"
#include "pack/progress/retried_work.hpp"

namespace lumi_pack {
namespace packing {
namespace {

namespace fs = std::filesystem;

// A part is stored as the pack is.
PackOptions options_for(const fs::path& dest, const dataset::StoredOptions& stored, PackOptions options) {
  const auto adopt = [&]<class Value>(const char* flag, Value PackOptions::* option, const Value& value) {
    if (options.*option != PackOptions{}.*option && options.*option != value)
      throw UsageError(
          fmt::format("{}: was packed with {} {}, and so is what is appended", dest.string(), flag, value));
    options.*option = value;
  };
  adopt("format", &PackOptions::format, stored.format);
  adopt("resize", &PackOptions::resize, stored.resize);
  adopt("encode", &PackOptions::encode, stored.encode);
  adopt("quality", &PackOptions::quality, stored.quality);
  adopt("seed", &PackOptions::seed, stored.seed);
  adopt("check", &PackOptions::check, stored.check);
  if (options.overwrite || options.task || options.dry_run)
    throw UsageError("append has no overwrite, task or dry run");
  if (options.shard_bytes == 0) options.shard_bytes = stored.shard_bytes;
  if (stored.tile > 0) {
    adopt("tile", &PackOptions::tile, stored.tile);
    adopt("overlap", &PackOptions::overlap, stored.overlap);
  }
  options.overwrite = true;  // The manifest is replaced.
  return options;
}

// 0.2.0 ignored EXIF rotation for Hugging Face's metadata too.
bool began_with_unturned_metadata(const dataset::StoredPack& pack) {
  const dataset::Manifest& manifest = pack.manifest();
  if (manifest.header.schema.layout != "table" || manifest.header.schema.upright) return false;
  const dataset::FileTable others = pack.read_table(manifest.indexes.other_parts().front());
  for (std::size_t row = 0; row < others.size(); ++row) {
    if (fs::path(others.name(row)).stem() == "metadata") return true;
  }
  return false;
}

// In any other archive, as in a folder, a name stands for one content.
bool is_shard_file(const std::string& name, const sample::Schema& schema) {
  const bool is_unlabelled = schema.label_is(FieldType::class_number) && schema.classes.empty();
  return archive::is_parquet(name) ||
         (layout::is_tar(name) && (schema.layout == layout::webdataset_layout.name || is_unlabelled));
}

void require_same_bbox_form(const std::string& pack, const std::string& source) {
  if (pack.empty() || source.empty() || pack == source) return;
  const auto words = [](const std::string& form) {
    return form == "xyxy" ? "corners" : "x, y, width and height";
  };
  throw UsageError(fmt::format(
      "the pack's bbox was read as {}, but the source's boxes look like {}. If both are right, write the new "
      "ones as corners under the name \"boxes\". If not, pack all tables together",
      words(pack), words(source)));
}

void require_same_tiles(const dataset::Header& pack, const dataset::Header& source) {
  const auto words = [](const dataset::StoredOptions& options) {
    return options.tile == 0 ? "no --tile"
                             : fmt::format("--tile {} --overlap {}", options.tile, options.overlap);
  };
  // Whole scenes are cut as they are appended.
  if (source.options.tile == 0 || words(pack.options) == words(source.options)) return;
  throw UsageError(fmt::format("it was packed with {}, and the pack with {}; append its scenes instead",
                               words(source.options), words(pack.options)));
}

void tell_of_changes(const dataset::Header& before, const dataset::Header& after) {
  const std::vector<std::string>& classes = after.schema.classes;
  if (const std::size_t known = before.schema.classes.size(); classes.size() > known) {
    io::notice(fmt::format("added {} after the {} that the pack had; number {} is \"{}\"",
                           io::count_text(classes.size() - known, "class"), known, known, classes[known]));
  }
  if (before.version < after.version) {
    io::notice(fmt::format("the pack now has format version {}, which the lumi-pack that made it cannot open",
                           after.version));
  }
}

}  // namespace

// The field that was chosen as the label stays that. Only a source of another layout may do without it.
layout::Catalog Packer::list_addition() {
  const std::string& chosen = base_->header.options.label_field;
  if (chosen.empty() || !stored_.label_field.empty() || source_header_) return list();
  try {
    stored_.label_field = chosen;
    return list();
  } catch (const UsageError&) {
    stored_.label_field.clear();
    layout::Catalog catalog = list();
    if (catalog.schema.layout == base_->header.schema.layout || catalog.schema.find({chosen})) throw;
    return catalog;
  }
}

PackResult Packer::append() {
  const fs::path& dest = destination_.folder();
  require_outside_source();
  adopt_source_pack();
  destination_.finish_move();
  const dataset::StoredPack pack(dest);
  const dataset::Manifest& before = base_.emplace(pack.manifest());
  stored_.encode = before.header.options.encode;

  layout::Catalog catalog = list_addition();
  if (!catalog.splits.empty()) report(catalog, std::nullopt);
  SourceArchives archives{.folders = archive_folders_};
  if (const std::string name = source_.filename(); !source_header_ && !io::is_folder(source_)) {
    archives.lone_stem = archive::archive_stem(name);
    archives.is_lone_shard = is_shard_file(name, catalog.schema) && !name.starts_with('.');
  }
  // A pack may call a split "Training" that a source now calls "train".
  for (layout::Split& split : catalog.splits) {
    const std::vector<std::string>& names = before.header.splits;
    const auto same = std::ranges::find(names, split.name, layout::split_name);
    if (same != names.end() && std::ranges::count(names, split.name) == 0) split.name = *same;
  }
  if (catalog.schema.layout == "table" && catalog.schema.upright && began_with_unturned_metadata(pack)) {
    catalog.schema.upright = false;
    io::notice("the pack ignores EXIF rotation, and so it is ignored for the new pictures too");
  }
  try {
    if (source_header_) require_same_tiles(before.header, *source_header_);
    if (!source_header_) require_same_bbox_form(before.header.options.bbox_form, catalog.bbox_form);
    adopt_labels(before, catalog);
  } catch (const UsageError& error) {
    throw UsageError(
        fmt::format("{}: cannot be appended to {}: {}", source_.string(), dest.string(), error.what()));
  }
  if (const std::uint64_t known =
          drop_known_files(pack, catalog, archives, write_options_.threads, options_.progress))
    io::notice(fmt::format("the pack already has {} of the source", io::count_text(known, "file")));
  if (catalog.splits.empty()) {
    if (catalog.listing.entries.empty())
      return {dataset::to_info(before), catalog.listing.problems, catalog.listing.hidden,
              catalog.listing.problems.size()};
    throw UsageError(
        fmt::format("{}: has no new picture, and other files such as {} are appended only with one",
                    source_.string(), catalog.listing.entries[0].name));
  }

  std::ranges::for_each(training_warnings(catalog, &before.header), io::warn);
  Sharding sharding = sharding_for(std::move(catalog));
  for (const std::string& split : sharding.header.splits) {
    const std::string name = split + dataset::part_suffix(sharding.header);
    if (std::ranges::count(before.header.splits, name) > 0)
      throw UsageError(
          fmt::format("{}: has a split named {}, whose files are in the way", dest.string(), name));
  }
  PackResult result = build_and_publish(sharding);
  tell_of_changes(before.header, sharding.header);
  return result;
}

// From now on, a packer that commits first takes our build folder away. This finds one that was earlier.
void Packer::require_same_base() const {
  const std::optional<dataset::Manifest> now = destination_.current();
  if (!now || now->identity() != base_->identity()) throw Occupied("the pack changed meanwhile");
}

}  // namespace packing

PackResult append(const std::filesystem::path& dest, const std::filesystem::path& source,
                  const PackOptions& options) {
  for (const auto& path : {dest, source}) io::require_local(path, "appending");
  return packing::with_retries_and_progress(
      options.retry_seconds, options.progress, [&](const ProgressHandler& progress) {
        const dataset::StoredOptions stored = dataset::read_manifest(dest).header.options;
        if (!io::is_folder(dest)) {
          throw UsageError(
              fmt::format("{}: only a pack in a local folder can grow; `lumi-pack pack {} FOLDER` makes one",
                          dest.string(), dest.string()));
        }
        PackOptions own = packing::options_for(dest, stored, options);
        own.progress = progress;
        return packing::Packer(source, dest, own).append();
      });
}

}  // namespace lumi_pack
