// Any bytes, as a table, the file of any annotation tool, a legend or stored objects, are read or refused
// with an Error. A source that is read has classes for its labels, and values that fit its fields.
#include <cstdlib>

#include "layout/annotated.hpp"
#include "layout/common/text_file.hpp"
#include "layout/common/values.hpp"
#include "layout/read/masks/legend.hpp"

namespace lumi_pack::layout {
namespace {

// Every file has the same content.
class OneContent final : public archive::Tree {
 public:
  explicit OneContent(io::ByteSpan bytes) : bytes_(bytes) {}
  archive::Listing list() const override { return {}; }
  void stream(const archive::Entry& entry, const io::Sink& sink) const override {
    sink(bytes_.first(entry.size));
  }

 private:
  io::ByteSpan bytes_;
};

void check(const Sample& sample, const Schema& schema) {
  if (sample.label >= std::ssize(schema.classes)) std::abort();
  for (std::size_t i = 1; i <= sample.values.size(); ++i) {
    const Field& field = schema.fields.at(i);
    if (field.beside) continue;
    Column column = sample::make_column(field, 1);
    sample::kind_of(field).read(column, 0, {io::as_bytes(sample.get(i))}, {});
    for (const Objects& objects : column.objects) {
      for (const std::int64_t label : objects.labels)
        if (label < 0 || label >= std::ssize(schema.classes)) std::abort();
      (void)sample::to_yolo_rows(objects, {48, 64, 3});
    }
  }
}

void read_as(const char* name, io::ByteSpan bytes) {
  Catalog catalog{std::make_shared<OneContent>(bytes)};
  catalog.listing.entries = {{"images/1.jpg"}, {"images/a.jpg"}, {"images/b.jpg"}, {name, bytes.size()}};
  try {
    choose_and_read({"source"}, catalog);
  } catch (const Error&) {
    return;
  }
  for (const Split& split : catalog.splits) {
    for (const Sample& sample : split.samples) check(sample, catalog.schema);
  }
}

void read_alone(io::ByteSpan bytes, bool as_legend) try {
  const ObjectsFormat format{.polygons = true, .keypoint_count = 1, .object_keys = {"iscrowd"}};
  as_legend ? (void)parse_legend("classes.txt", read_names({"classes.txt", bytes}))
            : (void)sample::decode_objects(io::as_text(bytes), format, {48, 64, 3});
} catch (const DataError&) {
  return;
}

}  // namespace
}  // namespace lumi_pack::layout

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace lumi_pack::layout;
  for (const char* name : {"labels.csv", "labels.json", "metadata.jsonl", "train.txt", "xml/a.xml",
                           "tools.xml", "json/a.json", "label_2/a.txt", "text/a.txt"})
    read_as(name, {data, size});
  for (const bool as_legend : {false, true}) read_alone({data, size}, as_legend);
  return 0;
}
