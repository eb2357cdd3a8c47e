#include "layout/read/masks/legend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "io/messages/text.hpp"
#include "layout/common/name_words.hpp"
#include "layout/common/text_file.hpp"
#include "layout/read/yolo/search.hpp"

namespace lumi_pack::layout {
namespace {

struct Entry {
  std::string name;
  std::vector<int> numbers;
  std::string line;
};

// Without separators, the words at either end that are numbers stand apart from the name.
std::vector<std::string_view> cells_of(std::string_view line) {
  std::vector<std::string_view> cells;
  if (line.find_first_of(",;:\t|") == std::string_view::npos) return words(line);
  for (std::size_t start = 0, end = 0; start <= line.size(); start = end + 1) {
    end = std::min(line.find_first_of(",;:\t|", start), line.size());
    const std::vector<std::string_view> inner = words(line.substr(start, end - start));
    std::ranges::all_of(inner, is_digits) ? (void)cells.insert(cells.end(), inner.begin(), inner.end())
                                          : cells.push_back(line.substr(start, end - start));
  }
  return cells;
}

Entry parse_line(const std::string& line) {
  Entry entry{.line = line};
  for (std::string_view cell : cells_of(line)) {
    cell = trimmed(cell);
    cell.remove_prefix(std::min(cell.find_first_not_of("\"(["), cell.size()));
    cell = trimmed(cell.substr(0, cell.find_last_not_of("\")]") + 1));
    int colour = 0;
    if (cell.size() == 7 && cell[0] == '#' &&
        std::from_chars(&cell[1], cell.data() + 7, colour, 16).ptr == cell.data() + 7) {
      entry.numbers.insert(entry.numbers.end(), {colour >> 16 & 255, colour >> 8 & 255, colour & 255});
    } else if (const std::optional<int> value = whole_number(cell); value && *value < 256) {
      entry.numbers.push_back(*value);
    } else if (!cell.empty()) {
      entry.name += (entry.name.empty() ? "" : " ") + std::string(cell);
    }
  }
  return entry;
}

bool is_legend(std::string_view path) {
  if (is_names_file(path)) return true;
  return is_one_of(extension(path), {"txt", "csv", "tsv"}) &&
         is_one_of(squeezed(stem(path)),
                   {"classes", "classnames", "labels", "labelmap", "classdict", "classdictseg",
                    "labelclassdict", "labelcolors", "colormap", "codes"});
}

}  // namespace

Legend parse_legend(std::string file, const std::vector<std::string>& lines) {
  std::vector<Entry> entries;
  for (const std::string& line : lines) {
    // labelme lists "__ignore__" first, for the value -1.
    if (line.starts_with("# ") || line == "__ignore__") continue;
    if (Entry entry = parse_line(line); !entry.name.empty() || !entry.numbers.empty())
      entries.push_back(std::move(entry));
  }
  Legend legend{std::move(file)};
  // What stands above the first line with as many numbers as the last is a title or a header.
  const std::size_t count =
      entries.empty() || entries.back().name.empty() ? 0 : entries.back().numbers.size();
  const auto fits = [&](const Entry& entry) { return entry.numbers.size() == count; };
  const auto first = std::ranges::find_if(entries, fits);
  if (count == 0 || count == 2 ||
      (count == 1 &&
       (first - entries.begin() > 2 || !std::all_of(first, entries.end(), fits) ||
        (first != entries.begin() && entries[0].line.find_first_of(",;\t:") == std::string::npos &&
         first[-1].line.find_first_of(",;\t:") == std::string::npos)))) {
    for (const Entry& entry : entries) legend.names.push_back(entry.line);
    return legend;
  }
  for (auto entry = first; entry != entries.end(); ++entry) {
    if (!fits(*entry))
      throw DataError(fmt::format("{}: expected a name and a colour from 0,0,0 to 255,255,255, found {}",
                                  legend.file, excerpt(entry->line)));
    const std::vector<int>& numbers = entry->numbers;
    const std::size_t value = count == 1 ? numbers[0] : legend.names.size();
    legend.names.resize(std::max(legend.names.size(), value + 1));
    legend.names[value] = entry->name;
    if (count >= 3)
      legend.colours.push_back(numbers[count - 3] << 16 | numbers[count - 2] << 8 | numbers[count - 1]);
  }
  if (legend.colours.size() > 255)
    throw DataError(legend.file + ": is past the limit of 255 classes for masks");
  return legend;
}

Legend find_legend(const Request& request, Catalog& catalog) {
  if (!request.classes.empty()) return parse_legend(request.options.classes.string(), request.classes);
  Legend found;
  for (const std::uint32_t entry : shallowest_first(catalog.listing, is_legend)) {
    const TextFile file(catalog, entry, max_table_bytes);
    const std::vector<std::string> lines = read_names(file);
    if (lines.size() > 300) continue;  // It is about the pictures.
    Legend legend = parse_legend(file.name(), lines);
    catalog.label_files.push_back(entry);
    if (!found.names.empty() && legend.names != found.names) {
      throw UsageError(
          fmt::format("{} and {} name different classes; --classes FILE decides", found.file, legend.file));
    }
    if (found.colours.empty()) found = std::move(legend);
  }
  return found;
}

}  // namespace lumi_pack::layout
