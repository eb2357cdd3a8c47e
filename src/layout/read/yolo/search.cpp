#include "layout/read/yolo/search.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/messages/text.hpp"

namespace lumi_pack::layout {
namespace {

// Some datasets have a YAML file for each picture.
constexpr std::size_t max_settings_files = 100;

bool is_same_dataset(const YoloSettings& a, const YoloSettings& b) {
  return folder_prefix(a.file) == folder_prefix(b.file) && a.splits == b.splits && a.schema == b.schema &&
         a.objects == b.objects;
}

// Ultralytics prefers the file that is named as its folder, and Roboflow's is "data.yaml".
bool has_usual_name(const YoloSettings& settings, const Request& request) {
  const std::vector<std::string_view> parts = path_parts(settings.file);
  const std::filesystem::path top =
      (std::filesystem::absolute(request.source) / "").lexically_normal().parent_path();
  const std::string folder = parts.size() > 1 ? std::string(parts[parts.size() - 2]) : top.stem().string();
  return stem(settings.file) == "data" || stem(settings.file) == folder;
}

}  // namespace

std::vector<std::uint32_t> shallowest_first(const archive::Listing& listing,
                                            bool (*wanted)(std::string_view)) {
  std::vector<std::uint32_t> found;
  for (std::uint32_t entry = 0; entry < listing.entries.size(); ++entry) {
    if (wanted(listing.entries[entry].name)) found.push_back(entry);
  }
  std::ranges::stable_sort(found, {}, [&](std::uint32_t entry) {
    return std::ranges::count(listing.entries[entry].name.view(), '/');
  });
  return found;
}

FoundSettings find_settings(const Catalog& catalog) {
  std::vector<std::uint32_t> files = shallowest_first(catalog.listing, has_settings_ending);
  files.resize(std::min(files.size(), max_settings_files));
  FoundSettings found;
  for (const std::uint32_t entry : files) {
    const io::ThinString& name = catalog.listing.entries[entry].name;
    if (!found.datasets.empty() &&
        std::ranges::count(name.view(), '/') > std::ranges::count(found.datasets[0].file, '/'))
      break;
    try {
      if (auto settings = parse_settings({catalog, entry, max_settings_bytes}))
        found.datasets.push_back(std::move(*settings));
    } catch (const TextError& error) {
      // Files of all kinds end in ".data".
      const bool is_other = extension(name) == "data" && error.problem().file == name;
      if (!is_other) found.errors.emplace_back(error.what());
    }
  }
  return found;
}

YoloSettings choose_settings(const Request& request, Catalog& catalog) {
  if (is_yolo_settings(request.source)) return load_settings(request.source);
  auto [datasets, errors] = find_settings(catalog);
  if (datasets.empty() && !errors.empty()) throw DataError(errors.front());
  for (const std::string& error : errors) catalog.warnings.push_back("passed over " + error);
  if (datasets.empty()) return {};

  const auto is_darknet = [](const YoloSettings& settings) { return extension(settings.file) == "data"; };
  if (!std::ranges::all_of(datasets, is_darknet)) std::erase_if(datasets, is_darknet);
  const auto is_usual = [&](const YoloSettings& settings) { return has_usual_name(settings, request); };
  std::ranges::stable_partition(datasets, is_usual);
  const YoloSettings& best = datasets.front();
  for (const YoloSettings& other : datasets) {
    if (is_same_dataset(best, other)) continue;
    if (!is_usual(best) || is_usual(other) || folder_prefix(best.file) != folder_prefix(other.file)) {
      throw UsageError(fmt::format("{}: both {} and {} describe a dataset; give one of them as the source",
                                   request.source.string(), best.file, other.file));
    }
    catalog.warnings.push_back(
        fmt::format("passed over {} for {}; to read it, give it as the source", other.file, best.file));
  }
  return best;
}

bool is_names_file(std::string_view path) {
  const std::string name = io::lower(file_name(path));
  return name == "classes.txt" || name == "_darknet.labels" || name.ends_with(".names");
}

bool may_be_label(std::string_view path) {
  if (extension(path) != "txt" || is_names_file(path) || is_split_name(stem(path))) return false;
  const std::string name = io::lower(file_name(path));
  return !name.starts_with("readme") && !name.starts_with("licen") && !name.starts_with("autosplit_");
}

std::vector<std::string> find_names(const Catalog& catalog) {
  std::vector<std::string> longest;
  std::string longest_file;
  for (const std::uint32_t entry : shallowest_first(catalog.listing, is_names_file)) {
    const TextFile file(catalog, entry, max_table_bytes);
    std::vector<std::string> names = read_names(file);
    // Labelling tools append classes as they go, so the list in one folder may be the start of another's.
    const auto [mine, theirs] = std::ranges::mismatch(names, longest);
    if (mine == names.end()) continue;
    if (theirs != longest.end()) {
      throw UsageError(
          fmt::format("{} and {} name different classes; --classes FILE decides", longest_file, file.name()));
    }
    longest = std::move(names);
    longest_file = file.name();
  }
  return longest;
}

}  // namespace lumi_pack::layout
