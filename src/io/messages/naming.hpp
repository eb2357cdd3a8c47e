#pragma once

#include <string>
#include <string_view>

#include "lumi_pack/error.hpp"

namespace lumi_pack::io {

/// Calls `parse`, and puts `file` in front of the bare cause that it may throw as a DataError.
template <class Parse>
auto naming(std::string_view file, Parse&& parse) {
  try {
    return parse();
  } catch (const DataError& error) {
    throw DataError(std::string(file) + ": " + error.what());
  }
}

/// The reverse, for a report: the error's message without `file` in front.
inline std::string cause_of(const Error& error, std::string_view file) {
  const std::string_view message = error.what();
  const std::string start = std::string(Error(file).what()) + ": ";
  const std::size_t found = message.find(start);
  return std::string(found == message.npos ? message : message.substr(found + start.size()));
}

}  // namespace lumi_pack::io
