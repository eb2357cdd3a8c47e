#include "archive/limits.hpp"

#include <fmt/format.h>

#include "lumi_pack/error.hpp"

namespace lumi_pack::archive {

void refuse_expansion(std::string_view where) {
  throw DataError(
      fmt::format("{}: expands past the limit of {} times its size; if you trust it, unpack it first", where,
                  max_expansion));
}

}  // namespace lumi_pack::archive
