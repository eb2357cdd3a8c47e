#include "archive/hdf5/image_array.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <stdexcept>

#include "archive/hdf5/library.hpp"
#include "archive/limits.hpp"
#include "io/messages/text.hpp"
#include "io/storage/storage.hpp"

namespace lumi_pack::archive {
namespace {

constexpr std::uint64_t max_picture_values = 1 << 28;
// Only what is read gets cached. h5py's automatic chunks each hold a small tile of hundreds of pictures.
constexpr std::size_t chunk_cache_bytes = 256 << 20;
constexpr std::size_t chunk_cache_slots = 100'003;

std::vector<hsize_t> dimensions_of(const hdf5::Session& session, hid_t dataset) {
  const hdf5::Handle space = session.own(H5Dget_space(dataset));
  std::vector<hsize_t> dimensions(session.check(H5Sget_simple_extent_ndims(space)));
  session.check(H5Sget_simple_extent_dims(space, dimensions.data(), nullptr));
  return dimensions;
}

// How well a length suits the channel axis.
int channel_rank(hsize_t length) { return length == 3 ? 3 : length == 1 ? 2 : length == 4 ? 1 : 0; }

class Hdf5Images final : public ImageArray {
 public:
  explicit Hdf5Images(const std::filesystem::path& path)
      : file_(io::Location(path).open()), name_(path.string()) {
    const hdf5::Session session(name_);
    const hdf5::Handle access = session.own(H5Pcreate(H5P_FILE_ACCESS));
    // With nothing to log, this is the default driver under another name. libhdf5 then does not share the
    // file with h5py in the same process, which fails when their lock settings differ.
    session.check(H5Pset_fapl_log(access, nullptr, 0, 0));
    session.check(H5Pset_file_locking(access, false, true));
    session.check(H5Pset_cache(access, 0, chunk_cache_slots, chunk_cache_bytes, 0.75));
    const hdf5::Handle file = session.own(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
    hdf5::Handle images = open_dataset(session, file, "images");
    if (images < 0) refuse(fmt::format("has no dataset \"images\"; it holds: {}", members(session, file)));
    take_shape(dimensions_of(session, images));
    take_type(session, images);
    if (const hdf5::Handle labels = open_dataset(session, file, "labels"); labels >= 0) {
      take_labels(session, labels);
    }
    if (!offset_) images_ = std::move(images);
  }

  ~Hdf5Images() override {
    const hdf5::Session session({});
    images_ = {};
  }

  std::uint64_t count() const override { return dimensions_[0]; }
  Shape shape() const override { return shape_; }
  std::vector<std::int64_t> labels() const override { return labels_; }

  void read(std::uint64_t index, std::span<std::uint8_t> pixels) const override {
    if (index >= count() || pixels.size() != shape_.elements()) throw std::out_of_range("ImageArray::read");
    if (!floats_ && !planar_) return fetch(index, pixels);
    io::Bytes levels(pixels.size());
    if (floats_) {
      fetch_scaled(index, levels);
    } else {
      fetch(index, std::span(levels));
    }
    const std::size_t planes = planar_ ? shape_.channels : 1;
    const std::size_t area = pixels.size() / planes;
    for (std::size_t plane = 0; plane < planes; ++plane) {
      for (std::size_t i = 0; i < area; ++i) pixels[i * planes + plane] = levels[plane * area + i];
    }
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    throw DataError(fmt::format("{}: {}", name_, cause));
  }

  static std::string members(const hdf5::Session& session, hid_t file) {
    H5G_info_t root{};
    session.check(H5Gget_info(file, &root));
    std::vector<std::string> names;
    for (hsize_t i = 0; i < std::min<hsize_t>(root.nlinks, 10); ++i) {
      std::array<char, 100> name{};
      session.check(H5Lget_name_by_idx(file, ".", H5_INDEX_NAME, H5_ITER_INC, i, name.data(), name.size(),
                                       H5P_DEFAULT));
      names.emplace_back(name.data());
    }
    return names.empty() ? "nothing" : fmt::format("{}", fmt::join(names, ", "));
  }

  // An invalid handle if there is no such name.
  hdf5::Handle open_dataset(const hdf5::Session& session, hid_t file, const char* name) const {
    if (session.check(H5Lexists(file, name, H5P_DEFAULT)) == 0) return {};
    bool outside = false;
    const auto forbid = [](const char*, const char*, const char*, const char*, unsigned*, hid_t, void* flag) {
      *static_cast<bool*>(flag) = true;
      return -1;
    };
    const hdf5::Handle access = session.own(H5Pcreate(H5P_DATASET_ACCESS));
    session.check(H5Pset_elink_cb(access, forbid, &outside));
    hdf5::Handle dataset(H5Oopen(file, name, access));
    if (!outside) {
      if (H5Iget_type(session.check<hid_t>(dataset)) != H5I_DATASET) {
        refuse(fmt::format("\"{}\" is a group, and not one array", name));
      }
      const hdf5::Handle creation = session.own(H5Dget_create_plist(dataset));
      outside = H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) > 0;
      for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
        std::array<char, 40> filter{};
        const H5Z_filter_t id =
            H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, filter.size(), filter.data(), nullptr);
        if (H5Zfilter_avail(id) > 0) continue;
        refuse(fmt::format("\"{}\" needs the filter \"{}\"; save it with gzip or none", name, filter.data()));
      }
    }
    if (outside) refuse(fmt::format("\"{}\" is kept in other files, which are not followed", name));
    return dataset;
  }

  void take_shape(const std::vector<hsize_t>& d) {
    dimensions_ = d;
    planar_ = d.size() == 4 && channel_rank(d[1]) >= channel_rank(d[3]);
    std::array<hsize_t, 3> hwc{};
    if (d.size() == 3) hwc = {d[1], d[2], 1};
    if (d.size() == 4) hwc = planar_ ? std::array{d[2], d[3], d[1]} : std::array{d[1], d[2], d[3]};
    const double values = 1.0 * hwc[0] * hwc[1] * hwc[2];
    if (channel_rank(hwc[2]) == 0 || values == 0) {
      refuse(
          fmt::format("\"images\" has the shape ({}), and not N,C,H,W or N,H,W,C or N,H,W with C 1, 3 or 4",
                      fmt::join(d, ", ")));
    }
    if (values > max_picture_values) {
      refuse(fmt::format("a picture is past the limit of {}", io::count_text(max_picture_values, "value")));
    }
    const double total = std::max<double>(values, entry_overhead_bytes) * d[0];
    if (total > expansion_limit(file_->size())) refuse_expansion(name_);
    shape_ = {static_cast<int>(hwc[0]), static_cast<int>(hwc[1]), static_cast<int>(hwc[2])};
  }

  void take_type(const hdf5::Session& session, hid_t images) {
    const hdf5::Handle type = session.own(H5Dget_type(images));
    floats_ = H5Tget_class(type) == H5T_FLOAT;
    const bool bytes =
        H5Tget_class(type) == H5T_INTEGER && H5Tget_size(type) == 1 && H5Tget_sign(type) == H5T_SGN_NONE;
    if (!floats_ && !bytes) refuse("\"images\" holds neither uint8 nor floats");
    // Storage comes first, because after a user block an unwritten dataset has an offset all the same.
    if ((bytes || H5Tequal(type, H5T_NATIVE_FLOAT) > 0) && H5Dget_storage_size(images) != 0) {
      if (const haddr_t offset = H5Dget_offset(images); offset != HADDR_UNDEF) offset_ = offset;
    }
  }

  void take_labels(const hdf5::Session& session, hid_t labels) {
    const std::vector<hsize_t> found = dimensions_of(session, labels);
    if (found != std::vector<hsize_t>{count()} && found != std::vector<hsize_t>{count(), 1}) {
      refuse(fmt::format("\"labels\" has the shape ({}), and not one number for each of {}",
                         fmt::join(found, ", "), io::count_text(count(), "picture")));
    }
    std::vector<double> values(count());
    if (values.empty()) return;
    if (H5Dread(labels, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) < 0) {
      refuse("\"labels\" cannot be read as numbers");
    }
    for (const double value : values) {
      if (value != std::floor(value) || std::abs(value) >= 0x1p53) {
        refuse(fmt::format("\"labels\" holds {}, which is no class number", value));
      }
    }
    labels_.assign(values.begin(), values.end());
  }

  // One picture's values in the file's order. A contiguous array needs neither libhdf5 nor its lock.
  template <class T>
  void fetch(std::uint64_t index, std::span<T> out) const {
    if (offset_) {
      return file_->read(*offset_ + index * out.size_bytes(),
                         {reinterpret_cast<std::uint8_t*>(out.data()), out.size_bytes()});
    }
    const hdf5::Session session(fmt::format("{}: picture {}", name_, index));
    std::vector<hsize_t> start(dimensions_.size());
    std::vector<hsize_t> extent = dimensions_;
    start[0] = index;
    extent[0] = 1;
    const hdf5::Handle from = session.own(H5Dget_space(images_));
    const hdf5::Handle to = session.own(H5Screate_simple(extent.size(), extent.data(), nullptr));
    session.check(H5Sselect_hyperslab(from, H5S_SELECT_SET, start.data(), nullptr, extent.data(), nullptr));
    const hid_t type = floats_ ? H5T_NATIVE_FLOAT : H5T_NATIVE_UINT8;
    session.check(H5Dread(images_, type, to, from, H5P_DEFAULT, out.data()));
  }

  void fetch_scaled(std::uint64_t index, std::span<std::uint8_t> levels) const {
    std::vector<float> values(levels.size());
    fetch(index, std::span(values));
    for (std::size_t i = 0; i < values.size(); ++i) {
      const float level = values[i] * 255 + 0.5F;
      if (!(level >= 0 && level < 256)) {
        refuse(fmt::format("picture {} has the value {}; floats must lie in 0 to 1, and not be normalised",
                           index, values[i]));
      }
      levels[i] = static_cast<std::uint8_t>(level);
    }
  }

  std::shared_ptr<const io::File> file_;
  std::string name_;
  std::vector<hsize_t> dimensions_;
  Shape shape_;
  bool planar_ = false;
  bool floats_ = false;
  std::vector<std::int64_t> labels_;
  std::optional<std::uint64_t> offset_;  // Of the pixels, if they are one run of a native type.
  hdf5::Handle images_;                  // Open if they are not.
};

}  // namespace

bool is_hdf5(const std::filesystem::path& path) {
  constexpr std::string_view signature = "\x89HDF\r\n\x1a\n";
  std::error_code ignored;
  if (!is_regular_file(path, ignored)) return false;
  return io::as_text(io::Location(path).open()->head(signature.size())) == signature;
}

std::shared_ptr<const ImageArray> open_image_array(const std::filesystem::path& path) {
  auto array = std::make_shared<const Hdf5Images>(path);
  // Values of the wrong range are better refused now than picture by picture.
  io::Bytes pixels(array->shape().elements());
  if (array->count() != 0) array->read(0, pixels);
  return array;
}

}  // namespace lumi_pack::archive
