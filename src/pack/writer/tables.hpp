#pragma once

#include <string>
#include <string_view>

#include "layout/catalog.hpp"

// What a Writer stores so that its files, once unpacked, give the same pack again. A *part* is a folder
// within a split's, with the files of samples, a row of JSON for each sample, and their schema.
namespace lumi_pack::packing {

constexpr std::string_view rows_name = "samples.jsonl";
constexpr std::string_view schema_name = "lumi-pack-schema.json";
/// At the top, so that such a source is known without listing it.
constexpr std::string_view sign_name = "lumi-pack-written.txt";
constexpr std::string_view sign_text = "Each samples.jsonl below has a row for each sample in its folder.\n";

[[nodiscard]] std::string schema_text(const sample::Schema& schema);
void write_rows(const layout::Catalog& catalog, const layout::Split& split, const io::Sink& sink);

[[nodiscard]] bool has_parts(const archive::Listing& listing);
/// Throws DataError, which names the file and the row.
[[nodiscard]] layout::Catalog read_parts(std::shared_ptr<const archive::Tree> tree, archive::Listing listing);

}  // namespace lumi_pack::packing
