#include "dataset/stored/pack_tree.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "dataset/format/migration.hpp"
#include "image/codecs/decode.hpp"
#include "image/codecs/seekable.hpp"
#include "io/bytes/checksum.hpp"
#include "io/messages/naming.hpp"

namespace lumi_pack::dataset {
namespace {

constexpr std::uint64_t piece_bytes = 4 << 20;

bool shown_as_stored(std::string_view name, const Record& record) {
  return record.encoding == image::Encoding::file || is_cut_pixels(name, record);
}

std::string netpbm_header(const Shape& shape) {
  return fmt::format("P{}\n{} {}\n255\n", shape.channels == 1 ? 5 : 6, shape.width, shape.height);
}

void stream_stored(const StoredPack& pack, const std::string& name, const Record& record,
                   const io::Sink& sink) {
  io::Hasher hasher;
  io::Bytes piece;
  std::uint64_t done = 0;
  do {
    piece.resize(std::min(record.size - done, piece_bytes));
    pack.read(record.shard, record.offset + done, piece);
    hasher.add(piece);
    done += piece.size();
    if (done == record.size && hasher.value() != record.checksum) {
      pack.diagnose(record.shard);
      throw DataError(fmt::format("{}: {}: fails its checksum", pack.location(record.shard), name));
    }
    sink(piece);
  } while (done < record.size);
}

io::Bytes read_stored(const StoredPack& pack, const std::string& name, const Record& record) {
  io::Bytes stored;
  stream_stored(pack, name, record,
                [&](io::ByteSpan piece) { stored.insert(stored.end(), piece.begin(), piece.end()); });
  return stored;
}

}  // namespace

bool is_cut_pixels(std::string_view name, const Record& record) {
  return record.encoding == image::Encoding::raw && name.starts_with(own_folder);
}

archive::Entry PackTree::entry_for(std::string_view name, const Record& record) {
  io::ByteWriter out;
  for (const std::uint64_t number : {record.offset, record.size, record.checksum})
    out.put<std::uint64_t>(number);
  for (const int number : {static_cast<int>(record.shard), static_cast<int>(record.encoding),
                           record.shape.height, record.shape.width, record.shape.channels}) {
    out.put<int>(number);
  }
  if (record.source_size[0] != 0) {
    for (const int side : record.source_size) out.put<int>(side);
  }
  const std::uint64_t size = shown_as_stored(name, record) ? record.size
                             : record.encoding == image::Encoding::tiles
                                 ? record.file_bytes
                                 : netpbm_header(record.shape).size() + record.shape.elements();
  return {name, size, 0, std::string(io::as_text(out.bytes()))};
}

Record PackTree::record_of(const archive::Entry& entry) {
  io::ByteReader in(io::as_bytes(entry.address));
  Record record{.offset = in.get<std::uint64_t>(),
                .size = in.get<std::uint64_t>(),
                .checksum = in.get<std::uint64_t>()};
  record.shard = in.get<int>();
  record.encoding = static_cast<image::Encoding>(in.get<int>());
  record.shape = {in.get<int>(), in.get<int>(), in.get<int>()};
  if (in.remaining() > 0) record.source_size = {in.get<int>(), in.get<int>()};
  return record;
}

archive::Listing PackTree::list_with_cut_samples() const {
  const Manifest& manifest = pack_->manifest();
  archive::Listing listing{.empty_folders = manifest.header.empty_folders};
  const std::int64_t mtime_ns = pack_->shard_file(0)->mtime_ns();
  for (const Part& part : manifest.indexes.parts()) {
    const FileTable table = pack_->read_table(part);
    for (std::size_t i = 0; i < table.size(); ++i) {
      Record record = table[i];
      record.source_size = migrate_source_size(record, manifest.header.options.resize);
      listing.entries.emplace_back(entry_for(table.name(i), record)).mtime_ns = mtime_ns;
    }
  }
  // A file that is a sample of two splits is in two tables.
  std::ranges::sort(listing.entries, {}, &archive::Entry::name);
  listing.entries.erase(std::ranges::unique(listing.entries, {}, &archive::Entry::name).begin(),
                        listing.entries.end());
  return listing;
}

archive::Listing PackTree::list() const {
  archive::Listing listing = list_with_cut_samples();
  std::erase_if(listing.entries,
                [](const archive::Entry& entry) { return entry.name.starts_with(own_folder); });
  return listing;
}

io::Bytes PackTree::file_of_tiles(const archive::Entry& entry, bool compact) const {
  const io::Bytes stored = read_stored(*pack_, entry.name, record_of(entry));
  io::Bytes file = io::naming(entry.name, [&] { return image::file_of_tiles(stored, compact); });
  if (!compact && file.size() != entry.size)
    throw DataError(entry.name + ": has not the size that its index gives");
  return file;
}

void PackTree::stream(const archive::Entry& entry, const io::Sink& sink) const {
  const Record record = record_of(entry);
  if (record.shard >= pack_->manifest().shards.size()) throw DataError(entry.name + ": is from another pack");
  if (shown_as_stored(entry.name, record)) return stream_stored(*pack_, entry.name, record, sink);
  if (record.encoding == image::Encoding::tiles) return sink(file_of_tiles(entry, false));
  const io::Bytes stored = read_stored(*pack_, entry.name, record);
  const Image picture = io::naming(entry.name, [&] {
    return image::decode({stored, {}, record.encoding, record.shape},
                         record.shape.channels == 1 ? Mode::grey : Mode::rgb);
  });
  sink(io::as_bytes(netpbm_header(picture.shape)));
  sink(picture.pixels);
}

}  // namespace lumi_pack::dataset
