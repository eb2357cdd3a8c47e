#include "layout/common/text_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "io/messages/text.hpp"
#include "io/storage/storage.hpp"

namespace lumi_pack::layout {
namespace {

bool is_space(char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }

// The length of the white space character that `text` begins with, or 0.
std::size_t space_bytes(std::string_view text) {
  if (!text.empty() && is_space(text.front())) return 1;
  return text.starts_with(no_break_space) ? no_break_space.size() : 0;
}

io::Bytes read_entry(const Catalog& catalog, std::uint32_t index, std::uint64_t limit_bytes) {
  const archive::Entry& entry = catalog.listing.entries[index];
  if (entry.size > limit_bytes) {
    throw TextError({entry.name, fmt::format("is {}, and the limit for such a file is {}",
                                             io::size_text(entry.size), io::size_text(limit_bytes))});
  }
  return catalog.tree->read(entry, limit_bytes);
}

}  // namespace

TextError::TextError(Problem problem)
    : DataError(problem.file + ": " + problem.cause), problem_(std::move(problem)) {}

TextFile::TextFile(std::string name, io::ByteSpan bytes) : name_(std::move(name)) {
  std::string_view rest = io::as_text(bytes);
  if (!io::is_utf8(rest) || rest.find('\0') != std::string_view::npos) {
    throw TextError({name_, std::string(not_utf8)});
  }
  if (rest.starts_with("\xef\xbb\xbf")) rest.remove_prefix(3);
  text_.reserve(rest.size());
  for (std::size_t end = 0; (end = rest.find('\r')) != std::string_view::npos;) {
    text_ += rest.substr(0, end);
    // Python's csv module writes "\r\r\n" on Windows.
    const std::size_t next = std::min(rest.find_first_not_of('\r', end), rest.size());
    rest.remove_prefix(next);
    if (!rest.starts_with('\n')) text_.append(next - end, '\n');
  }
  text_ += rest;
}

TextFile::TextFile(const Catalog& catalog, std::uint32_t entry, std::uint64_t limit_bytes)
    : TextFile(catalog.listing.entries[entry].name, read_entry(catalog, entry, limit_bytes)) {}

TextFile::TextFile(const std::filesystem::path& path, std::uint64_t limit_bytes)
    : TextFile(path.string(), io::read_file(path, limit_bytes)) {}

std::vector<Line> TextFile::lines() const& {
  std::vector<Line> found;
  std::string_view rest = text_;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    const std::size_t end = std::min(rest.find('\n'), rest.size() - 1) + 1;
    if (const std::string_view text = trimmed(rest.substr(0, end)); !text.empty())
      found.push_back({number, text});
    rest.remove_prefix(end);
  }
  return found;
}

std::string TextFile::place(std::size_t line) const { return fmt::format("{}:{}", name_, line); }

void TextFile::fail(std::size_t line, std::string cause) const {
  throw TextError({place(line), std::move(cause)});
}

std::string_view trimmed(std::string_view text) {
  while (const std::size_t bytes = space_bytes(text)) text.remove_prefix(bytes);
  while (!text.empty() && (is_space(text.back()) || text.ends_with(no_break_space))) {
    text.remove_suffix(is_space(text.back()) ? 1 : no_break_space.size());
  }
  return text;
}

std::string_view unquoted(std::string_view text) {
  text = trimmed(text);
  const bool quoted = text.size() >= 2 && text.front() == '"' && text.find('"', 1) == text.size() - 1;
  return quoted ? trimmed(text.substr(1, text.size() - 2)) : text;
}

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> found;
  while (!(text = trimmed(text)).empty()) {
    std::size_t end = 1;
    while (end < text.size() && space_bytes(text.substr(end)) == 0) ++end;
    found.push_back(text.substr(0, end));
    text.remove_prefix(end);
  }
  return found;
}

std::pair<std::string_view, std::string_view> first_cell(std::string_view row) {
  row = trimmed(row);
  std::size_t end = row.starts_with('"') ? std::min(row.find('"', 1), row.size()) : 0;
  while (end < row.size() && row[end] != ',' && row[end] != ';' && space_bytes(row.substr(end)) == 0) ++end;
  std::string_view rest = trimmed(row.substr(end));
  if (rest.starts_with(',') || rest.starts_with(';')) rest.remove_prefix(1);
  return {unquoted(row.substr(0, end)), unquoted(rest)};
}

std::optional<double> number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  constexpr std::string_view typeset_minus = "\u2212";
  if (text.starts_with(typeset_minus) && !text.substr(typeset_minus.size()).starts_with(typeset_minus))
    return number('-' + std::string(text.substr(typeset_minus.size())));
  std::string dotted;
  if (const std::size_t comma = text.find(','); comma != std::string_view::npos) {
    if (comma == 0 || comma + 1 == text.size()) return std::nullopt;
    dotted = text;
    dotted[comma] = '.';
    text = dotted;
  }
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<int> whole_number(std::string_view text) {
  const std::optional<double> value = number(text);
  if (!value || *value < 0 || *value > std::numeric_limits<int>::max() || *value != std::floor(*value)) {
    return std::nullopt;
  }
  return static_cast<int>(*value);
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t most = 80;
  return fmt::format("\"{}{}\"", text.substr(0, most), text.size() > most ? "..." : "");
}

std::vector<std::string> read_names(const TextFile& file) {
  std::vector<std::string> names;
  for (const Line& line : file.lines()) names.emplace_back(unquoted(line.text));
  return names;
}

}  // namespace lumi_pack::layout
