// Not libzip, which wants every extra field before it reads the first file: all seek tables at once.
#include <fmt/format.h>
#include <libdeflate.h>

#include <algorithm>
#include <stdexcept>

#include "archive/writers.hpp"
#include "archive/zip/records.hpp"
#include "io/messages/text.hpp"

namespace lumi_pack::archive {
namespace {

using std::uint16_t, std::uint32_t, std::uint64_t;
using zip_records::see_zip64;

constexpr uint16_t prefix_field = 0x504c;  // "LP"
constexpr uint16_t plain_version = 10;
constexpr uint16_t zip64_version = 45;
constexpr uint16_t made_on_unix = (3 << 8) | zip64_version;
constexpr uint16_t utf8_flag = 1 << 11;
constexpr uint16_t first_of_january_1980 = (1 << 5) | 1;
constexpr uint32_t regular_file_644 = 0100644U << 16;
constexpr uint64_t max_short = 0xffff;
// The CRC precedes the content. A member up to this size is held meanwhile, and a larger one is read twice.
constexpr uint64_t held_bytes = 4 << 20;

void put_field(io::ByteWriter& extra, uint16_t id, io::ByteSpan content) {
  if (content.empty()) return;
  extra.put<uint16_t>(id);
  extra.put<uint16_t>(content.size());
  extra.put_bytes(content);
}

// The fields that the local and the central header share.
void put_description(io::ByteWriter& header, const Member& member, uint32_t crc, bool zip64,
                     std::size_t extra_bytes) {
  header.put<uint16_t>(zip64 ? zip64_version : plain_version);
  header.put<uint16_t>(io::is_utf8(member.name) ? utf8_flag : 0);
  header.put<uint16_t>(0);  // Stored.
  header.put<uint16_t>(0);  // Midnight.
  header.put<uint16_t>(first_of_january_1980);
  header.put<uint32_t>(crc);
  header.put<uint32_t>(std::min(member.size, see_zip64));
  header.put<uint32_t>(std::min(member.size, see_zip64));
  header.put<uint16_t>(member.name.size());
  header.put<uint16_t>(extra_bytes);
}

class ZipWriter final : public Writer {
 public:
  explicit ZipWriter(io::OutputFile& out) : out_(out) {}

  uint64_t add(const Member& member) override {
    if (member.prefix.size() > max_prefix_bytes) throw std::logic_error("the prefix is too long");
    if (member.name.size() > max_short) {
      throw DataError(fmt::format("{}: the name is too long for a zip file", member.name));
    }
    const bool held = member.size <= held_bytes;
    held_.clear();
    const uint32_t crc = crc_of(member, [&](io::ByteSpan piece) {
      if (held) held_.insert(held_.end(), piece.begin(), piece.end());
    });
    write_headers(member, crc);
    const uint64_t offset = out_.size();
    if (held) {
      out_.append(held_);
    } else if (crc_of(member, [&](io::ByteSpan piece) { out_.append(piece); }) != crc) {
      throw DataError(fmt::format("{}: changed while it was being read", member.name));
    }
    return offset;
  }

  void finish(std::size_t footer_bytes) override {
    if (footer_bytes > max_short) throw std::logic_error("the footer is too long");
    const uint64_t start = out_.size();
    const uint64_t size = directory_.size();
    out_.append(directory_.bytes());
    io::ByteWriter end;
    if (count_ >= max_short || start >= see_zip64 || size >= see_zip64) {
      end.put<uint32_t>(zip_records::end64);
      end.put<uint64_t>(44);  // The rest of this record.
      end.put<uint16_t>(made_on_unix);
      end.put<uint16_t>(zip64_version);
      end.put<uint64_t>(0);  // Two disk numbers.
      for (const uint64_t value : {count_, count_, size, start}) end.put<uint64_t>(value);
      end.put<uint32_t>(zip_records::end64_locator);
      end.put<uint32_t>(0);  // Disk number.
      end.put<uint64_t>(start + size);
      end.put<uint32_t>(1);  // Disks.
    }
    end.put<uint32_t>(zip_records::end);
    end.put<uint32_t>(0);  // Two disk numbers.
    end.put<uint16_t>(std::min(count_, max_short));
    end.put<uint16_t>(std::min(count_, max_short));
    end.put<uint32_t>(std::min(size, see_zip64));
    end.put<uint32_t>(std::min(start, see_zip64));
    end.put<uint16_t>(footer_bytes);
    out_.append(end.bytes());
  }

 private:
  static uint32_t crc_of(const Member& member, const io::Sink& sink) {
    uint32_t crc = 0;
    pour(member, [&](io::ByteSpan piece) {
      // libdeflate takes a null pointer as a request to start again.
      if (!piece.empty()) crc = ::libdeflate_crc32(crc, piece.data(), piece.size());
      sink(piece);
    });
    return crc;
  }

  void write_headers(const Member& member, uint32_t crc) {
    const uint64_t start = out_.size();
    const bool zip64 = member.size >= see_zip64 || start >= see_zip64;
    std::vector<uint64_t> wide;
    if (member.size >= see_zip64) wide = {member.size, member.size};

    io::ByteWriter extra;
    put_field(extra, zip_records::zip64_field, io::bytes_of(wide));
    put_field(extra, prefix_field, member.prefix);
    io::ByteWriter local;
    local.put<uint32_t>(zip_records::local_header);
    put_description(local, member, crc, zip64, extra.size());
    local.put_bytes(io::as_bytes(member.name));
    out_.append(local.bytes());
    out_.append(extra.bytes());

    if (start >= see_zip64) wide.push_back(start);
    extra.bytes().clear();
    put_field(extra, zip_records::zip64_field, io::bytes_of(wide));
    directory_.put<uint32_t>(zip_records::central_header);
    directory_.put<uint16_t>(made_on_unix);
    put_description(directory_, member, crc, zip64, extra.size());
    directory_.put<uint16_t>(0);  // Comment length.
    directory_.put<uint16_t>(0);  // Disk number.
    directory_.put<uint16_t>(0);  // Not marked as text.
    directory_.put<uint32_t>(regular_file_644);
    directory_.put<uint32_t>(std::min(start, see_zip64));
    directory_.put_bytes(io::as_bytes(member.name));
    directory_.put_bytes(extra.bytes());
    ++count_;
  }

  io::OutputFile& out_;
  io::Bytes held_;
  io::ByteWriter directory_;
  uint64_t count_ = 0;
};

}  // namespace

std::unique_ptr<Writer> make_zip_writer(io::OutputFile& out) { return std::make_unique<ZipWriter>(out); }

}  // namespace lumi_pack::archive
