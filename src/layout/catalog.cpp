#include "layout/catalog.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "archive/hdf5/image_array.hpp"
#include "io/messages/text.hpp"
#include "layout/annotated.hpp"
#include "layout/common/inner_archives.hpp"
#include "layout/common/numbered_parts.hpp"
#include "layout/common/raw_samples.hpp"
#include "layout/common/rotation.hpp"
#include "layout/common/text_file.hpp"
#include "layout/layouts.hpp"
#include "layout/read/idx/idx.hpp"
#include "layout/read/labelme/embedded.hpp"
#include "layout/read/yolo/settings.hpp"

namespace lumi_pack::layout {
namespace {

[[noreturn]] void refuse_empty(const Request& request, const Catalog& catalog) {
  const std::string source = request.source.string();
  for (const std::vector<Problem>* problems : {&catalog.problems, &catalog.listing.problems}) {
    if (problems->empty()) continue;
    throw DataError(fmt::format("{}: holds no usable picture when read as {}, with {}; the first is {}: {}",
                                source, catalog.schema.layout, io::count_text(problems->size(), "problem"),
                                problems->front().file, problems->front().cause));
  }
  for (const archive::Entry& entry : catalog.listing.entries) {
    if (const std::string ending = extension(entry.name); ending == "h5" || ending == "hdf5") {
      throw DataError(
          fmt::format("{}: holds no pictures; to read {}, give that file itself", source, entry.name));
    }
  }
  const std::string hint =
      catalog.warnings.empty() ? "their names end in .jpg, .png or the like" : catalog.warnings.front();
  throw DataError(
      fmt::format("{}: holds no pictures when read as {}; {}", source, catalog.schema.layout, hint));
}

std::shared_ptr<const archive::Tree> open_source(const std::filesystem::path& source,
                                                 const archive::TreeOptions& options) {
  return archive::is_hdf5(source) ? open_array_tree(source)
                                  : archive::open_tree(source_root(source), options);
}

}  // namespace

Request request_for(const std::filesystem::path& source, const LayoutOptions& options) {
  Request request{source, options};
  if (options.classes.empty()) return request;
  request.classes = read_names(TextFile(options.classes, max_table_bytes));
  if (request.classes.empty()) throw UsageError(options.classes.string() + ": lists no class");
  return request;
}

void complete(Catalog& catalog) {
  if (catalog.schema.label == 0) catalog.schema.add_own(FieldType::class_number);
  std::ranges::sort(catalog.problems);
  catalog.problems.erase(std::unique(catalog.problems.begin(), catalog.problems.end()),
                         catalog.problems.end());
  std::erase_if(catalog.splits, [](const Split& split) { return split.samples.empty(); });
  std::ranges::sort(catalog.splits, {}, [](const Split& split) { return split_order(split.name); });
}

Catalog read_catalog(const std::filesystem::path& source, const LayoutOptions& options) {
  return read_listed(source, options, list_source(source, options));
}

Catalog list_source(const std::filesystem::path& source, const LayoutOptions& options) {
  check_layout_name(options.layout);
  (void)request_for(source, options);  // A mistake in the file of classes shows before a long listing.
  Catalog catalog{open_source(source, options.tree)};
  catalog.listing = catalog.tree->list();
  return catalog;
}

Catalog read_listed(const std::filesystem::path& source, const LayoutOptions& options, Catalog catalog) {
  Request request = request_for(source, options);
  open_inner_archives(options.tree, catalog);
  if (catalog.listing.entries.size() > UINT32_MAX)
    throw DataError(source.string() + ": is past the limit of 4,294,967,295 files that are read together");
  // Its folders are made up, so no other reading can be right.
  if (options.layout == "auto" && options.match.empty() && has_opened_parquet(source, catalog.listing))
    request.options.layout = table_layout.name;
  if (!is_yolo_settings(source) && options.other_archives.empty()) join_numbered_parts(catalog);
  if (options.layout == "auto" || options.layout == labelme_layout.name)
    add_embedded_pictures(options.tree, catalog);
  choose_and_read(request, catalog);
  complete(catalog);
  if (catalog.splits.empty()) refuse_empty(request, catalog);
  // These may be read in pieces, which must not each decide for themselves.
  const std::string& found = catalog.schema.layout;
  if (found != table_layout.name && found != webdataset_layout.name) settle_rotation(catalog);
  return catalog;
}

std::shared_ptr<const archive::Tree> reopen_tree(const std::filesystem::path& source,
                                                 const archive::TreeOptions& options) {
  auto tree = open_source(source, options);
  return archive::is_hdf5(source)
             ? tree
             : std::make_shared<IdxTree>(with_embedded_pictures(with_joined_parts(tree)));
}

std::filesystem::path source_root(const std::filesystem::path& source) {
  return is_yolo_settings(source) ? yolo_root(source) : source;
}

}  // namespace lumi_pack::layout
