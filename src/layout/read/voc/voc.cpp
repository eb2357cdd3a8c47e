// An XML file for each picture, as Pascal VOC has them and labelImg, Roboflow and CVAT write them.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "io/messages/naming.hpp"
#include "io/messages/text.hpp"
#include "io/threads/parallel.hpp"
#include "layout/common/classes.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/placing.hpp"
#include "layout/common/text_file.hpp"
#include "layout/read/voc/file.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t sniffed_xml_files = 20;

struct Annotation {
  std::uint32_t entry = 0;
  std::optional<VocFile> file;
  std::optional<Problem> problem;
  PictureFinder::Match picture;
};

void parse(Annotation& annotation, const Catalog& catalog) {
  const archive::Entry& entry = catalog.listing.entries[annotation.entry];
  try {
    annotation.file = parse_voc(entry.name, catalog.tree->read(entry, max_label_bytes));
  } catch (const TextError& error) {
    annotation.problem = error.problem();
  } catch (const Error& error) {
    annotation.problem = {entry.name, io::cause_of(error, entry.name)};
  }
}

// The file's own name says best which picture it is for, since renaming leaves the name within it stale.
PictureFinder::Match picture_of(const Annotation& annotation, const std::string& path,
                                const PictureFinder& finder) {
  const std::string_view bare = std::string_view(path).substr(0, path.rfind('.'));
  const std::string_view home = folder_prefix(path);
  PictureFinder::Match match = finder.find(bare, home);
  if (!match.entry) match = finder.find(file_name(bare), home, split_of_folders(path));
  if (match.entry || !annotation.file || (finder.knows(bare) && stem(annotation.file->picture) != stem(path)))
    return match;
  return finder.find(annotation.file->picture, home, split_of_folders(path));
}

// Nothing unless some of them are VOC's, or are broken and named after a picture.
std::vector<Annotation> parse_xml_files(const Request& request, Clues& clues, const Catalog& catalog) {
  std::vector<Annotation> all;
  for (std::uint32_t entry = 0; entry < catalog.listing.entries.size(); ++entry) {
    if (extension(catalog.listing.entries[entry].name) == "xml") all.push_back({entry});
  }
  const std::size_t count = std::min(sniffed_xml_files, all.size());
  bool is_voc = false;
  for (std::size_t i = 0; i < count && !is_voc; ++i) {
    Annotation sample{all[i * all.size() / count].entry};
    parse(sample, catalog);
    is_voc = sample.file ||
             (sample.problem && clues.pictures().knows(stem(catalog.listing.entries[sample.entry].name)));
  }
  if (!is_voc) return {};
  const PictureFinder& finder = clues.pictures();
  const archive::TreeOptions& options = request.options.tree;
  const auto work = [&](std::size_t i) {
    parse(all[i], catalog);
    all[i].picture = picture_of(all[i], catalog.listing.entries[all[i].entry].name, finder);
  };
  io::parallel_for(all.size(), options.threads, work, [&] {
    if (options.tick) options.tick(catalog.listing.entries.size());
  });
  std::erase_if(all, [](const Annotation& annotation) { return !annotation.file && !annotation.problem; });
  return all;
}

// Leaves those that have a picture to themselves and can be read, in the order of their pictures.
void drop_unusable(std::vector<Annotation>& all, Labelled& labelled, Catalog& catalog) {
  const auto name_of = [&](std::uint32_t entry) -> auto& { return catalog.listing.entries[entry].name; };
  std::map<std::uint32_t, std::vector<std::uint32_t>> claims;
  for (const Annotation& annotation : all) {
    catalog.label_files.push_back(annotation.entry);
    if (annotation.picture.entry) claims[*annotation.picture.entry].push_back(annotation.entry);
  }
  // One that finds its picture only by the name within it is a leftover, if the picture has its own.
  for (auto& [picture, files] : claims) {
    const auto is_foreign = [&, own = stem(name_of(picture))](std::uint32_t file) {
      return stem(name_of(file)) != own;
    };
    if (!std::ranges::all_of(files, is_foreign)) std::erase_if(files, is_foreign);
  }
  std::erase_if(all, [&](Annotation& annotation) {
    const std::optional<std::uint32_t> picture = annotation.picture.entry;
    if (!picture || std::ranges::count(claims[*picture], annotation.entry) == 0) {
      catalog.problems.push_back(annotation.problem.value_or(
          Problem{name_of(annotation.entry),
                  "is for what " + (picture ? "has another file" : annotation.picture.fault)}));
      return true;
    }
    if (claims[*picture].size() > 1)
      annotation.problem = {name_of(annotation.entry), "is not the only file for its picture"};
    if (!annotation.problem) return false;
    catalog.problems.push_back(
        {annotation.problem->file,
         fmt::format("{}; so {} is no sample", annotation.problem->cause, name_of(*picture))});
    labelled.unusable.push_back(*picture);
    return true;
  });
  std::ranges::sort(all, {}, [](const Annotation& annotation) { return annotation.picture.entry; });
}

std::optional<Finding> read_voc(const Request& request, Clues& clues, Catalog& catalog) {
  if (!request.options.labels.empty() || !request.options.label_field.empty()) return std::nullopt;
  std::vector<Annotation> all = parse_xml_files(request, clues, catalog);
  if (all.empty()) return std::nullopt;
  const std::string sign =
      catalog.listing.entries[all[0].entry].name + (all.size() > 1 ? " and its like" : "");
  Labelled labelled{.list_folder = "main"};
  drop_unusable(all, labelled, catalog);

  const std::size_t field = catalog.schema.add_own(FieldType::objects);
  catalog.schema.own().objects.object_keys = {"difficult", "truncated"};
  std::set<std::string> names;
  for (const Annotation& annotation : all)
    names.insert(annotation.file->names.begin(), annotation.file->names.end());
  const NamedClasses classes(names, request, catalog);
  std::uint64_t objects = 0;
  for (Annotation& annotation : all) {
    VocFile file = std::move(*annotation.file);
    for (const std::string& name : file.names) file.objects.labels.push_back(classes[name]);
    objects += file.names.size();
    Sample sample{*annotation.picture.entry};
    sample.set(field, encode_objects(file.objects, file.frame, catalog.schema.own().objects));
    labelled.items.push_back({std::move(sample)});
  }
  Finding finding = place_samples(std::move(labelled), clues, catalog);
  finding.sign = sign;
  catalog.description = fmt::format("Pascal VOC boxes{}: {}, {}; EXIF rotation is ignored, as by torchvision",
                                    in_splits(catalog), io::count_text(finding.labelled, "image"),
                                    io::count_text(objects, "object"));
  return finding;
}

}  // namespace

const AnnotatedLayout voc_layout{"voc", read_voc};

}  // namespace lumi_pack::layout
