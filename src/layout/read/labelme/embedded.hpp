#pragma once

#include "layout/catalog.hpp"

// Labelme can save a picture within its JSON file, so a source may have no picture file at all.
namespace lumi_pack::layout {

/// Lists such a picture beside its JSON file, unless the source has it as a file too.
void add_embedded_pictures(const archive::TreeOptions& options, Catalog& catalog);

/// A tree that also reads the entries which that adds.
[[nodiscard]] std::shared_ptr<const archive::Tree> with_embedded_pictures(
    std::shared_ptr<const archive::Tree> tree);

}  // namespace lumi_pack::layout
