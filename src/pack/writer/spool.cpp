#include "pack/writer/spool.hpp"

#include <algorithm>

#include "io/bytes/checksum.hpp"
#include "sample/kind.hpp"

namespace lumi_pack::packing {
namespace {

constexpr std::size_t spool_write_bytes = 128 << 10;
constexpr std::size_t spool_read_bytes = 1 << 20;
// A time with this bit lies in the future, so no pack that exists counts as made from the file.
constexpr std::uint64_t future_bit = std::uint64_t{1} << 62;

std::uint32_t spooled_number(const archive::Entry& entry) {
  return io::ByteReader(io::as_bytes(entry.address)).get<std::uint32_t>();
}

}  // namespace

std::uint32_t Spool::add_piles(std::uint32_t count) {
  for (std::uint32_t i = 0; i < count; ++i) piles_.push_back({.is_mixed = count > 1});
  return piles_.size() - count;
}

std::uint64_t Spool::bytes_in(std::uint32_t pile) const {
  return piles_[pile].written + piles_[pile].waiting.size();
}

archive::Entry Spool::add(std::uint32_t pile, std::string_view name, io::ByteSpan content) {
  archive::Entry entry{.name = name, .address = sample::number_value<std::uint32_t>(places_.size())};
  places_.push_back({bytes_in(pile), pile});
  ++piles_[pile].files;
  extend(entry, content);
  return entry;
}

void Spool::extend(archive::Entry& entry, io::ByteSpan content) {
  entry.size += content.size();
  entry.mtime_ns = static_cast<std::int64_t>(io::checksum(content, entry.mtime_ns) >> 2 | future_bit);
  append(piles_[pile_of(entry)], content);
}

void Spool::keep(const archive::Entry& entry, const image::Inspection& inspection) {
  Place& place = places_[spooled_number(entry)];
  place.table_bytes = inspection.seek_table.size();
  place.table_offset = bytes_in(place.pile);
  place.shape = inspection.shape;
  append(piles_[place.pile], inspection.seek_table);
}

void Spool::append(Pile& pile, io::ByteSpan content) {
  if (pile.waiting.size() + content.size() > spool_write_bytes) {
    write(pile, pile.waiting);
    pile.waiting.clear();
  }
  if (content.size() > spool_write_bytes) return write(pile, content);
  pile.waiting.insert(pile.waiting.end(), content.begin(), content.end());
}

void Spool::write(Pile& pile, io::ByteSpan content) {
  if (content.empty()) return;
  if (!pile.file) pile.file = std::make_unique<archive::TemporaryFile>(folder_);
  pile.file->write(pile.written, content);
  pile.written += content.size();
}

void Spool::flush() {
  for (Pile& pile : piles_) write(pile, std::exchange(pile.waiting, {}));
}

void Spool::release(const archive::Entry& entry) {
  Pile& pile = piles_[pile_of(entry)];
  if (--pile.files == 0) pile.file.reset();
}

std::uint32_t Spool::pile_of(const archive::Entry& entry) const {
  return places_[spooled_number(entry)].pile;
}

std::optional<image::Inspection> Spool::inspection(const archive::Entry& entry) const {
  const Place& place = places_[spooled_number(entry)];
  if (place.shape == Shape{}) return std::nullopt;
  image::Inspection found{place.shape, io::Bytes(place.table_bytes)};
  piles_[place.pile].file->read(place.table_offset, found.seek_table);
  return found;
}

void Spool::stream(const archive::Entry& entry, const io::Sink& sink) const {
  const Place& place = places_[spooled_number(entry)];
  io::Bytes bytes;
  for (std::uint64_t done = 0; done < entry.size; done += bytes.size()) {
    bytes.resize(std::min<std::uint64_t>(entry.size - done, spool_read_bytes));
    piles_[place.pile].file->read(place.offset + done, bytes);
    sink(bytes);
  }
}

}  // namespace lumi_pack::packing
