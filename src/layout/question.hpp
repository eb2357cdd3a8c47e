#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "layout/options.hpp"
#include "lumi_pack/error.hpp"
#include "lumi_pack/log.hpp"

// The two ways in which reading a source stops: with commands to choose from, or with a list of problems.
namespace lumi_pack::layout {

/// An error with further lines under its message.
template <class Base>
class WithLines : public Base {
 public:
  WithLines(std::string_view message, const std::vector<std::string>& lines)
      : Base(message), text_(Base::what()) {
    for (const std::string& line : lines) text_ += '\n' + printable(line);
  }
  [[nodiscard]] const char* what() const noexcept override { return text_.c_str(); }

 private:
  std::string text_;
};

/// Thrown by a reader that cannot decide. Each answer is the options that it was given, with the choice made.
/// The user sees whole commands, and what each would pack.
class Question : public WithLines<UsageError> {
 public:
  Question(std::string doubt, std::vector<LayoutOptions> answers);

  [[nodiscard]] const std::string& doubt() const { return doubt_; }
  [[nodiscard]] const std::vector<LayoutOptions>& answers() const { return answers_; }

 private:
  std::string doubt_;
  std::vector<LayoutOptions> answers_;
};

/// The whole command for these options, quoted so that a shell takes each word as it is.
[[nodiscard]] std::string command_line(const LayoutOptions& options);

/// Throws a DataError that lists the first of the problems, if there are any. `way_on` ends it.
void refuse_problems(const std::filesystem::path& source, std::span<const Problem> problems,
                     std::string_view way_on);

}  // namespace lumi_pack::layout
