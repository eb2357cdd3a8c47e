// A pattern is a row of pieces. Matching goes through them from the left, and backs up where a later piece
// fails. A name tries its shortest text first and a star its longest, so that "*_{label}.jpg" and
// "{label}_*.jpg" both give the name as little as they can. Backing up can take exponential time, which a
// budget of steps cuts off.
#include "layout/read/description/pattern.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <array>

#include "io/messages/text.hpp"
#include "lumi_pack/error.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t max_matching_steps = 100'000;

bool is_digit_letter(char letter) { return letter >= '0' && letter <= '9'; }

bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

}  // namespace

class Pattern::Attempt {
 public:
  Attempt(const Pattern& pattern, std::string_view path) : pattern_(pattern), path_(path) {}

  bool run(std::vector<std::string>& values) {
    const std::vector<Piece>& pieces = pattern_.pieces_;
    if (!has_fitting_end() || !from(0, 0)) return false;
    values.assign(pattern_.names_.size(), "");
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      if (pieces[i].name < 0 || pieces[i].repeats >= 0) continue;
      std::string& value = values[pieces[i].name];
      if (!value.empty()) value += '/';
      value += taken_[i];
    }
    return true;
  }

 private:
  [[nodiscard]] bool has_at(std::size_t at, std::string_view text, bool any_case) const {
    if (text.size() > path_.size() - at) return false;
    if (any_case) return ::strncasecmp(path_.data() + at, text.data(), text.size()) == 0;
    return path_.substr(at, text.size()) == text;
  }

  // Most files that do not match show it here, before any backing up.
  [[nodiscard]] bool has_fitting_end() const {
    const Piece& last = pattern_.pieces_.back();
    return last.kind != Piece::Kind::choice ||
           std::ranges::any_of(last.choices, [&](const std::string& text) {
             return text.size() <= path_.size() && has_at(path_.size() - text.size(), text, last.any_case);
           });
  }

  // Whether the rest matches if the piece takes the path from `at` to `end`.
  bool take(std::size_t piece, std::size_t at, std::size_t end) {
    taken_[piece] = path_.substr(at, end - at);
    return from(piece + 1, end);
  }

  bool from(std::size_t index, std::size_t at) {
    if (index == pattern_.pieces_.size()) return at == path_.size();
    if (++steps_ > max_matching_steps)
      pattern_.fail(fmt::format("has too many ways to match {}; spell out more of it", path_));
    const Piece& piece = pattern_.pieces_[index];
    if (piece.repeats >= 0) {
      const std::string_view same = taken_[piece.repeats];
      return has_at(at, same, false) && take(index, at, at + same.size());
    }
    if (piece.kind == Piece::Kind::choice) {
      return std::ranges::any_of(piece.choices, [&](const std::string& text) {
        return has_at(at, text, piece.any_case) && take(index, at, at + text.size());
      });
    }
    if (piece.kind == Piece::Kind::folders) return over_folders(index, at);
    const std::size_t part_end = std::min(path_.find('/', at), path_.size());
    if (piece.kind == Piece::Kind::star) {
      for (std::size_t end = part_end + 1; end-- > at;) {
        if (may_end_at(end) && take(index, at, end)) return true;
      }
      return false;
    }
    for (std::size_t end = at + 1; end <= part_end; ++end) {
      if (piece.kind == Piece::Kind::digits && !is_digit_letter(path_[end - 1])) break;
      if (may_end_at(end) && take(index, at, end)) return true;
    }
    return false;
  }

  bool over_folders(std::size_t index, std::size_t at) {
    for (std::size_t end = at; !take(index, at, end); ++end) {
      end = path_.find('/', end);
      if (end == std::string_view::npos) return false;
    }
    return true;
  }

  [[nodiscard]] bool may_end_at(std::size_t end) const {
    return end == path_.size() || !continues_character(path_[end]) || !io::is_utf8(path_);
  }

  const Pattern& pattern_;
  std::string_view path_;
  std::array<std::string_view, max_pattern_pieces> taken_;
  std::size_t steps_ = 0;
};

Pattern::Pattern(std::string_view text) : text_(text.substr(0, max_pattern_bytes)) {
  if (text.size() > max_pattern_bytes) fail(fmt::format("is past the limit of {} bytes", max_pattern_bytes));
  const std::string typed = io::composed(text);
  text = typed;
  while (text.starts_with("./")) text.remove_prefix(2);
  if (text.empty() || text.ends_with('/')) fail("must name files; end it with something like *.jpg");
  if (text.starts_with('/') || text.starts_with("../")) fail("must start within the source");
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    const bool starts_part = at == 0 || text[at - 1] == '/';
    if (starts_part && (rest == "**" || rest.starts_with("**/"))) {
      pieces_.push_back({Piece::Kind::folders});
      at += rest == "**" ? 0 : 2;
    } else if (rest[0] == '*') {
      if (pieces_.empty() || pieces_.back().kind != Piece::Kind::star) pieces_.push_back({Piece::Kind::star});
    } else if (rest[0] == '{') {
      at = add_braces(text, at);
    } else if (rest[0] == '}') {
      fail("has a } without a {");
    } else if (rest[0] == '\\' && rest.size() > 1) {
      add_letter(text[++at]);
    } else {
      add_letter(rest[0]);
    }
  }
  mark_ending();
  if (pieces_.size() > max_pattern_pieces)
    fail(fmt::format("is past the limit of {} pieces", max_pattern_pieces));
}

void Pattern::add_letter(char letter) {
  const bool ends_in_text = !pieces_.empty() && pieces_.back().choices.size() == 1 && pieces_.back().name < 0;
  if (!ends_in_text) pieces_.push_back({.choices = {""}});
  pieces_.back().choices[0] += letter;
}

// Returns the place of the closing brace.
std::size_t Pattern::add_braces(std::string_view text, std::size_t at) {
  std::string name;
  std::vector<std::string> choices(1);
  bool has_escape = false;
  for (++at; at < text.size() && text[at] != '}'; ++at) {
    if (text[at] == '\\' && at + 1 < text.size()) {
      has_escape = true;
      choices.back() += text[++at];
    } else if (text[at] == ',') {
      choices.emplace_back();
    } else if (text[at] == ':' && name.empty() && choices.size() == 1 && is_field_name(choices[0])) {
      name.swap(choices[0]);
    } else if (text[at] == '{' || text[at] == '*') {
      fail(fmt::format("has a {} within braces", text[at]));
    } else {
      choices.back() += text[at];
    }
  }
  if (at == text.size()) fail("has a { without a }");

  const std::string only = choices.size() == 1 && !has_escape ? choices[0] : "";
  if (name.empty() && choices.size() > 1) {
    pieces_.push_back({.choices = std::move(choices)});
  } else if (name.empty() && only == "0-9") {
    pieces_.push_back({Piece::Kind::digits});
  } else if (name.empty()) {
    if (!is_field_name(only)) fail("needs a name of letters, digits and underscores within its braces");
    add_name(only, {Piece::Kind::shortest});
  } else if (only == "0-9") {
    add_name(name, {Piece::Kind::digits});
  } else if (only == "fold" && name == "label") {
    folds_label_ = true;
    add_name(name, {Piece::Kind::shortest});
  } else {
    if (std::ranges::count(choices, "") > 0) fail(fmt::format("has an empty choice for {{{}}}", name));
    add_name(name, {.choices = std::move(choices)});
  }
  return at;
}

void Pattern::add_name(const std::string& name, Piece piece) {
  piece.name = static_cast<int>(std::ranges::find(names_, name) - names_.begin());
  if (piece.name == std::ssize(names_)) {
    names_.push_back(name);
  } else if (name != "label") {
    piece.repeats = static_cast<int>(std::ranges::find(pieces_, piece.name, &Piece::name) - pieces_.begin());
  }
  pieces_.push_back(std::move(piece));
}

void Pattern::mark_ending() {
  Piece& last = pieces_.back();
  if (last.kind != Piece::Kind::choice || last.name >= 0) return;
  if (last.choices.size() > 1) {
    const std::vector<std::string>& before = pieces_[std::max<std::size_t>(pieces_.size(), 2) - 2].choices;
    last.any_case = before.size() == 1 && before[0].ends_with('.');
    return;
  }
  std::string& text = last.choices[0];
  const std::size_t dot = text.find_last_of("./");
  if (dot == std::string::npos || text[dot] == '/') return;
  Piece ending{.choices = {text.substr(dot)}, .any_case = true};
  text.resize(dot);
  pieces_.push_back(std::move(ending));
}

void Pattern::fail(std::string_view cause) const {
  constexpr std::size_t shown_bytes = 200;
  throw UsageError(fmt::format("the pattern \"{}\" {}", text_.substr(0, shown_bytes), cause));
}

std::size_t Pattern::spelt_bytes() const {
  std::size_t bytes = 0;
  for (const Piece& piece : pieces_) {
    if (piece.kind == Piece::Kind::choice) bytes += piece.any_case ? 1 : piece.choices[0].size();
  }
  return bytes;
}

bool Pattern::match(std::string_view path, std::vector<std::string>& values) const {
  if (Attempt(*this, path).run(values)) return true;
  // macOS writes an accent as a mark of its own, which nobody types.
  const auto is_ascii = [](unsigned char byte) { return byte < 0x80; };
  if (std::ranges::all_of(text_, is_ascii)) return false;
  const std::string typed = io::composed(path);
  return typed != path && Attempt(*this, typed).run(values);
}

std::string literal_pattern(std::string_view text) {
  std::string pattern;
  for (const char letter : text) {
    if (std::string_view("{}*\\=,").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

bool is_field_name(std::string_view text) {
  const auto fits = [](unsigned char letter) {
    return letter >= 0x80 || std::isalnum(letter) || letter == '_';
  };
  return !text.empty() && !is_digit_letter(text[0]) && std::ranges::all_of(text, fits) && io::is_utf8(text);
}

}  // namespace lumi_pack::layout
