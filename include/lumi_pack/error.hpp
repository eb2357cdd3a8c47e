#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace lumi_pack {

/// The base of all that this library throws. A message says where, what, and what to do.
/// It is valid UTF-8 with no control codes but the line ends of a list, whatever the file names in it hold.
class Error : public std::runtime_error {
 public:
  explicit Error(std::string_view message);
};

/// An option or argument is wrong. The command exits with status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// The operating system refused a read or a write.
class IoError : public Error {
 public:
  using Error::Error;
};

/// A file's content is damaged, not understood, or past a stated limit.
class DataError : public Error {
 public:
  using Error::Error;
};

/// For how long a read that fails is tried again, unless an option says otherwise.
constexpr double default_retry_seconds = 300;

/// Something wrong with one file that did not stop the work.
struct Problem {
  std::string file;  ///< Its name, followed by ":LINE" where one line is at fault.
  std::string cause;

  friend auto operator<=>(const Problem&, const Problem&) = default;
};

}  // namespace lumi_pack
