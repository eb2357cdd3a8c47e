#include "layout/question.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/messages/text.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t problems_listed = 10;

std::string shell_word(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return (letter < 0x80 && std::isalnum(letter) != 0) ||
           std::string_view("-_./:,+=@").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && !word.starts_with('=') && std::ranges::all_of(word, is_plain))
    return std::string(word);
  // What a terminal cannot show is written as \xNN, which a shell reads back only within $'...'.
  const bool shows = printable(word) == word;
  std::string quoted = shows ? "'" : "$'";
  for (const char letter : word) {
    if (shows && letter == '\'') {
      quoted += R"('\'')";
    } else if (shows || is_plain(letter)) {
      quoted += letter;
    } else {
      quoted += fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
    }
  }
  return quoted + '\'';
}

std::vector<std::string> command_lines(const std::vector<LayoutOptions>& answers) {
  std::vector<std::string> lines;
  lines.reserve(answers.size());
  for (const LayoutOptions& answer : answers) lines.push_back("  " + command_line(answer));
  return lines;
}

}  // namespace

Question::Question(std::string doubt, std::vector<LayoutOptions> answers)
    : WithLines(doubt + ". Choose one of these:", command_lines(answers)),
      doubt_(std::move(doubt)),
      answers_(std::move(answers)) {}

std::string command_line(const LayoutOptions& options) {
  std::string line = "lumi-pack";
  for (const std::string& word : options.command) line += ' ' + shell_word(word);
  for (const std::string& word : options.words()) line += ' ' + shell_word(word);
  return line;
}

void refuse_problems(const std::filesystem::path& source, std::span<const Problem> problems,
                     std::string_view way_on) {
  if (problems.empty()) return;
  std::vector<std::string> lines;
  for (const Problem& problem : problems.first(std::min(problems.size(), problems_listed)))
    lines.push_back(fmt::format("  {}: {}", problem.file, problem.cause));
  if (problems.size() > problems_listed)
    lines.push_back(fmt::format("  and {} more", io::count_text(problems.size() - problems_listed)));
  lines.emplace_back(way_on);
  throw WithLines<DataError>(
      fmt::format("{}: has {}:", source.string(), io::count_text(problems.size(), "problem")), lines);
}

}  // namespace lumi_pack::layout
