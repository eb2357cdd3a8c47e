// One HDF5 file with the datasets `images` and `labels`, as the LUMI AI Guide writes them.
#include <fmt/format.h>

#include "archive/hdf5/image_array.hpp"
#include "io/messages/text.hpp"
#include "io/storage/storage.hpp"
#include "layout/common/raw_samples.hpp"
#include "layout/layouts.hpp"

namespace lumi_pack::layout {
namespace {

class ArrayTree final : public archive::Tree {
 public:
  explicit ArrayTree(const std::filesystem::path& path)
      : path_(path), array_(archive::open_image_array(path)) {}

  [[nodiscard]] const archive::ImageArray& array() const { return *array_; }

  archive::Listing list() const override { return {}; }

  void stream(const archive::Entry& entry, const io::Sink& sink) const override {
    const std::uint64_t index = raw_index(entry);
    if (index >= array_->count() || entry.size != array_->shape().elements()) {
      throw DataError(path_.string() + ": has changed since it was listed");
    }
    io::Bytes pixels(entry.size);
    array_->read(index, pixels);
    sink(pixels);
  }

 private:
  std::filesystem::path path_;
  std::shared_ptr<const archive::ImageArray> array_;
};

const ArrayTree* array_tree(const Catalog& catalog) {
  return dynamic_cast<const ArrayTree*>(catalog.tree.get());
}

std::optional<Evidence> detect_hdf5(const Request&, const Catalog& catalog) {
  if (array_tree(catalog) == nullptr) return std::nullopt;
  return Evidence{"its content"};
}

void read_hdf5(const Request& request, Catalog& catalog) {
  const std::string source = request.source.string();
  if (array_tree(catalog) == nullptr)
    throw UsageError(source + ": is no HDF5 file, which --layout hdf5 needs");
  const archive::ImageArray& array = array_tree(catalog)->array();
  if (array.count() > max_raw_samples) {
    throw DataError(
        fmt::format("{}: is past the limit of {}", source, io::count_text(max_raw_samples, "picture")));
  }
  const Shape shape = array.shape();
  std::vector<RawSplit> splits{
      {"train", shape, array.labels(), io::Location(request.source).open()->mtime_ns()}};
  splits[0].labels.resize(array.count(), -1);
  add_raw_splits(splits, request, catalog);
  catalog.description = fmt::format("an HDF5 array of {} x {} pictures", shape.width, shape.height);
}

}  // namespace

const Layout hdf5_layout{"hdf5", detect_hdf5, read_hdf5};

std::shared_ptr<const archive::Tree> open_array_tree(const std::filesystem::path& path) {
  return std::make_shared<ArrayTree>(path);
}

}  // namespace lumi_pack::layout
