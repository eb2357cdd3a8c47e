#include "layout/read/drawings/sidecars.hpp"

#include <algorithm>

#include "io/messages/naming.hpp"
#include "io/threads/parallel.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/text_file.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t sniffed_sidecars = 20;

// A file that cannot be read gives a drawing with a problem.
std::optional<Sidecar> parse_sidecar(const SidecarFormat& format, std::uint32_t entry,
                                     const Catalog& catalog) {
  const archive::Entry& file = catalog.listing.entries[entry];
  std::optional<Sidecar> sidecar;
  try {
    sidecar = format.parse(file.name, catalog.tree->read(file, format.max_bytes));
  } catch (const TextError& error) {
    sidecar = {{.problem = error.problem()}, false};
  } catch (const Error& error) {
    sidecar = {{.problem = Problem{file.name, io::cause_of(error, file.name)}}, false};
  }
  if (sidecar) sidecar->drawing.place = file.name;
  return sidecar;
}

// Broken files show the format too, if they are named after pictures and no file is of another kind.
bool shows_format(const SidecarFormat& format, std::vector<std::uint32_t> files, Clues& clues,
                  const Catalog& catalog) {
  const auto is_unnamed = [&](std::uint32_t entry) {
    return !clues.pictures().knows(stem(catalog.listing.entries[entry].name));
  };
  std::erase_if(files, [&](std::uint32_t entry) {
    return catalog.listing.entries[entry].size == 0 || (!format.names_its_picture && is_unnamed(entry));
  });
  bool any_broken = false;
  bool any_other = false;
  for (const std::uint32_t entry : few_of(files)) {
    const std::optional<Sidecar> sidecar = parse_sidecar(format, entry, catalog);
    if (sidecar && sidecar->is_telling) return true;
    if (!is_unnamed(entry)) (sidecar && sidecar->drawing.problem ? any_broken : any_other) = true;
  }
  return any_broken && !any_other;
}

// KITTI has label_2 beside image_2 and image_3, which hold the same names.
std::string in_picture_folder(std::string_view path) {
  const std::string_view folder = folder_prefix(path);
  const std::size_t word = folder.rfind("label");
  std::string changed(path);
  return word == std::string_view::npos ? "" : changed.replace(word, std::size("label") - 1, "image");
}

// A file that finds its picture only by the name within it is a leftover, if the picture has one of its own.
void disown_leftovers(std::vector<Drawing>& all, const archive::Listing& listing) {
  const auto is_namesake = [&](const Drawing& drawing) {
    return stem(drawing.place) == stem(listing.entries[*drawing.match.entry].name);
  };
  std::vector<bool> has_namesake(listing.entries.size());
  for (const Drawing& drawing : all) {
    if (drawing.match.entry && is_namesake(drawing)) has_namesake[*drawing.match.entry] = true;
  }
  for (Drawing& drawing : all) {
    if (drawing.match.entry && has_namesake[*drawing.match.entry] && !is_namesake(drawing))
      drawing.match = {std::nullopt, "has another file"};
  }
}

}  // namespace

std::vector<std::uint32_t> few_of(const std::vector<std::uint32_t>& entries) {
  std::vector<std::uint32_t> few(std::min(sniffed_sidecars, entries.size()));
  for (std::size_t i = 0; i < few.size(); ++i) few[i] = entries[i * entries.size() / few.size()];
  return few;
}

// The file's own name says best which picture it is for, since renaming leaves the name within it stale.
PictureFinder::Match picture_of_sidecar(const std::string& path, std::string_view written,
                                        const PictureFinder& finder) {
  const std::string_view bare = std::string_view(path).substr(0, path.rfind('.'));
  const std::string_view home = folder_prefix(path);
  PictureFinder::Match match = finder.find(bare, home);
  if (!match.entry) match = finder.find(in_picture_folder(bare), home);
  if (!match.entry) match = finder.find(file_name(bare), home, split_of_folders(path));
  if (match.entry || written.empty() || (finder.knows(bare) && stem(written) != stem(path))) return match;
  return finder.find(written, home, split_of_folders(path));
}

std::optional<Drawings> read_sidecars(const SidecarFormat& format, const Request& request, Clues& clues,
                                      Catalog& catalog) {
  const std::vector<archive::Entry>& entries = catalog.listing.entries;
  std::vector<std::uint32_t> files;
  for (std::uint32_t entry = 0; entry < entries.size(); ++entry) {
    if (format.wanted(entries[entry].name)) files.push_back(entry);
  }
  if (files.empty() || !request.options.labels.empty()) return std::nullopt;
  if (request.options.layout != format.layout && !shows_format(format, files, clues, catalog))
    return std::nullopt;

  const PictureFinder& finder = clues.pictures();
  std::vector<std::optional<Sidecar>> parsed(files.size());
  const auto work = [&](std::size_t i) {
    parsed[i] = parse_sidecar(format, files[i], catalog);
    if (!parsed[i]) return;
    Drawing& drawing = parsed[i]->drawing;
    drawing.match = picture_of_sidecar(drawing.place, drawing.picture, finder);
    if (drawing.picture.empty()) drawing.picture = stem(drawing.place);
  };
  const archive::TreeOptions& options = request.options.tree;
  io::parallel_for(files.size(), options.threads, work, [&] {
    if (options.tick) options.tick(entries.size());
  });

  std::set<std::string_view> folders;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (parsed[i] && parsed[i]->is_telling) folders.insert(folder_prefix(entries[files[i]].name));
  }
  Drawings drawings;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const io::ThinString& name = entries[files[i]].name;
    const bool is_named = finder.knows(stem(name));
    if (!parsed[i] && is_named && folders.contains(folder_prefix(name))) {
      parsed[i] = {{.place = name,
                    .problem = Problem{name, "is of another kind than the files beside it"},
                    .match = picture_of_sidecar(name, "", finder)}};
    }
    // A broken settings file is no annotation that has lost its picture.
    if (!parsed[i] || (!is_named && !parsed[i]->is_telling && !folders.contains(folder_prefix(name))))
      continue;
    catalog.label_files.push_back(files[i]);
    drawings.all.push_back(std::move(parsed[i]->drawing));
  }
  if (drawings.all.empty()) return std::nullopt;
  drawings.sign = drawings.all[0].place + (drawings.all.size() > 1 ? " and its like" : "");
  disown_leftovers(drawings.all, catalog.listing);
  std::ranges::stable_sort(drawings.all, {}, [](const Drawing& drawing) { return drawing.match.entry; });
  return drawings;
}

}  // namespace lumi_pack::layout
