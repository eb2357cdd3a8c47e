#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace lumi_pack::layout {

constexpr std::size_t max_pattern_bytes = 4096;
constexpr std::size_t max_pattern_pieces = 64;

/// A path with holes, as `--match` takes it. Any number of threads may use it.
///
///     {name}        the shortest text within one part of the path; repeated, the same text again
///     {name:0-9}    digits alone              {name:a,b}  one of these    {0-9} and {a,b} are unnamed
///     {label:fold}  as {label}, and classes that differ only in case, spaces or underscores are one
///     *             any text within one part  **          any folders         \x     the letter x itself
///
/// The ending of a file matches in any letter case.
class Pattern {
 public:
  /// Throws UsageError if it is malformed or past a limit.
  explicit Pattern(std::string_view text);

  [[nodiscard]] const std::string& text() const { return text_; }
  /// Each once, in the order of their first use.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// How much of a path it spells out. Of two patterns that match a file, this says which is meant.
  [[nodiscard]] std::size_t spelt_bytes() const;
  [[nodiscard]] bool spells_ending() const { return pieces_.back().any_case; }
  [[nodiscard]] bool folds_label() const { return folds_label_; }

  /// If it matches, `values` has the text of each of `names`. The parts of a repeated {label} are joined by
  /// "/". Throws UsageError where trying all ways to match would take too long.
  [[nodiscard]] bool match(std::string_view path, std::vector<std::string>& values) const;

 private:
  struct Piece {
    enum class Kind { choice, shortest, digits, star, folders };
    Kind kind = Kind::choice;
    std::vector<std::string> choices;  // Plain text is a choice of one.
    int name = -1;                     // Its place in `names_`.
    int repeats = -1;                  // The earlier piece whose text it must have.
    bool any_case = false;
  };
  class Attempt;

  void add_letter(char letter);
  std::size_t add_braces(std::string_view text, std::size_t at);
  void add_name(const std::string& name, Piece piece);
  void mark_ending();
  [[noreturn]] void fail(std::string_view cause) const;

  std::string text_;
  std::vector<Piece> pieces_;
  std::vector<std::string> names_;
  bool folds_label_ = false;
};

/// The pattern that matches this text and no other.
[[nodiscard]] std::string literal_pattern(std::string_view text);

/// Whether a field or a hole may be called so: letters, digits and underscores, and no digit first.
[[nodiscard]] bool is_field_name(std::string_view text);

}  // namespace lumi_pack::layout
