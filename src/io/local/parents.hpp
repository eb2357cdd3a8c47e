#pragma once

#include "io/local/audience.hpp"
#include "io/local/paths.hpp"

namespace lumi_pack::io {

/// Leaves those who may pass the folders above `source`, apart from the folders that `dest` lies in too.
inline void narrow_by_parents(Audience& audience, const std::filesystem::path& source,
                              const std::filesystem::path& dest) {
  const std::string target = resolved(dest).string() + '/';
  for (auto folder = resolved(source).parent_path();
       folder.has_relative_path() && !target.starts_with(folder.string() + '/');
       folder = folder.parent_path()) {
    struct stat status{};
    if (::stat(folder.c_str(), &status) != 0) continue;
    status.st_mode |= S_IRGRP | S_IROTH;  // Passing a folder needs no right to list it.
    audience.narrow(status);
  }
}

}  // namespace lumi_pack::io
