#pragma once

#include "dataset/format/columns.hpp"
#include "layout/catalog.hpp"

// A catalog as columns, so that another process need not list the source again. All but `tree` is kept.
namespace lumi_pack::dataset {

void write_catalog(const layout::Catalog& catalog, ColumnWriter& out);

/// Throws DataError with the bare cause.
[[nodiscard]] layout::Catalog read_saved_catalog(ColumnReader& in);

/// `columns` followed by their checksum, for a file that no manifest vouches for.
[[nodiscard]] io::Bytes seal(io::Bytes columns);
/// The reverse. Throws DataError with the bare cause.
[[nodiscard]] io::ByteSpan unseal(io::ByteSpan sealed);

}  // namespace lumi_pack::dataset
