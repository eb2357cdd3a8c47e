#include "layout/read/drawings/drawings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/messages/text.hpp"
#include "layout/common/json.hpp"
#include "layout/common/text_file.hpp"
#include "layout/common/values.hpp"
#include "layout/question.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t max_notes = 256;

// Leaves the drawings that have a picture. Those that share theirs within a split get a problem.
void settle_pictures(std::vector<Drawing>& all, Labelled& labelled, Catalog& catalog) {
  std::map<std::pair<std::uint32_t, std::string>, std::string> firsts;
  for (Drawing& drawing : all) {
    if (drawing.match.entry) {
      const auto [first, is_new] = firsts.try_emplace({*drawing.match.entry, drawing.split}, drawing.place);
      if (!is_new) drawing.problem = {drawing.place, "is for the same picture as " + first->second};
      continue;
    }
    const Problem problem{drawing.place, fmt::format("{} {}", excerpt(drawing.picture), drawing.match.fault)};
    if (drawing.problem || !is_absent(drawing.match)) {
      catalog.problems.push_back(drawing.problem.value_or(problem));
    } else {
      labelled.orphans.push_back({problem, drawing.split});
    }
  }
  std::erase_if(all, [](const Drawing& drawing) { return !drawing.match.entry; });
}

// A note is text or a number if it is so for every picture that has it.
FieldType type_of_note(const std::string& name, const std::vector<Drawing>& all) {
  bool texts = true;
  bool numbers = true;
  for (const Drawing& drawing : all) {
    const auto note = drawing.notes.find(name);
    if (note == drawing.notes.end()) continue;
    texts &= note->second.starts_with('"');
    numbers &= number(note->second).has_value();
  }
  if (texts) return FieldType::text;
  return numbers ? FieldType::float64 : FieldType::json;
}

std::string value_of_note(const std::string& json, FieldType type) {
  if (type == FieldType::json) return json;
  if (type == FieldType::float64) return sample::number_value(number(json).value_or(0));
  const JsonDocument document(json);
  return std::string(document.root().text());
}

void add_notes(const Drawings& drawings, std::span<Sample> samples, Catalog& catalog) {
  std::map<std::string, std::size_t> notes;
  std::map<std::string, std::size_t> files;
  for (const Drawing& drawing : drawings.all) {
    for (const auto& [name, json] : drawing.notes) notes.try_emplace(name);
    for (const auto& [name, entry] : drawing.files) files.try_emplace(name);
  }
  if (notes.size() > max_notes)
    throw DataError(fmt::format("{}: is past the limit of {} fields", drawings.sign, max_notes));
  for (auto& [name, field] : notes)
    field = add_unique_field({name, type_of_note(name, drawings.all)}, catalog);
  for (auto& [name, field] : files)
    field = add_unique_field({name, type_of_file('.' + name), 0, true}, catalog);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    for (const auto& [name, json] : drawings.all[i].notes)
      samples[i].set(notes[name], value_of_note(json, catalog.schema.fields[notes[name]].type));
    for (const auto& [name, entry] : drawings.all[i].files) samples[i].set_file(files[name], entry);
  }
}

// Returns a few words on the label.
std::string label_by_tags(const Drawings& drawings, std::span<Sample> samples, const Request& request,
                          Catalog& catalog) {
  std::vector<std::optional<Names>> names;
  bool several = false;
  for (const Drawing& drawing : drawings.all) {
    names.emplace_back(drawing.tags);
    several |= drawing.tags.size() > 1;
  }
  label_by_names(names, several, drawings.tags, samples, request, catalog);
  return several ? "several classes a picture" : "a class a picture";
}

void keep_tags(const Drawings& drawings, std::span<Sample> samples, Catalog& catalog) {
  const std::size_t field = add_unique_field({"tags", FieldType::json}, catalog);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    std::vector<std::string> tags;
    std::ranges::transform(drawings.all[i].tags, std::back_inserter(tags), json_string);
    samples[i].set(field, json_list(tags));
  }
}

// Empty if there is none.
std::string only_note(const Drawings& drawings, const Request& request) {
  std::set<std::string> names;
  for (const Drawing& drawing : drawings.all) {
    for (const auto& [name, json] : drawing.notes) names.insert(name);
  }
  if (names.size() < 2) return names.empty() ? "" : *names.begin();
  std::vector<LayoutOptions> answers;
  for (const std::string& name : names) answers.emplace_back(request.options).label_field = name;
  throw Question(drawings.sign + " has several fields that could be the label", answers);
}

// Objects come before tags, and those before a note.
std::string label_drawings(Drawings& drawings, std::span<Sample> samples, const Request& request,
                           Catalog& catalog) {
  const auto any_has = [&](auto member) {
    return std::ranges::any_of(drawings.all,
                               [&](const Drawing& drawing) { return !(drawing.*member).empty(); });
  };
  const bool has_tags = any_has(&Drawing::tags);
  const bool has_objects = drawings.of_objects || any_has(&Drawing::objects);
  std::string chosen = request.options.label_field;
  add_notes(drawings, samples, catalog);
  if (has_tags && (chosen == "tags" || (chosen.empty() && !has_objects)))
    return label_by_tags(drawings, samples, request, catalog);
  if (has_tags) keep_tags(drawings, samples, catalog);

  std::string words = "no label";
  if (has_objects) words = io::count_text(label_by_objects(drawings, samples, request, catalog), "object");
  if (chosen.empty() && !has_objects) chosen = only_note(drawings, request);
  if (chosen.empty()) return words;
  catalog.schema.label = catalog.schema.place(chosen);
  return "the field " + catalog.schema.fields[catalog.schema.label].name;
}

}  // namespace

bool is_absent(const PictureFinder::Match& match) { return !match.fault.starts_with("may be"); }

bool is_fit_split_name(std::string_view name) {
  constexpr std::size_t max_bytes = 200;
  return !name.starts_with('.') && name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos &&
         name.size() < max_bytes;
}

Finding read_drawings(Drawings drawings, const Request& request, Clues& clues, Catalog& catalog) {
  Labelled labelled{.list_folder = drawings.list_folder};
  settle_pictures(drawings.all, labelled, catalog);
  std::vector<Sample> samples;
  samples.reserve(drawings.all.size());
  for (const Drawing& drawing : drawings.all) samples.push_back({*drawing.match.entry});
  catalog.schema.upright = drawings.upright;
  const std::string label = label_drawings(drawings, samples, request, catalog);

  for (std::size_t i = 0; i < samples.size(); ++i) {
    Drawing& drawing = drawings.all[i];
    if (!drawing.problem) {
      labelled.items.push_back({std::move(samples[i]), drawing.split});
      continue;
    }
    labelled.unusable.push_back(samples[i].entry);
    catalog.problems.push_back(
        {drawing.problem->file, fmt::format("{}; so {} is no sample", drawing.problem->cause,
                                            catalog.listing.entries[samples[i].entry].name)});
  }
  Finding finding = place_samples(std::move(labelled), clues, catalog);
  finding.sign = drawings.sign;
  catalog.description =
      fmt::format("{} by {}{}: {}, {}; EXIF rotation is {}", drawings.tool, drawings.sign, in_splits(catalog),
                  io::count_text(finding.labelled, "image"), label, drawings.upright ? "applied" : "ignored");
  return finding;
}

}  // namespace lumi_pack::layout
