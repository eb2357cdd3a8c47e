#include "support/files.hpp"

#include <cerrno>
#include <cstdlib>
#include <fstream>

#include "io/bytes/random.hpp"
#include "io/local/system.hpp"

namespace lumi_pack::test {

TempFolder::TempFolder() {
  std::string name = std::filesystem::temp_directory_path() / "lumi-pack-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) io::fail(name, "create", errno);
  path_ = name;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void write_file(const std::filesystem::path& path, std::string_view content) {
  std::filesystem::create_directories(path.parent_path());
  if (!(std::ofstream(path, std::ios::binary) << content << std::flush)) io::fail(path, "write", errno);
}

void write_file(const std::filesystem::path& path, io::ByteSpan content) {
  write_file(path, io::as_text(content));
}

io::Bytes read_file(const std::filesystem::path& path) {
  io::Bytes bytes(std::filesystem::file_size(path));
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(bytes.data()), bytes.size());
  return bytes;
}

io::Bytes random_bytes(std::size_t count, std::uint64_t seed) {
  io::Random random{seed};
  io::Bytes bytes(count);
  for (std::uint8_t& byte : bytes) byte = random.next();
  return bytes;
}

std::optional<std::filesystem::path> real_data() {
  const char* folder = std::getenv("LUMI_PACK_TEST_DATA");
  if (folder == nullptr || *folder == '\0') return std::nullopt;
  return folder;
}

}  // namespace lumi_pack::test
