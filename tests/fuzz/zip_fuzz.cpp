// The input is a zip file. Any input gives offsets that lie within it, or a DataError. As the name of
// an entry, it gives UTF-8 or a question.
#include <cstdlib>

#include "archive/zip/entry_names.hpp"
#include "archive/zip/offsets.hpp"
#include "io/messages/text.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace lumi_pack;
  static const auto file = std::make_shared<const archive::TemporaryFile>("");
  file->write(0, {data, size});
  const archive::Region zip(file, 0, size, "input");
  try {
    for (const archive::ZipPlace& place : archive::zip_places(zip)) {
      if (place.header_offset >= size) std::abort();
      if (archive::zip_data_offset(zip, place.header_offset, "entry") <= place.header_offset) std::abort();
    }
  } catch (const DataError& error) {
    // The parser's own bounds come before those of the buffers, whose message names no file.
    if (!std::string_view(error.what()).starts_with("input: ")) std::abort();
  }
  try {
    if (!io::is_utf8(archive::entry_name({io::as_text({data, size})}, "cp932", "input"))) std::abort();
  } catch (const UsageError&) {
    return 0;
  }
  return 0;
}
