#pragma once

#include "layout/catalog.hpp"

// Google Drive hands out a large folder "birds" as several zips, "birds-DATE-001.zip" and so on, each of
// which has a folder "birds" with some of the files.
namespace lumi_pack::layout {

/// Whether a folder's name ends as those of such parts do.
[[nodiscard]] bool is_numbered_part(std::string_view name);

/// Makes the one folder of such parts again, whether they are archives or were unpacked.
void join_numbered_parts(Catalog& catalog);

/// A tree that also reads the entries which that has renamed.
[[nodiscard]] std::shared_ptr<const archive::Tree> with_joined_parts(
    std::shared_ptr<const archive::Tree> tree);

}  // namespace lumi_pack::layout
