#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "dataset/format/file_table.hpp"
#include "io/bytes/checksum.hpp"
#include "layout/catalog.hpp"

// Where a file table keeps a sample's values. The first field's file is the row's own, a class is in its
// record, and each other field has a named column.
namespace lumi_pack::dataset {

/// All that lies beside one picture. With the picture, it is read at once.
constexpr std::uint64_t max_companion_bytes = 1 << 30;

/// Where a file lies that is stored after a sample's first.
struct Beside {
  std::uint32_t offset = 0;  ///< From the start of the first file's content.
  std::uint32_t size = 0;
  std::uint64_t checksum = 0;
  int width = 0;  ///< Of a picture or mask, if it was measured.
  int height = 0;
};

[[nodiscard]] std::string column_of(const Field& field);

/// What the row has for a field that is not the first: its value or, if that is a file, an encoded Beside.
[[nodiscard]] std::string_view stored_value(const FileTable& table, std::size_t row, const Field& field);

/// Nothing if the row has no such file. Throws DataError, with the bare cause, if it is not within its run.
[[nodiscard]] std::optional<Beside> find_beside(const FileTable& table, std::size_t row, const Field& field);

/// Gives the table's last row the `values` of `sample`. `place` says where the file with a given entry lies.
void set_values(FileTable& table, const layout::Sample& sample, const sample::Schema& schema,
                const std::function<Beside(std::uint32_t)>& place);

/// The reverse. `entry_at` gives the entry of the file at a place.
void get_values(const FileTable& table, std::size_t row, const sample::Schema& schema, layout::Sample& sample,
                const std::function<std::uint32_t(const Beside&)>& entry_at);

/// Adds what the row's named columns hold, but neither where files lie nor YOLO's rows. Loader states are
/// tied to such hashes, so this must not change.
void hash_values(const FileTable& table, std::size_t row, const sample::Schema& schema, io::Hasher& hasher);

}  // namespace lumi_pack::dataset
