#include "dataset/format/saved_catalog.hpp"

#include "dataset/format/manifest.hpp"
#include "dataset/format/shard_file.hpp"
#include "layout/common/values.hpp"

namespace lumi_pack::dataset {
namespace {

// One walk over the fields serves both directions: a Saver reads each and a Restorer assigns it.
struct Saver {
  io::ByteWriter out;

  template <class T>
  void number(const T& value) {
    out.put<T>(value);
  }
  void text(const std::string& value) { out.put_string(value); }
  void list(const auto& items, auto&& each) {
    out.put<std::uint64_t>(items.size());
    for (const auto& item : items) each(item);
  }
  void shape(const std::optional<Shape>& value) {
    const Shape shape = value.value_or(Shape{});
    for (const int side : {shape.height, shape.width, shape.channels}) number(side);
  }
  void maybe(const auto& holder, auto&& each) {
    number<std::uint8_t>(static_cast<bool>(holder));
    if (holder) each(*holder);
  }
};

struct Restorer {
  io::ByteReader in;

  template <class T>
  void number(T& value) {
    value = in.get<T>();
  }
  void text(std::string& value) { value = in.get_string(); }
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
  template <class T>
  void maybe(std::optional<T>& holder, auto&& each) {
    if (in.get<std::uint8_t>() != 0) each(holder.emplace());
  }
  template <class T>
  void maybe(std::shared_ptr<T>& holder, auto&& each) {
    if (in.get<std::uint8_t>() != 0) each(*(holder = std::make_shared<T>()));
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
    io.list(split.samples, [&](auto& sample) {
      io.number(sample.entry), io.number(sample.label);
      io.list(sample.rows, [&](auto& value) { io.number(value); });
    });
  });
  io.list(catalog.problems, problem);
  io.list(catalog.warnings, [&](auto& warning) { io.text(warning); });
  io.text(catalog.description);
  if (needs_of(catalog.schema).empty()) return;
  for (auto& split : catalog.splits) {
    for (auto& sample : split.samples) {
      io.maybe(sample.extras, [&](auto& extras) {
        io.list(extras.values, [&](auto& value) { io.text(value); });
        io.text(extras.objects);
        io.maybe(extras.mask, [&](auto& entry) { io.number(entry); });
      });
    }
  }
}

}  // namespace

void write_catalog(const layout::Catalog& catalog, ColumnWriter& out) {
  out(to_json(Header{.schema = catalog.schema,
                     .empty_folders = catalog.listing.empty_folders,
                     .needs = needs_of(catalog.schema)}));
  Saver saver;
  walk(catalog, saver);
  out(saver.out.bytes());
}

layout::Catalog read_saved_catalog(ColumnReader& in) {
  std::string json;
  in(json);
  Header header = parse_header(json);
  layout::Catalog catalog{.listing = {.empty_folders = std::move(header.empty_folders)},
                          .schema = header.schema};
  io::Bytes fields;
  in(fields);
  Restorer restorer{io::ByteReader(fields)};
  walk(catalog, restorer);
  for (const layout::Split& split : catalog.splits) {
    for (const layout::Sample& sample : split.samples) {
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
