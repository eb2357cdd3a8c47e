#pragma once

#include "dataset/format/file_table.hpp"
#include "layout/catalog.hpp"

// What format versions 1 and 2 stored, as version 3 has it. Only the readers of a manifest, a table and a
// saved catalog call these, so nothing behind them asks for a version. They throw DataError with the bare
// cause.
namespace lumi_pack::dataset {

/// Those versions told the kind of label by flags, as the public Schema still does.
[[nodiscard]] sample::Schema migrate_schema(const Schema& flags);

/// Their index is one table, by id, and not in pages.
[[nodiscard]] FileTable migrate_index(io::ByteSpan bytes, std::size_t shard_count);

/// They kept no `source_size`. This is the record's own, or -1 if the pack's `resize` may have shrunk it.
[[nodiscard]] std::array<std::int32_t, 2> migrate_source_size(const Record& record, int resize);

/// They kept YOLO's rows in a column of numbers, and not with other objects.
void migrate_rows(const Runs<std::vector<float>>& rows, NamedColumns& columns);

/// Their saved catalog has each sample's rows after its class.
void migrate_rows(io::ByteReader& in, const sample::Schema& schema, layout::Sample& sample);
/// All other values follow at its end, unless it is of version 1.
void migrate_values(io::ByteReader& in, layout::Catalog& catalog);

}  // namespace lumi_pack::dataset
