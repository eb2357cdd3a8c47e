// A question to the user. Each proposal is read in full before it is shown, so every command that is printed
// works, and its counts are those that it gives.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <set>

#include "io/messages/text.hpp"
#include "layout/common/text_file.hpp"
#include "layout/propose/trials.hpp"
#include "layout/question.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t max_offers = 8;
constexpr std::size_t max_offers_tried = 24;
constexpr std::size_t classes_shown = 4;
constexpr std::size_t fields_shown = 4;
constexpr std::size_t notes_shown = 2;

std::string counts_of_reading(const Catalog& reading, const archive::Listing& listing) {
  std::vector<std::string> splits;
  std::vector<bool> used(listing.entries.size());
  for (const Split& split : reading.splits) {
    splits.push_back(fmt::format("{} {}", split.name, io::count_text(split.samples.size())));
    for (const Sample& sample : split.samples) {
      used[sample.entry] = true;
      for (const Companion& companion : companions_of(sample, reading.schema)) used[companion.entry] = true;
    }
  }
  if (splits.size() > max_offers) splits = {splits[0], io::count_text(splits.size() - 1, "more split")};
  std::string text = fmt::to_string(fmt::join(splits, ", "));
  if (const std::vector<std::string>& classes = reading.schema.classes; !classes.empty()) {
    const std::size_t shown = std::min(classes.size(), classes_shown);
    text +=
        fmt::format("; {}: {}{}", io::count_text(classes.size(), "class"),
                    fmt::join(std::span(classes).first(shown), ", "), shown < classes.size() ? ", ..." : "");
  }
  std::uint64_t left_out = 0;
  for (std::size_t entry = 0; entry < used.size(); ++entry)
    left_out += !used[entry] && is_picture(listing.entries[entry].name) ? 1 : 0;
  if (left_out > 0) text += fmt::format("; leaves out {}", io::count_text(left_out, "picture"));
  return text;
}

// Empty if the sample has none.
std::string value_of_example(const Sample& sample, std::size_t place, const Schema& schema,
                             const archive::Listing& listing) {
  const Field& field = schema.fields[place];
  const std::string_view value = sample.get(place);
  if (field.type == FieldType::class_number && field.own)
    return sample.label < 0 ? "" : "the class " + schema.classes.at(sample.label);
  if (value.empty()) return "";
  if (field.beside) return fmt::format("{} {}", field.name, listing.entries[*sample.file(place)].name);
  if (field.type == FieldType::text) return fmt::format("{} {}", field.name, excerpt(value));
  if (field.type == FieldType::int64 && field.length == 0)
    return fmt::format("{} {}", field.name, io::ByteReader(io::as_bytes(value)).get<std::int64_t>());
  return field.name;
}

std::string example_of_reading(const Catalog& reading, const archive::Listing& listing) {
  const Schema& schema = reading.schema;
  const std::vector<Sample>& samples = reading.splits[0].samples;
  const Sample& sample = samples[samples.size() / 2];
  std::vector<std::string> values{value_of_example(sample, schema.label, schema, listing)};
  for (std::size_t place = 1; place < schema.fields.size(); ++place) {
    if (place != schema.label) values.push_back(value_of_example(sample, place, schema, listing));
  }
  std::erase(values, "");
  if (values.size() > fields_shown) {
    values.resize(fields_shown);
    values.emplace_back("more");
  }
  if (values.empty()) values.emplace_back("no label");
  return fmt::format("{} has {}", listing.entries[sample.entry].name, fmt::join(values, ", "));
}

// A list of problems is cut down to its first.
std::string first_lines(std::string message) {
  if (const std::size_t end = message.find("\n "); end != std::string::npos) message.erase(end, 2);
  return message.substr(0, message.find('\n'));
}

struct Offer {
  std::vector<std::string> lines;  // A blank one, the command, and what it would pack.
  bool has_problems = false;
};

Offer offer_of(const LayoutOptions& options, const Catalog& reading, const archive::Listing& listing) {
  const std::vector<Problem>& problems = reading.problems.empty() ? listing.problems : reading.problems;
  Offer made{{"", "  " + command_line(options), "      " + counts_of_reading(reading, listing),
              "      " + example_of_reading(reading, listing)},
             !problems.empty()};
  if (made.has_problems) {
    made.lines[1] += " --no-strict";
    made.lines.push_back(fmt::format("      {}, such as {}: {}", io::count_text(problems.size(), "problem"),
                                     problems[0].file, problems[0].cause));
  }
  return made;
}

}  // namespace

void offer(const std::string& doubt, std::vector<LayoutOptions> proposals, std::vector<std::string> notes,
           Trials& trials) {
  std::deque<LayoutOptions> waiting(proposals.begin(), proposals.end());
  std::set<std::vector<std::string>> tried;
  std::set<std::vector<std::string>> outcomes;
  std::vector<Offer> offers;
  while (!waiting.empty() && offers.size() < max_offers && tried.size() < max_offers_tried) {
    LayoutOptions options = std::move(waiting.front());
    waiting.pop_front();
    if (!tried.insert(options.words()).second) continue;
    try {
      Catalog reading = trials.as_told(options).reading;
      complete(reading);
      const bool has_one_class =
          reading.schema.label_is(FieldType::class_number) && reading.schema.classes.size() == 1;
      if (reading.splits.empty() || (has_one_class && !options.match.empty())) continue;
      Offer made = offer_of(options, reading, trials.catalog().listing);
      // Folds of one dataset differ in neither their counts nor, perhaps, their example.
      std::vector<std::string> outcome = options.splits;
      outcome.insert(outcome.end(), {made.lines[2], made.lines[3], options.labels, options.label_field});
      if (outcomes.insert(outcome).second) offers.push_back(std::move(made));
    } catch (const Question& question) {
      waiting.insert(waiting.begin(), question.answers().begin(), question.answers().end());
    } catch (const IoError&) {
      throw;
    } catch (const Error& error) {
      const std::string note = first_lines(error.what());
      if (std::ranges::count(notes, note) == 0) notes.push_back(note);
    }
  }
  std::ranges::stable_sort(offers, {}, &Offer::has_problems);
  std::vector<std::string> lines;
  for (const Offer& each : offers) lines.insert(lines.end(), each.lines.begin(), each.lines.end());
  lines.emplace_back();
  notes.resize(std::min(notes.size(), notes_shown));
  for (const std::string& note : notes) lines.push_back("Another reading failed: " + first_lines(note));
  lines.emplace_back("--match describes any other tree, --labels adds a table, and --split states a split.");
  lines.emplace_back("In Python they are match=, labels= and split=.");
  throw WithLines<UsageError>(doubt + (offers.empty() ? "." : ". Run the command that reads it as you mean:"),
                              lines);
}

}  // namespace lumi_pack::layout
