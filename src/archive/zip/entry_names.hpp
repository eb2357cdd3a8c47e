#pragma once

#include <string>
#include <string_view>

namespace lumi_pack::archive {

/// What a zip says of one name.
struct StoredName {
  std::string_view bytes;
  bool is_stated_utf8 = false;
  bool from_unix = false;
};

/// The name as UTF-8, with "/" between its parts. Windows writes names in its computer's code page, which a
/// zip does not state, so `encoding` must: without it, such a name is a UsageError that names `zip`. A name
/// from Unix keeps its bytes unless `encoding` is given.
[[nodiscard]] std::string entry_name(const StoredName& name, const std::string& encoding,
                                     std::string_view zip);

}  // namespace lumi_pack::archive
