#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "io/bytes/bytes.hpp"

namespace lumi_pack::test {

/// A fresh folder, removed with all that it holds.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// Makes the folders on the way.
void write_file(const std::filesystem::path& path, std::string_view content);
void write_file(const std::filesystem::path& path, io::ByteSpan content);

io::Bytes read_file(const std::filesystem::path& path);

io::Bytes random_bytes(std::size_t count, std::uint64_t seed);

/// The folder of real data that LUMI_PACK_TEST_DATA names, if it is set.
std::optional<std::filesystem::path> real_data();

}  // namespace lumi_pack::test
