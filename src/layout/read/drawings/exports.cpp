#include "layout/read/drawings/exports.hpp"

#include <algorithm>

namespace lumi_pack::layout {

std::optional<Drawings> read_exports(const ExportFormat& format, const Request& request, Clues& clues,
                                     Catalog& catalog) {
  std::vector<LabelFile> files = find_label_files(request, clues, catalog, format.wanted);
  std::erase_if(files, [&](const LabelFile& file) { return !format.begins(file.head(catalog)); });
  if (files.empty()) return std::nullopt;
  std::vector<Drawings> parsed;
  std::vector<Claim> claims;
  for (const LabelFile& file : files) {
    parsed.push_back(format.parse(file, file.read(catalog, max_export_bytes), clues.pictures()));
    Claim& claim = claims.emplace_back(Claim{&file});
    for (const Drawing& drawing : parsed.back().all) {
      if (drawing.match.entry) claim.pictures.push_back(*drawing.match.entry);
    }
  }

  const std::vector<bool> chosen = settle_claims(claims, request, catalog);
  std::optional<Drawings> all;
  const auto take = [](auto& from, auto& to) { std::ranges::move(from, std::back_inserter(to)); };
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (!chosen[i]) continue;
    if (files[i].entry) catalog.label_files.push_back(*files[i].entry);
    if (!all) {
      all = std::move(parsed[i]);
      all->sign = files[i].name;
      continue;
    }
    take(parsed[i].all, all->all);
    take(parsed[i].classes.names, all->classes.names);
    take(parsed[i].tags.names, all->tags.names);
    take(parsed[i].keypoint_names, all->keypoint_names);
  }
  return all;
}

}  // namespace lumi_pack::layout
