#include "dataset/format/saved_catalog.hpp"

#include "dataset/format/manifest.hpp"
#include "dataset/format/migration.hpp"
#include "dataset/format/shard_file.hpp"

namespace lumi_pack::dataset {
namespace {

// One walk over the fields serves both directions: a Saver reads each and a Restorer assigns it.
struct Saver {
  io::ByteWriter out;

  template <class T>
  void number(const T& value) {
    out.put<T>(value);
  }
  void text(std::string_view value) { out.put_string(value); }
  void list(const auto& items, auto&& each) {
    out.put<std::uint64_t>(items.size());
    for (const auto& item : items) each(item);
  }
  void shape(const std::optional<Shape>& value) {
    const Shape shape = value.value_or(Shape{});
    for (const int side : {shape.height, shape.width, shape.channels}) number(side);
  }
  void values(const layout::Sample& sample) {
    list(sample.values, [&](const std::string& value) { text(value); });
  }
};

struct Restorer {
  io::ByteReader in;
  const Header& header;

  template <class T>
  void number(T& value) {
    value = in.get<T>();
  }
  void text(auto& value) { value = in.get_string(); }
  void list(auto& items, auto&& each) {
    const auto count = in.get<std::uint64_t>();
    if (count > in.remaining()) throw DataError("is cut short");
    items.resize(count);
    for (auto& item : items) each(item);
  }
  void shape(std::optional<Shape>& value) {
    const Shape shape{in.get<int>(), in.get<int>(), in.get<int>()};
    if (shape != Shape{}) value = shape;
  }
  void values(layout::Sample& sample) {
    if (header.version < 3) return migrate_rows(in, header.schema, sample);
    list(sample.values, [&](std::string& value) { text(value); });
  }
};

void walk(auto& catalog, auto& io) {
  const auto problem = [&](auto& item) { io.text(item.file), io.text(item.cause); };
  io.list(catalog.listing.entries, [&](auto& entry) {
    io.text(entry.name), io.number(entry.size), io.number(entry.mtime_ns), io.text(entry.address);
  });
  io.list(catalog.listing.problems, problem);
  io.number(catalog.listing.hidden);
  io.list(catalog.splits, [&](auto& split) {
    io.text(split.name), io.number(split.unusable), io.shape(split.raw_shape);
    io.list(split.samples,
            [&](auto& sample) { io.number(sample.entry), io.number(sample.label), io.values(sample); });
  });
  io.list(catalog.problems, problem);
  io.list(catalog.warnings, [&](auto& warning) { io.text(warning); });
  io.text(catalog.description);
}

}  // namespace

void write_catalog(const layout::Catalog& catalog, ColumnWriter& out) {
  out(to_json(Header{.options = {.bbox_form = catalog.bbox_form},
                     .schema = catalog.schema,
                     .empty_folders = catalog.listing.empty_folders}));
  Saver saver;
  walk(catalog, saver);
  out(saver.out.bytes());
}

layout::Catalog read_saved_catalog(ColumnReader& in) {
  std::string json;
  in(json);
  Header header = parse_header(json);
  layout::Catalog catalog{.listing = {.empty_folders = std::move(header.empty_folders)},
                          .schema = header.schema,
                          .bbox_form = header.options.bbox_form};
  io::Bytes fields;
  in(fields);
  Restorer restorer{io::ByteReader(fields), header};
  walk(catalog, restorer);
  if (header.version < 3) migrate_values(restorer.in, catalog);
  for (const layout::Split& split : catalog.splits) {
    for (const layout::Sample& sample : split.samples) {
      if (sample.values.size() >= catalog.schema.fields.size()) throw DataError("has a field too many");
      std::uint32_t last = sample.entry;
      for (const layout::Companion& companion : layout::companions_of(sample, catalog.schema))
        last = std::max(last, companion.entry);
      if (last >= catalog.listing.entries.size()) throw DataError("has a field that is out of range");
    }
  }
  return catalog;
}

io::Bytes seal(io::Bytes columns) { return seal_prefix(std::move(columns), 0); }

io::ByteSpan unseal(io::ByteSpan sealed) {
  const auto columns = open_prefix(sealed, 0);
  if (!columns) throw DataError("fails its checksum");
  return *columns;
}

}  // namespace lumi_pack::dataset
