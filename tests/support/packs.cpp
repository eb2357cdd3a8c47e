#include "support/packs.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "image/codecs/encode.hpp"
#include "lumi_pack/log.hpp"

namespace lumi_pack::test {

io::Bytes picture(int height, int width, std::uint64_t seed, std::string_view how) {
  const Shape shape{height, width, 3};
  return image::encode({shape, random_bytes(shape.elements(), seed)}, how, 80).bytes;
}

void draw_classes(const std::filesystem::path& folder, int count, int classes, int side,
                  std::string_view how) {
  for (int i = 0; i < count; ++i) {
    write_file(folder / fmt::format("c{:03}/{:05}.{}", i * classes / count, i, how),
               picture(side, side, i, how));
  }
}

Files files_in(const std::filesystem::path& folder) {
  Files files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    const std::string name = entry.path().lexically_relative(folder);
    if (entry.is_regular_file()) files[name] = read_file(entry);
    if (entry.is_directory() && is_empty(entry)) files[name + '/'] = {};
  }
  return files;
}

LogLines::LogLines() {
  set_log_handler([this](LogLevel, std::string_view line) { text.append(line).push_back('\n'); });
}

LogLines::~LogLines() { set_log_handler({}); }

Workspace::Workspace() {
  io::system_calls().fsync = [](int) { return 0; };
}

Seen::Seen(const Batch& batch)
    : ids(batch.ids), labels(batch.labels), seeds(batch.seeds), padding(batch.padding) {
  for (const Images& view : batch.views) {
    std::size_t bytes = 0;
    for (const Shape& shape : view.shapes) bytes += shape.elements() * element_bytes(view.dtype);
    pixels.insert(pixels.end(), view.data.get(), view.data.get() + bytes);
  }
}

std::vector<Seen> drain(Loader& loader) {
  std::vector<Seen> seen;
  for (const Batch& batch : loader) seen.emplace_back(batch);
  return seen;
}

std::string damage(const std::filesystem::path& pack, io::ByteSpan content) {
  for (auto& [name, bytes] : files_in(pack)) {
    const std::size_t found = io::as_text(bytes).find(io::as_text(content));
    if (found == std::string_view::npos) continue;
    bytes[found + content.size() / 2] ^= 4;
    write_file(pack / name, bytes);
    return name;
  }
  throw std::logic_error("the pack does not hold these bytes");
}

}  // namespace lumi_pack::test
