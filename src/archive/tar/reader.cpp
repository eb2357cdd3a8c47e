#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <string>

#include "archive/libarchive.hpp"
#include "archive/reader.hpp"

namespace lumi_pack::archive {
namespace {

// Enough for a long name's headers. More would mostly fetch content that listing passes over.
constexpr std::size_t header_request_bytes = 4096;

// libarchive recodes names for the locale. In this one it gives their bytes, whoever the host program is.
class PlainLocale {
 public:
  PlainLocale() = default;
  PlainLocale(const PlainLocale&) = delete;
  PlainLocale& operator=(const PlainLocale&) = delete;
  ~PlainLocale() {
    ::uselocale(before_);
    ::freelocale(plain_);
  }

 private:
  locale_t plain_ = ::newlocale(LC_ALL_MASK, "C", nullptr);
  locale_t before_ = ::uselocale(plain_);
};

std::string_view or_empty(const char* text) { return text != nullptr ? text : ""; }

void open_as_tar(Libarchive& tar) {
  archive_read_support_format_tar(tar.get());
  archive_read_set_format_option(tar.get(), "tar", "read_concatenated_archives", "1");
  tar.open();
}

// An address is the content's offset, or for a sparse file the offsets of its headers and of its content.
class TarReader final : public Reader {
 public:
  using Reader::Reader;

  void list(Contents& contents) const override {
    const PlainLocale locale;
    Libarchive tar(region(), header_request_bytes);
    open_as_tar(tar);
    std::uint64_t end = 0;
    while (archive_entry* entry = tar.next()) {
      const std::string_view name = or_empty(archive_entry_pathname(entry));
      const std::uint64_t offset = archive_filter_bytes(tar.get(), 0);
      const auto type = archive_entry_filetype(entry);
      if (const char* target = archive_entry_hardlink(entry)) {
        contents.add_hard_link(name, target);
      } else if (type == AE_IFREG) {
        const bool sparse = archive_entry_sparse_count(entry) != 0;
        contents.add_file(name, archive_entry_size(entry), sparse ? Address{end, offset} : Address{offset});
      } else if (type == AE_IFDIR) {
        contents.add_folder(name);
      } else if (type == AE_IFLNK) {
        contents.add_symbolic_link(name, or_empty(archive_entry_symlink(entry)));
      } else {
        contents.add_unusable(name, "is not a regular file");
      }
      tar.skip();
      end = archive_filter_bytes(tar.get(), 0);
    }
    // libarchive is content with a tar that was cut between two entries.
    region().require(end, tar_block_bytes);
  }

 private:
  void decode(const Item& item, const io::Sink& sink) const override {
    const std::uint64_t start = item.address.at(0);
    const Region rest = region().part(start, region().size() - start, region().label());
    Libarchive tar(rest, 1 << 20);
    open_as_tar(tar);
    std::uint64_t done = 0;
    if (tar.next() != nullptr) {
      tar.stream(item.size, [&](io::ByteSpan piece) {
        done += piece.size();
        if (done > item.size) region().fail(item.name, "is damaged");
        sink(piece);
      });
    }
    if (done != item.size) region().fail(item.name, "is damaged");
  }
};

}  // namespace

// The oldest tars have no magic number, but every header has a sum of its bytes.
bool is_tar(io::ByteSpan head) {
  if (head.size() < tar_block_bytes) return false;
  constexpr std::size_t sum_offset = 148;
  constexpr std::size_t sum_bytes = 8;
  const io::ByteSpan header = head.first(tar_block_bytes);
  if (std::ranges::count(header, 0) == tar_block_bytes) return true;
  long sum = 0;
  for (std::size_t i = 0; i < header.size(); ++i) sum += i - sum_offset < sum_bytes ? ' ' : header[i];
  const std::string stated(io::as_text(header.subspan(sum_offset, sum_bytes)));
  return std::strtol(stated.c_str(), nullptr, 8) == sum;
}

std::unique_ptr<Reader> make_tar_reader(Region region) {
  return std::make_unique<TarReader>(std::move(region));
}

}  // namespace lumi_pack::archive
