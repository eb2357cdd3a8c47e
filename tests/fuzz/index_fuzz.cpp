// The tables and JSON of a pack, as they would be after their checksums had been forged.
#include "dataset/format/saved_catalog.hpp"
#include "dataset/format/shard_file.hpp"
#include "sample/kinds/objects.hpp"

namespace {

using namespace lumi_pack;

void use(const dataset::FileTable& table) {
  for (const std::uint32_t i : table.stored_order()) {
    (void)table.name(i);
    (void)sample::decode_objects(table.named.get("objects", i), {.polygons = i % 2 == 0}, table[i].shape);
  }
}

// Compressed input would rarely get past zstd, so the input is cut into columns and compressed here.
io::Bytes as_columns(io::ByteReader in, bool with_header) {
  dataset::ColumnWriter out;
  if (with_header) {
    out(dataset::to_json(dataset::Header{}));
    out(std::string(io::as_text(in.get_bytes(in.remaining()))));
  }
  while (in.remaining() > 0) out(std::string(io::as_text(in.get_bytes(in.get<std::uint8_t>()))));
  return out.take();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {  // NOLINT(*-naming)
  io::ByteReader in({data, size});
  const int kind = in.get<std::uint8_t>() % 4;
  const dataset::Header header{.shard_count = 3, .splits = {"train", "val"}};
  if (kind == 0) {
    use(dataset::ShardTable::decode(in.get_bytes(in.remaining()), header).files);
  } else if (kind == 1) {
    use(dataset::ShardTable::decode(as_columns(in, false), header).files);
  } else if (kind == 2) {
    const io::Bytes columns = as_columns(in, true);
    dataset::ColumnReader reader(columns);
    (void)dataset::read_saved_catalog(reader);
  } else {
    const std::string_view json = io::as_text(in.get_bytes(in.remaining()));
    size % 2 == 0 ? (void)dataset::parse_manifest(json) : (void)dataset::parse_description(json);
  }
  return 0;
} catch (const DataError&) {
  return 0;
}
