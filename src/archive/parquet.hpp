#pragma once

#include <functional>
#include <string_view>

#include "archive/region.hpp"

// A Parquet file that holds pictures is read as an archive: a file for each picture, and a metadata.jsonl
// with the other columns. One that holds none is a table. The functions throw DataError.
namespace lumi_pack::archive {

inline constexpr std::string_view parquet_magic = "PAR1";

[[nodiscard]] bool is_parquet(std::string_view name);

/// Gives `sink` that archive as a tar, which is empty if the file holds no picture.
void parquet_as_tar(const Region& file, const io::Sink& sink);

/// Gives `sink` a table as JSON Lines. `stream` gives its sink the file, which `name` is for messages.
void parquet_as_rows(const std::string& name, const std::function<void(const io::Sink&)>& stream,
                     const io::Sink& sink);

/// Throws the error for a source whose Parquet file, and all else, holds no picture.
[[noreturn]] void refuse_parquet_without_pictures(std::string_view name);

}  // namespace lumi_pack::archive
