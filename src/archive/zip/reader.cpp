#include <fmt/format.h>
#include <libdeflate.h>
#include <sys/stat.h>
#include <zip.h>

#include <algorithm>
#include <exception>

#include "archive/inflate.hpp"
#include "archive/limits.hpp"
#include "archive/pool.hpp"
#include "archive/python_helper.hpp"
#include "archive/reader.hpp"
#include "archive/zip/entry_names.hpp"
#include "archive/zip/offsets.hpp"

namespace lumi_pack::archive {
namespace {

// libzip's view of a region. It holds the whole directory, so stored and deflated entries are read without
// it.
class Libzip {
 public:
  explicit Libzip(const Region& region) : region_(region) {
    zip_error_init(&error_);
    zip_source_t* source = zip_source_function_create(serve, this, &error_);
    if (source != nullptr) zip_.reset(zip_open_from_source(source, ZIP_RDONLY, &error_));
    if (zip_) return;
    zip_source_free(source);
    fail("is not a readable zip", &error_);
  }
  Libzip(const Libzip&) = delete;
  Libzip& operator=(const Libzip&) = delete;

  [[nodiscard]] zip_t* get() const { return zip_.get(); }

  [[noreturn]] void fail(std::string_view what, zip_error_t* error) {
    const std::string cause = zip_error_strerror(error);
    zip_error_fini(&error_);
    if (read_error_) std::rethrow_exception(read_error_);
    region_.fail(fmt::format("{}: {}", what, cause));
  }

  void stream(std::uint64_t index, std::string_view name, const io::Sink& sink) {
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(get(), index, 0),
                                                                 zip_fclose);
    if (!file) fail(name, zip_get_error(get()));
    io::Bytes buffer(256 << 10);
    while (const zip_int64_t count = zip_fread(file.get(), buffer.data(), buffer.size())) {
      if (count < 0) fail(name, zip_file_get_error(file.get()));
      sink(io::ByteSpan(buffer).first(count));
    }
  }

 private:
  static zip_int64_t serve(void* state, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    auto& self = *static_cast<Libzip*>(state);
    try {
      return self.answer(data, length, command);
    } catch (...) {
      self.read_error_ = std::current_exception();
      zip_error_set(&self.error_, ZIP_ER_INTERNAL, 0);
      return -1;
    }
  }

  zip_int64_t answer(void* data, zip_uint64_t length, zip_source_cmd_t command) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_READ:
        return read({static_cast<std::uint8_t*>(data), std::min(length, region_.size() - position_)});
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t to =
            zip_source_seek_compute_offset(position_, region_.size(), data, length, &error_);
        if (to < 0) return -1;
        position_ = to;
        return 0;
      }
      case ZIP_SOURCE_TELL:
        return position_;
      case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->size = region_.size();
        static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&error_, data, length);
      default:
        return 0;
    }
  }

  // libzip asks for the directory field by field.
  std::size_t read(std::span<std::uint8_t> out) {
    if (position_ < window_start_ || position_ + out.size() > window_start_ + window_.size()) {
      window_ = region_.read(position_,
                             std::clamp<std::uint64_t>(64 << 10, out.size(), region_.size() - position_));
      window_start_ = position_;
    }
    std::copy_n(window_.begin() + (position_ - window_start_), out.size(), out.begin());
    position_ += out.size();
    return out.size();
  }

  const Region& region_;
  std::uint64_t position_ = 0;
  std::uint64_t window_start_ = 0;
  io::Bytes window_;
  zip_error_t error_{};
  std::exception_ptr read_error_;
  std::unique_ptr<zip_t, void (*)(zip_t*)> zip_{nullptr, zip_discard};
};

// The numbers of an address. The place is the local header's offset, or the index if libzip has to decode.
enum Field { place, method, stored_size, crc };

bool is_read_without_libzip(std::uint64_t compression) {
  return compression == ZIP_CM_STORE || compression == ZIP_CM_DEFLATE || compression == ZIP_CM_DEFLATE64;
}

class ZipReader final : public Reader {
 public:
  ZipReader(Region region, std::string name_encoding)
      : Reader(std::move(region)), name_encoding_(std::move(name_encoding)) {}

  void list(Contents& contents) const override {
    const std::vector<ZipPlace> places = zip_places(region());
    const Libzip zip(region());
    if (zip_get_num_entries(zip.get(), 0) != places.size()) region().fail("has a damaged zip directory");
    for (std::uint64_t index = 0; index < places.size(); ++index) add(contents, zip, index, places[index]);
  }

  std::optional<std::uint64_t> run_offset(const Item& item) const override {
    if (item.address.at(method) != ZIP_CM_STORE) return std::nullopt;
    return zip_data_offset(region(), item.address[place], item.name);
  }

  void check_run(const Item& item, const io::Sink& sink) const override {
    if (run_offset(item)) decode(item, sink);
  }

 private:
  void add(Contents& contents, const Libzip& zip, std::uint64_t index, const ZipPlace& found) const {
    zip_uint8_t system = 0;
    zip_uint32_t attributes = 0;
    zip_file_get_external_attributes(zip.get(), index, 0, &system, &attributes);
    const bool from_unix = system == ZIP_OPSYS_UNIX || system == ZIP_OPSYS_OS_X;
    zip_stat_t stat;
    if (zip_stat_index(zip.get(), index, ZIP_FL_ENC_RAW, &stat) != 0 ||
        ((stat.valid & ZIP_STAT_CRC) != 0 && stat.crc != found.crc)) {
      region().fail("has a damaged zip directory");
    }
    // Read strictly, a name stays as it is only if the zip says that it is UTF-8.
    const char* strict = zip_get_name(zip.get(), index, ZIP_FL_ENC_STRICT);
    const bool is_stated_utf8 = strict != nullptr && std::string_view(strict) == stat.name;
    const std::string name =
        entry_name({stat.name, is_stated_utf8, from_unix}, name_encoding_, region().label());
    const mode_t mode = from_unix ? attributes >> 16 : 0;
    constexpr zip_uint32_t dos_folder = 0x10;

    if (name.ends_with('/') || (stat.size == 0 && (S_ISDIR(mode) || (attributes & dos_folder) != 0))) {
      return contents.add_folder(name);
    }
    if (stat.encryption_method != ZIP_EM_NONE) return contents.add_unusable(name, "is encrypted");
    const bool is_direct = is_read_without_libzip(stat.comp_method);
    if (!is_direct && zip_compression_method_supported(stat.comp_method, 0) == 0) {
      return contents.add_unusable(
          name, fmt::format("is compressed by method {}, which is not supported; unpack the zip first",
                            stat.comp_method));
    }
    if (stat.size > expansion_limit(stat.comp_size)) refuse_expansion(region().label() + ": " + name);
    const Item item{name,
                    stat.size,
                    {is_direct ? found.header_offset : index, stat.comp_method, stat.comp_size, found.crc}};
    if (!S_ISLNK(mode) || item.size > max_name_bytes) return contents.add_file(name, item.size, item.address);
    std::string target;
    decode(item, [&](io::ByteSpan piece) { target += io::as_text(piece); });
    contents.add_symbolic_link(name, target);
  }

  void decode(const Item& item, const io::Sink& sink) const override {
    const Address& address = item.address;
    const std::uint64_t stated_crc = address.at(crc);
    std::uint64_t done = 0;
    std::uint32_t found_crc = 0;
    const auto checked = [&](io::ByteSpan piece) {
      if (piece.empty()) return;
      done += piece.size();
      if (done > item.size) region().fail(item.name, "is larger than the zip says");
      found_crc = libdeflate_crc32(found_crc, piece.data(), piece.size());
      sink(piece);
    };
    if (!is_read_without_libzip(address[method])) {
      handles_.use(region(), [&](Libzip& zip) { zip.stream(address[place], item.name, checked); });
    } else if (const auto offset = run_offset(item)) {
      region().stream(*offset, item.size, checked);
    } else if (item.size != 0) {
      const Region data =
          region().part(zip_data_offset(region(), address[place], item.name), address[stored_size],
                        fmt::format("{}: {}", region().label(), item.name));
      if (address[method] == ZIP_CM_DEFLATE) {
        inflate_deflate(data, item.size, checked);
      } else {
        helpers_.use(region(), [&](PythonHelper& helper) { helper.run("deflate64", data, checked); });
      }
    }
    if (done != item.size || found_crc != stated_crc) region().fail(item.name, "fails its checksum");
  }

  std::string name_encoding_;
  mutable Pool<Libzip> handles_;
  mutable Pool<PythonHelper> helpers_;
};

}  // namespace

std::unique_ptr<Reader> make_zip_reader(Region region, std::string name_encoding) {
  return std::make_unique<ZipReader>(std::move(region), std::move(name_encoding));
}

}  // namespace lumi_pack::archive
