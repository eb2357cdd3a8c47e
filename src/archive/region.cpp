#include "archive/region.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace lumi_pack::archive {

Region::Region(std::shared_ptr<const io::File> file)
    : file_(std::move(file)), size_(file_->size()), label_(file_->name()) {}

Region::Region(std::shared_ptr<const TemporaryFile> file, std::uint64_t offset, std::uint64_t size,
               std::string label)
    : temporary_(std::move(file)), start_(offset), size_(size), label_(std::move(label)) {}

void Region::require(std::uint64_t offset, std::uint64_t count) const {
  if (offset > size_ || count > size_ - offset) fail(fmt::format("is cut short at {} bytes", size_));
}

Region Region::part(std::uint64_t offset, std::uint64_t count, std::string label) const {
  require(offset, count);
  Region part = *this;
  part.start_ += offset;
  part.size_ = count;
  part.label_ = std::move(label);
  return part;
}

void Region::read(std::uint64_t offset, std::span<std::uint8_t> out) const {
  require(offset, out.size());
  file_ ? file_->read(start_ + offset, out) : temporary_->read(start_ + offset, out);
}

io::Bytes Region::read(std::uint64_t offset, std::uint64_t count) const {
  require(offset, count);
  io::Bytes bytes(count);
  read(offset, bytes);
  return bytes;
}

void Region::stream(std::uint64_t offset, std::uint64_t count, const io::Sink& sink) const {
  require(offset, count);
  if (file_) return file_->stream(start_ + offset, count, sink);
  constexpr std::uint64_t piece_bytes = 4 << 20;
  for (std::uint64_t done = 0; done < count; done += piece_bytes) {
    sink(read(offset + done, std::min(count - done, piece_bytes)));
  }
}

void Region::fail(std::string_view cause) const { throw DataError(fmt::format("{}: {}", label_, cause)); }

void Region::fail(std::string_view name, std::string_view cause) const {
  fail(fmt::format("{} {}", name, cause));
}

}  // namespace lumi_pack::archive
