// The files are streamed to the shard as they come. At the end libhdf5 lays out a twin in memory, with a hole
// where they lie, and what it put before and after the hole is copied. So it never touches the disk.
#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "archive/hdf5/library.hpp"
#include "archive/temporary_file.hpp"
#include "archive/writers.hpp"
#include "io/storage/storage.hpp"

namespace lumi_pack::archive {
namespace {

constexpr std::uint64_t payload_start = io::OutputFile::head_bytes;

class Twin {
 public:
  Twin(const hdf5::Session& session, const std::filesystem::path& path) : session_(session) {
    const hdf5::Handle creation = session.own(H5Pcreate(H5P_FILE_CREATE));
    session.check(H5Pset_obj_track_times(creation, false));
    const hdf5::Handle access = session.own(H5Pcreate(H5P_FILE_ACCESS));
    // The default driver wants a real path for the file.
    session.check(H5Pset_fapl_stdio(access));
    session.check(H5Pset_file_locking(access, false, true));
    session.check(H5Pset_libver_bounds(access, H5F_LIBVER_EARLIEST, H5F_LIBVER_V18));
    // The first metadata then fills the head exactly, and datasets follow it with no gaps.
    session.check(H5Pset_meta_block_size(access, payload_start));
    session.check(H5Pset_small_data_block_size(access, 0));
    file_ = session.own(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation, access));
  }

  // A dataset over bytes that are in the shard already.
  void cover(const char* name, const std::vector<hsize_t>& shape, std::uint64_t offset) {
    const hdf5::Handle dataset = create(name, H5T_STD_U8LE, shape, H5D_FILL_TIME_NEVER);
    if (shape[0] != 0 && H5Dget_offset(dataset) != offset) {
      throw std::logic_error(fmt::format("this libhdf5 did not put \"{}\" at offset {}", name, offset));
    }
  }

  template <class T>
  void write(const char* name, hid_t type, const std::vector<T>& values) {
    const hdf5::Handle dataset = create(name, type, {values.size()}, H5D_FILL_TIME_IFSET);
    if (values.empty()) return;
    session_.check(
        H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, static_cast<const void*>(values.data())));
  }

  void write_texts(const char* name, const std::vector<std::string>& texts) {
    const hdf5::Handle type = session_.own(H5Tcopy(H5T_C_S1));
    session_.check(H5Tset_size(type, H5T_VARIABLE));
    session_.check(H5Tset_cset(type, H5T_CSET_UTF8));
    std::vector<const char*> pointers;
    pointers.reserve(texts.size());
    for (const std::string& text : texts) pointers.push_back(text.c_str());
    write(name, type, pointers);
  }

  void flush() { session_.check(H5Fflush(file_, H5F_SCOPE_LOCAL)); }

 private:
  hdf5::Handle create(const char* name, hid_t type, const std::vector<hsize_t>& shape, H5D_fill_time_t fill) {
    const hdf5::Handle creation = session_.own(H5Pcreate(H5P_DATASET_CREATE));
    session_.check(H5Pset_obj_track_times(creation, false));
    session_.check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
    session_.check(H5Pset_fill_time(creation, fill));
    const hdf5::Handle space = session_.own(H5Screate_simple(shape.size(), shape.data(), nullptr));
    return session_.own(H5Dcreate2(file_, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT));
  }

  const hdf5::Session& session_;
  hdf5::Handle file_;
};

class Hdf5Writer final : public Writer {
 public:
  explicit Hdf5Writer(io::OutputFile& out) : out_(out) { out_.append_zeros(payload_start); }

  std::uint64_t add(const Member& member) override {
    if (member.raw_shape) {
      if (names_.empty()) shape_ = *member.raw_shape;
      stacked_ = stacked_ && pictures_ == names_.size() && member.raw_shape == shape_ &&
                 member.prefix.empty() && member.size == shape_.elements() && member.size != 0;
      ++pictures_;
    }
    offsets_.push_back(append_run(out_, member));
    names_.emplace_back(member.name);
    sizes_.push_back(member.size);
    labels_.push_back(member.label);
    return offsets_.back();
  }

  // Readers pass over whatever follows the end that the superblock states, so the footer needs no room.
  void finish(std::size_t /*footer_bytes*/) override {
    const std::uint64_t payload_end = out_.size();
    const TemporaryFile memory({});
    lay_out(memory.path(), payload_end);
    const auto twin = io::Location(memory.path()).open();
    out_.rewrite_head(0, twin->head(payload_start));
    if (twin->size() <= payload_end) return;
    twin->stream(payload_end, twin->size() - payload_end, [&](io::ByteSpan piece) { out_.append(piece); });
  }

 private:
  void lay_out(const std::filesystem::path& path, std::uint64_t payload_end) {
    const hdf5::Session session(out_.path().string());
    Twin twin(session, path);
    // Datasets may not overlap, so `data` holds only what `images` does not.
    const std::uint64_t rows = stacked_ ? pictures_ : 0;
    const std::uint64_t data_start = payload_start + rows * shape_.elements();
    if (rows != 0) {
      twin.cover("images", {rows, hsize_t(shape_.height), hsize_t(shape_.width), hsize_t(shape_.channels)},
                 payload_start);
    }
    twin.cover("data", {payload_end - data_start}, data_start);
    for (std::size_t i = 0; i < offsets_.size(); ++i) offsets_[i] = i < rows ? -1 : offsets_[i] - data_start;
    twin.write_texts("names", names_);
    twin.write("offsets", H5T_STD_I64LE, offsets_);
    twin.write("sizes", H5T_STD_I64LE, sizes_);
    twin.write("labels", H5T_STD_I32LE, labels_);
    twin.flush();
  }

  io::OutputFile& out_;
  std::vector<std::string> names_;
  std::vector<std::int64_t> offsets_;
  std::vector<std::int64_t> sizes_;
  std::vector<std::int32_t> labels_;
  std::uint64_t pictures_ = 0;  // Members that are bare pixels.
  bool stacked_ = true;         // Whether those come first, have one shape, and touch.
  Shape shape_;
};

}  // namespace

std::unique_ptr<Writer> make_hdf5_writer(io::OutputFile& out) { return std::make_unique<Hdf5Writer>(out); }

}  // namespace lumi_pack::archive
