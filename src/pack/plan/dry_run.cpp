#include "pack/plan/dry_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "io/messages/text.hpp"
#include "io/threads/parallel.hpp"
#include "layout/common/text_file.hpp"
#include "layout/common/values.hpp"
#include "layout/layouts.hpp"
#include "lumi_pack/log.hpp"
#include "pack/options.hpp"
#include "pack/plan/pixels.hpp"
#include "pack/plan/source.hpp"
#include "pack/plan/training_warnings.hpp"
#include "pack/progress/meter.hpp"

namespace lumi_pack::packing {
namespace {

constexpr std::size_t samples_shown = 3;
constexpr std::size_t lines_shown = 10;

// Empty if the sample has no label.
std::string label_text(const layout::Sample& sample, const layout::Catalog& catalog) {
  const sample::Schema& schema = catalog.schema;
  const Field& field = schema.fields[schema.label];
  if (field.type == FieldType::class_number)
    return sample.label < 0 ? "" : fmt::format("{} ({})", sample.label, schema.classes.at(sample.label));
  const std::string_view value = sample.get(schema.label);
  const sample::Kind& kind = sample::kind_of(field);
  if (value.empty() || kind.count_objects(value) == 0) return "";
  if (field.beside) return catalog.listing.entries[*sample.file(schema.label)].name;
  Column column = sample::make_column(field, 1);
  kind.read(column, 0, {io::as_bytes(value)}, {});
  const std::string text = kind.text(column, sample::summary(schema));
  if (!column.objects.empty()) return text + ", such as " + schema.classes.at(column.objects[0].labels[0]);
  return column.texts.empty() ? text.substr(0, 80) : layout::excerpt(text);
}

SplitInfo summarise(const layout::Split& split, const layout::Catalog& catalog) {
  SplitInfo info{.name = split.name, .samples = split.samples.size(), .unusable = split.unusable};
  const sample::Kind& kind = sample::kind_of(catalog.schema.fields[catalog.schema.label]);
  const bool has_band_files = catalog.schema.is_in_stack(catalog.schema.fields[0]);
  for (const layout::Sample& sample : split.samples) {
    const std::string_view value = sample.get(catalog.schema.label);
    const std::optional<std::size_t> objects = kind.count_objects(value);
    info.bytes += catalog.listing.entries[sample.entry].size;
    if (has_band_files) {
      for (const auto& companion : layout::companions_of(sample, catalog.schema))
        info.bytes += catalog.listing.entries[companion.entry].size;
    }
    info.unlabelled += sample.label < 0 && (value.empty() || objects == 0);
    info.objects += objects.value_or(0);
  }
  return info;
}

// The files that are neither a sample nor stored beside one, by their endings.
std::vector<std::string> other_files(const layout::Catalog& catalog) {
  std::vector<bool> used(catalog.listing.entries.size());
  for (const layout::Split& split : catalog.splits) {
    for (const layout::Sample& sample : split.samples) {
      used[sample.entry] = true;
      for (const auto& companion : layout::companions_of(sample, catalog.schema))
        used[companion.entry] = true;
    }
  }
  for (const std::uint32_t entry : catalog.label_files) used[entry] = true;
  std::map<std::string, layout::Tally> by_ending;
  for (std::size_t entry = 0; entry < used.size(); ++entry) {
    const io::ThinString& name = catalog.listing.entries[entry].name;
    if (!used[entry]) by_ending[layout::extension(name)].add(name);
  }
  std::vector<std::string> lines;
  lines.reserve(by_ending.size());
  for (const auto& [ending, tally] : by_ending)
    lines.push_back(tally.count == 1 ? tally.first
                                     : fmt::format("{} and {} more like it", tally.first,
                                                   io::count_text(tally.count - 1)));
  return lines;
}

std::string section(std::string_view title, const std::vector<std::string>& lines) {
  std::string text = lines.empty() ? "" : fmt::format("\n{}:\n", title);
  for (std::size_t i = 0; i < std::min(lines.size(), lines_shown); ++i)
    text += "  " + printable(lines[i]) + '\n';
  if (lines.size() > lines_shown)
    text += fmt::format("  and {} more\n", io::count_text(lines.size() - lines_shown));
  return text;
}

}  // namespace

PackResult dry_run(const std::filesystem::path& source, const PackOptions& options) {
  (void)settle(options, ".");
  Meter meter(options.progress, "listing");
  // A compressed tar is inflated into a file without a name.
  const archive::TreeOptions tree{options.threads > 0 ? options.threads : io::usable_cores(),
                                  std::filesystem::temp_directory_path(),
                                  [&](std::uint64_t files) { meter.reach(files); }};
  layout::LayoutOptions reading = reading_options(options, tree, {"pack", source});
  reading.quick = true;
  layout::Catalog catalog = read_source(source, reading);
  settle_pixels(catalog);
  if (options.progress)
    options.progress({"listing", catalog.listing.entries.size(), catalog.listing.entries.size()});

  Info info{.format_version = dataset::newest_format_version, .schema = sample::summary(catalog.schema)};
  std::vector<std::string> samples;
  for (const layout::Split& split : catalog.splits) {
    info.splits.push_back(summarise(split, catalog));
    const std::size_t count = std::min(samples_shown, split.samples.size());
    for (std::size_t i = 0; i < count; ++i) {
      const layout::Sample& sample = split.samples[i * split.samples.size() / count];
      const std::string label = label_text(sample, catalog);
      samples.push_back(fmt::format("{}: {} -> {}", split.name, catalog.listing.entries[sample.entry].name,
                                    label.empty() ? "no label" : label));
    }
  }
  PackResult result{.info = info, .problems = catalog.problems, .hidden_files = catalog.listing.hidden};
  std::ranges::copy(catalog.listing.problems, std::back_inserter(result.problems));
  std::vector<std::string> problems;
  problems.reserve(result.problems.size());
  for (const Problem& problem : result.problems) problems.push_back(problem.file + ": " + problem.cause);
  std::vector<std::string> warnings = catalog.warnings;
  std::ranges::move(training_warnings(catalog), std::back_inserter(warnings));
  result.dry_run = fmt::format(
      "Layout {}: {}\n\n{}{}{}{}{}\nThis was a dry run: nothing was written, and no picture was checked.\n",
      catalog.schema.layout, printable(catalog.description), to_text(info), section("Samples", samples),
      section("Left unexplained, and only stored", other_files(catalog)), section("Warnings", warnings),
      section("Problems", problems));
  return result;
}

}  // namespace lumi_pack::packing
