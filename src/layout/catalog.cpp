#include "layout/catalog.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "io/text.hpp"
#include "layout/layouts.hpp"
#include "layout/text_file.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::array<std::string_view, 3> usual_splits{"train", "val", "test"};

void finish(const Request& request, Catalog& catalog) {
  std::erase_if(catalog.splits, [](const Split& split) { return split.samples.empty(); });
  if (catalog.splits.empty()) throw DataError(fmt::format("{}: holds no pictures", request.source.string()));
  std::ranges::sort(catalog.splits, {}, [](const Split& split) {
    return std::pair(std::ranges::find(usual_splits, split.name), std::string_view(split.name));
  });
  std::ranges::sort(catalog.problems);
}

}  // namespace

Catalog read_catalog(const std::filesystem::path& source, const LayoutOptions& options) {
  return read_catalog(archive::open_tree(source_root(source), options.tree), source, options);
}

Catalog read_catalog(std::shared_ptr<const archive::Tree> tree, const std::filesystem::path& source,
                     const LayoutOptions& options) {
  Request request{source, options};
  if (!options.classes.empty()) request.classes = read_names(TextFile(options.classes, max_settings_bytes));
  Catalog catalog{std::move(tree)};
  catalog.listing = catalog.tree->list();
  catalog.schema.layout = folders_layout.name;
  folders_layout.read(Folder(catalog.listing), request, catalog);
  finish(request, catalog);
  return catalog;
}

std::shared_ptr<const archive::Tree> reopen_tree(const std::filesystem::path& source,
                                                 const archive::TreeOptions& options) {
  return archive::open_tree(source_root(source), options);
}

std::filesystem::path source_root(const std::filesystem::path& source) { return source; }

std::string split_name(std::string_view name) {
  const std::string lower = io::lower(name);
  if (lower == "valid" || lower == "validation") return "val";
  return std::ranges::find(usual_splits, lower) != usual_splits.end() ? lower : std::string(name);
}

bool is_split_name(std::string_view name) {
  return std::ranges::find(usual_splits, split_name(name)) != usual_splits.end();
}

}  // namespace lumi_pack::layout
