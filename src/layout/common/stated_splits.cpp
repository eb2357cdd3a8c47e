#include "layout/common/stated_splits.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/local/paths.hpp"
#include "layout/training_split.hpp"

namespace lumi_pack::layout {
namespace {

// A name in the source comes before a path on disk.
bool locate_stated(const std::filesystem::path& given, const Request& request, const Catalog& catalog,
                   StatedSplit& stated) {
  const FolderView top(catalog.listing);
  std::vector<std::filesystem::path> paths{given};
  if (io::present(given))
    paths.push_back(io::resolved(given).lexically_relative(io::resolved(source_root(request.source))));
  for (const std::filesystem::path& path : paths) {
    std::string name = (path / "").lexically_normal();
    if (name.ends_with('/')) name.pop_back();
    if (name == ".") name.clear();
    if (const auto entry = top.file(name)) {
      stated.list = {top.path(*entry), entry};
      return true;
    }
    if (const FolderView folder = top.folder(name); folder.has_files()) {
      stated.folder = folder.prefix();
      return true;
    }
  }
  stated.list = {given};
  return io::present(given) && !io::is_folder(given);
}

}  // namespace

std::vector<StatedSplit> stated_splits(const Request& request, const Catalog& catalog) {
  std::vector<StatedSplit> all;
  for (const std::string& text : request.options.splits) {
    const std::size_t equals = text.find('=');
    StatedSplit& stated = all.emplace_back(split_name(text.substr(0, equals)));
    if (equals == std::string::npos || equals + 1 == text.size() || !can_name_split(stated.name))
      throw UsageError(
          fmt::format("--split expects NAME=FOLDER_OR_LIST, such as val=holdout, found \"{}\"", text));
    const std::string path = text.substr(equals + 1);
    if (locate_stated(path, request, catalog, stated)) continue;
    const std::size_t colon = path.rfind(':');
    if (colon == std::string::npos || !locate_stated(path.substr(0, colon), request, catalog, stated) ||
        stated.folder) {
      throw UsageError(fmt::format("--split {}: {} is neither a folder in {} nor a list", text, path,
                                   request.source.string()));
    }
    stated.value = path.substr(colon + 1);
  }
  return all;
}

std::vector<SplitList> read_stated_splits(const Request& request,
                                          const std::function<const PictureFinder&()>& finder,
                                          Catalog& catalog) {
  const std::vector<StatedSplit> all = stated_splits(request, catalog);
  const auto exactness = [](const StatedSplit& stated) {
    return stated.folder ? stated.folder->size() : SIZE_MAX;
  };
  std::vector<SplitList> lists;
  std::vector<std::size_t> most_exact(all.empty() ? 0 : catalog.listing.entries.size());
  for (const StatedSplit& stated : all) {
    if (stated.folder) {
      SplitList& list = lists.emplace_back(stated.name);
      const FolderView folder(catalog.listing, *stated.folder);
      for (std::uint32_t entry = folder.first(); entry < folder.last(); ++entry)
        list.pictures.push_back(entry);
    } else {
      lists.push_back(read_split_list(stated.name, stated.list, stated.value, finder(), catalog));
      if (stated.list.entry) catalog.label_files.push_back(*stated.list.entry);
    }
    for (const std::uint32_t picture : lists.back().pictures)
      most_exact[picture] = std::max(most_exact[picture], exactness(stated));
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    std::erase_if(lists[i].pictures,
                  [&](std::uint32_t picture) { return most_exact[picture] > exactness(all[i]); });
  }
  return lists;
}

}  // namespace lumi_pack::layout
