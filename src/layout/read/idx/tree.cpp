#include <endian.h>
#include <fmt/format.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "io/messages/text.hpp"
#include "layout/common/raw_samples.hpp"
#include "layout/read/idx/idx.hpp"

namespace lumi_pack::layout {
namespace {

[[noreturn]] void refuse(const archive::Entry& file, std::string_view cause) {
  throw DataError(fmt::format("{}: {}", file.name, cause));
}

// Takes a file's inflated bytes piece by piece, and refuses it as soon as it outgrows its header.
class IdxParser {
 public:
  explicit IdxParser(const archive::Entry& file) : file_(file) {}

  void add(io::ByteSpan piece) {
    array_.bytes.insert(array_.bytes.end(), piece.begin(), piece.end());
    if (array_.sizes.empty()) take_header();
    if (!array_.sizes.empty() && array_.bytes.size() > expected_bytes_)
      refuse(file_, "is longer than its header says");
  }

  IdxArray finish() {
    if (array_.sizes.empty() || array_.bytes.size() < expected_bytes_) refuse(file_, "is cut short");
    return std::move(array_);
  }

 private:
  void take_header() {
    io::Bytes& bytes = array_.bytes;
    if (bytes.size() < 4) return;
    if (bytes[0] != 0 || bytes[1] != 0 || bytes[3] == 0) refuse(file_, "is no IDX file");
    if (bytes[2] != 0x08 && bytes[2] != 0x0c)
      refuse(file_, "holds neither unsigned bytes nor 32-bit integers");
    const std::size_t header_bytes = 4 + 4 * bytes[3];
    if (bytes.size() < header_bytes) return;
    expected_bytes_ = array_.element_bytes = bytes[2] == 0x08 ? 1 : 4;
    for (io::ByteReader sizes(io::ByteSpan(bytes).subspan(4, header_bytes - 4)); sizes.remaining() > 0;) {
      array_.sizes.push_back(be32toh(sizes.get<std::uint32_t>()));
      expected_bytes_ *= array_.sizes.back();
      if (expected_bytes_ > max_idx_bytes) {
        refuse(file_, fmt::format("holds more than the limit of {}", io::size_text(max_idx_bytes)));
      }
    }
    bytes.erase(bytes.begin(), bytes.begin() + header_bytes);
  }

  const archive::Entry& file_;
  IdxArray array_;
  std::uint64_t expected_bytes_ = 0;
};

class Gunzip {
 public:
  explicit Gunzip(const archive::Entry& file) : file_(file) {
    if (inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip() { inflateEnd(&stream_); }

  void add(io::ByteSpan piece, IdxParser& parser) {
    stream_.next_in = piece.data();
    stream_.avail_in = piece.size();
    while (stream_.avail_in > 0 || (!ended_ && stream_.avail_out == 0)) {
      if (ended_) inflateReset(&stream_);  // A gzip file may have several members.
      stream_.next_out = buffer_.data();
      stream_.avail_out = buffer_.size();
      const int status = inflate(&stream_, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
        refuse(file_, "is a damaged gzip file");
      ended_ = status == Z_STREAM_END;
      parser.add(io::ByteSpan(buffer_).first(buffer_.size() - stream_.avail_out));
    }
  }

  [[nodiscard]] bool ended() const { return ended_; }

 private:
  const archive::Entry& file_;
  z_stream stream_{};
  io::Bytes buffer_ = io::Bytes(1 << 18);
  bool ended_ = false;
};

// Browsers inflate a download and keep its ".gz", so the first byte decides: an IDX file's is 0.
IdxArray read_array(const archive::Tree& tree, const archive::Entry& file) {
  IdxParser parser(file);
  Gunzip gunzip(file);
  std::optional<bool> gzipped;
  tree.stream(file, [&](io::ByteSpan piece) {
    if (piece.empty()) return;
    if (!gzipped) gzipped = piece[0] == 0x1f;
    *gzipped ? gunzip.add(piece, parser) : parser.add(piece);
  });
  if (gzipped.value_or(false) && !gunzip.ended()) refuse(file, "is cut short");
  return parser.finish();
}

archive::Entry file_at(const std::string& address) {
  io::ByteReader in(io::as_bytes(address));
  return {in.get_string(), in.get<std::uint64_t>(), in.get<std::int64_t>(), in.get_string()};
}

}  // namespace

std::string IdxTree::address_of(const archive::Entry& file) {
  io::ByteWriter out;
  out.put_string(file.name);
  out.put<std::uint64_t>(file.size);
  out.put<std::int64_t>(file.mtime_ns);
  out.put_string(file.address);
  return std::string(io::as_text(out.bytes()));
}

// One thread reads, and holds no lock meanwhile. A forked child does not wait for a thread of its parent.
std::shared_ptr<const IdxArray> IdxTree::array(const std::string& address) const {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    const std::scoped_lock lock(mutex_);
    Slot& slot = slots_[address];
    if (slot.array) return slot.array;
    if (std::exchange(slot.loading_process, ::getpid()) != ::getpid()) break;
  }
  const auto publish = [&](std::shared_ptr<const IdxArray> array) {
    const std::scoped_lock lock(mutex_);
    return (slots_[address] = {std::move(array)}).array;
  };
  try {
    return publish(std::make_shared<IdxArray>(read_array(*files_, file_at(address))));
  } catch (...) {
    publish(nullptr);
    throw;
  }
}

void IdxTree::stream(const archive::Entry& entry, const io::Sink& sink) const {
  if (!entry.name.starts_with(raw_prefix)) return files_->stream(entry, sink);
  const std::shared_ptr<const IdxArray> images = array(entry.address);
  const std::uint64_t index = raw_index(entry);
  if (index >= images->sizes[0] || entry.size != images->bytes.size() / images->sizes[0]) {
    refuse(file_at(entry.address), "has changed since it was listed");
  }
  sink(io::ByteSpan(images->bytes).subspan(index * entry.size, entry.size));
}

}  // namespace lumi_pack::layout
