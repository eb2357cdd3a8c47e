// Any text is refused with a DataError or read, and label rows that were read always become objects.
#include <cstdlib>

#include "layout/common/values.hpp"
#include "layout/read/yolo/rows.hpp"
#include "layout/read/yolo/settings.hpp"

namespace lumi_pack::layout {
namespace {

void read_as_labels(io::ByteSpan bytes, std::vector<std::string> classes, const ObjectsFormat& format) {
  Schema schema{.classes = std::move(classes)};
  schema.add_own(FieldType::objects);
  schema.own().objects = format;
  Labels labels;
  try {
    labels = read_labels({"a.txt", bytes}, schema);
  } catch (const TextError&) {
    return;
  }
  schema.own().objects.polygons = labels.polygons;
  if (sample::to_objects(labels.rows, schema.own().objects, {480, 640, 3}).boxes.size() != labels.objects)
    std::abort();
}

void read_as_settings(io::ByteSpan bytes, const char* name) {
  try {
    const TextFile file(name, bytes);
    for (const Line& line : file.lines()) (void)first_cell(line.text);
    (void)parse_settings(file);
  } catch (const TextError&) {
    return;
  }
}

}  // namespace
}  // namespace lumi_pack::layout

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace lumi_pack::layout;
  read_as_labels({data, size}, {}, {});
  read_as_labels({data, size}, {"a", "b"}, {.keypoint_count = 2, .keypoint_dims = 2});
  read_as_labels({data, size}, {"a"}, {.keypoint_count = 1, .keypoint_dims = 3});
  read_as_settings({data, size}, "data.yaml");
  read_as_settings({data, size}, "obj.data");
  return 0;
}
