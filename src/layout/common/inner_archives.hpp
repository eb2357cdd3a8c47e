#pragma once

#include <set>

#include "layout/catalog.hpp"

namespace lumi_pack::layout {

/// For each entry, whether it is an archive that is part of the dataset, and does not only lie beside one.
[[nodiscard]] std::vector<bool> archives_to_open(const archive::Listing& listing);

/// Lists the content of the archives that are the dataset in their place. Those that only lie beside one stay
/// files, with a warning.
void open_inner_archives(const archive::TreeOptions& options, Catalog& catalog);

/// The folders that stand for opened archives with files of their own, each with its last slash.
[[nodiscard]] std::set<std::string> folders_of_archives(const archive::Listing& listing);

/// Whether the source is a Parquet file, or some of its files came out of one.
[[nodiscard]] bool has_opened_parquet(const std::filesystem::path& source, const archive::Listing& listing);

}  // namespace lumi_pack::layout
