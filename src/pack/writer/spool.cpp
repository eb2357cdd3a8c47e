#include "pack/writer/spool.hpp"

#include <algorithm>

#include "io/bytes/checksum.hpp"
#include "sample/kind.hpp"

namespace lumi_pack::packing {
namespace {

constexpr std::size_t spool_piece_bytes = 128 << 10;
// A time with this bit lies in the future, so no pack that exists counts as made from the file.
constexpr std::uint64_t future_bit = std::uint64_t{1} << 62;

}  // namespace

archive::Entry Spool::add(std::uint32_t pile, std::string name, io::ByteSpan content) {
  piles_.resize(std::max<std::size_t>(piles_.size(), pile + 1));
  const std::uint64_t offset = piles_[pile].written + piles_[pile].waiting.size();
  ++piles_[pile].files;
  archive::Entry entry{.name = std::move(name),
                       .address = sample::number_value(pile) + sample::number_value(offset)};
  extend(entry, content);
  return entry;
}

void Spool::extend(archive::Entry& entry, io::ByteSpan content) {
  entry.size += content.size();
  entry.mtime_ns = static_cast<std::int64_t>(io::checksum(content, entry.mtime_ns) >> 2 | future_bit);
  Pile& pile = piles_[pile_of(entry)];
  pile.waiting.insert(pile.waiting.end(), content.begin(), content.end());
  if (pile.waiting.size() >= spool_piece_bytes) flush(pile);
}

void Spool::flush(Pile& pile) {
  if (pile.waiting.empty()) return;
  if (!pile.file) pile.file = std::make_unique<archive::TemporaryFile>(folder_);
  pile.file->write(pile.written, pile.waiting);
  pile.written += pile.waiting.size();
  pile.waiting = io::Bytes();
}

void Spool::flush() {
  for (Pile& pile : piles_) flush(pile);
}

void Spool::release(const archive::Entry& entry) {
  Pile& pile = piles_[pile_of(entry)];
  if (--pile.files == 0) pile.file.reset();
}

std::uint32_t Spool::pile_of(const archive::Entry& entry) {
  return io::ByteReader(io::as_bytes(entry.address)).get<std::uint32_t>();
}

void Spool::stream(const archive::Entry& entry, const io::Sink& sink) const {
  io::ByteReader address(io::as_bytes(entry.address));
  const Pile& pile = piles_[address.get<std::uint32_t>()];
  const auto offset = address.get<std::uint64_t>();
  io::Bytes piece;
  for (std::uint64_t done = 0; done < entry.size; done += piece.size()) {
    piece.resize(std::min<std::uint64_t>(entry.size - done, 8 * spool_piece_bytes));
    pile.file->read(offset + done, piece);
    sink(piece);
  }
}

}  // namespace lumi_pack::packing
