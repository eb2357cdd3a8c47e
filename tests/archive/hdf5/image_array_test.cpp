#include "archive/hdf5/image_array.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <numeric>

#include "archive/fixtures.hpp"
#include "archive/hdf5/library.hpp"
#include "archive/writer.hpp"
#include "io/threads/parallel.hpp"

namespace lumi_pack::test {
namespace {

using archive::hdf5::Handle;

Handle create(const std::filesystem::path& path) {
  return Handle(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
}

void put(hid_t file, const char* name, hid_t type, const std::vector<hsize_t>& shape,
         std::vector<double> values, bool chunked = false) {
  values.resize(std::accumulate(shape.begin(), shape.end(), hsize_t{1}, std::multiplies()));
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  if (chunked) {
    H5Pset_chunk(creation, shape.size(), std::vector<hsize_t>(shape.size(), 2).data());
    H5Pset_deflate(creation, 1);
  }
  const Handle space(H5Screate_simple(shape.size(), shape.data(), nullptr));
  const Handle dataset(H5Dcreate2(file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT));
  REQUIRE(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) >= 0);
}

}  // namespace

TEST_CASE("an image array gives the same pixels however it is stored, to threads and a forked child") {
  const TempFolder folder;
  const bool planar = GENERATE(true, false);
  const bool chunked = GENERATE(true, false);
  const hid_t type = std::vector{H5T_STD_U8LE, H5T_IEEE_F32LE, H5T_IEEE_F64BE}[GENERATE(0, 1, 2)];
  const io::Bytes pixels = random_bytes(4 * 5 * 6 * 3, 1);
  std::vector<double> values(pixels.size());
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    values[planar ? i / 90 * 90 + i % 3 * 30 + i % 90 / 3 : i] =
        pixels[i] / (type == H5T_STD_U8LE ? 1.0 : 255.0);
  }
  {
    const Handle file = create(folder / "a.h5");
    put(file, "images", type, planar ? std::vector<hsize_t>{4, 3, 5, 6} : std::vector<hsize_t>{4, 5, 6, 3},
        values, chunked);
    put(file, "labels", H5T_STD_I32LE, {4}, {7, 0, -1, 199});
  }
  CHECK(archive::is_hdf5(folder / "a.h5"));
  CHECK(!archive::is_hdf5(folder.path()));
  // With locking on, as h5py has it.
  const Handle elsewhere(H5Fopen((folder / "a.h5").c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  const auto array = archive::open_image_array(folder / "a.h5");
  CHECK(array->count() == 4);
  CHECK(array->shape() == Shape{5, 6, 3});
  CHECK(array->labels() == std::vector<std::int64_t>{7, 0, -1, 199});
  const auto all_match = [&](int threads) {
    io::Bytes found(pixels.size());
    io::parallel_for(4, threads,
                     [&](std::size_t i) { array->read(i, std::span(found).subspan(i * 90, 90)); });
    return found == pixels;
  };
  const pid_t child = ::fork();
  if (child == 0) ::_exit(all_match(1) ? 0 : 1);
  CHECK(all_match(4));
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
}

TEST_CASE("an HDF5 file that is no image array is refused with the cause") {
  const TempFolder folder;
  const auto refusal = [&](const std::function<void(hid_t)>& fill) {
    fill(create(folder / "a.h5"));
    return message_of<DataError>([&] { return archive::open_image_array(folder / "a.h5"); });
  };
  const auto grey = [](hid_t file) { put(file, "images", H5T_STD_U8LE, {2, 8, 8}, {}); };
  CHECK(contains(refusal([](hid_t file) { put(file, "x", H5T_STD_U8LE, {2}, {}); }), "it holds: x"));
  CHECK(contains(refusal([](hid_t file) { put(file, "images", H5T_STD_U8LE, {2, 784}, {}); }), "(2, 784)"));
  CHECK(contains(refusal([](hid_t file) { put(file, "images", H5T_STD_I16LE, {2, 8, 8}, {}); }), "neither"));
  CHECK(contains(refusal([](hid_t file) { put(file, "images", H5T_IEEE_F32LE, {2, 8, 8}, {-2}); }),
                 "value -2"));
  CHECK(contains(refusal([&](hid_t file) { grey(file), put(file, "labels", H5T_STD_U8LE, {2, 10}, {}); }),
                 "\"labels\" has the shape (2, 10)"));
  CHECK(contains(refusal([&](hid_t file) { grey(file), put(file, "labels", H5T_IEEE_F32LE, {2}, {0.5}); }),
                 "0.5, which is no class number"));
  grey(create(folder / "other.h5"));
  CHECK(contains(refusal([&](hid_t file) {
                   H5Lcreate_external((folder / "other.h5").c_str(), "images", file, "images", H5P_DEFAULT,
                                      H5P_DEFAULT);
                 }),
                 "kept in other files"));
  resize_file(folder / "other.h5", file_size(folder / "other.h5") - 1);
  CHECK(contains(message_of<DataError>([&] { return archive::open_image_array(folder / "other.h5"); }),
                 "other.h5: HDF5 reports: truncated file"));
}

TEST_CASE("an HDF5 shard has `images` only if its bare pixels are of one shape") {
  const TempFolder folder;
  const bool same = GENERATE(true, false);
  const io::Bytes pixels = random_bytes(2 * 90, 2);
  io::OutputFile out(folder / "a.h5");
  const auto writer = archive::format_named("hdf5").make_writer(out);
  for (const int i : {0, 1}) {
    writer->add({.name = i == 0 ? "a" : "b",
                 .size = 90,
                 .content = [&](const io::Sink& sink) { sink(std::span(pixels).subspan(i * 90, 90)); },
                 .label = 5 + i,
                 .raw_shape = same || i == 0 ? Shape{5, 6, 3} : Shape{6, 5, 3}});
  }
  writer->finish(0);
  out.publish();
  if (!same) {
    CHECK(contains(message_of<DataError>([&] { return archive::open_image_array(folder / "a.h5"); }),
                   "it holds: data, labels, names, offsets, sizes"));
    return;
  }
  const auto array = archive::open_image_array(folder / "a.h5");
  io::Bytes second(90);
  array->read(1, second);
  CHECK(second == io::Bytes(pixels.begin() + 90, pixels.end()));
  CHECK(array->labels() == std::vector<std::int64_t>{5, 6});
}

}  // namespace lumi_pack::test
