// MNIST's pairs of files: "train-images-idx3-ubyte" and "train-labels-idx1-ubyte", gzipped or not.
#include "layout/read/idx/idx.hpp"

#include <endian.h>
#include <fmt/format.h>

#include <algorithm>

#include "io/messages/text.hpp"
#include "layout/common/raw_samples.hpp"
#include "layout/layouts.hpp"

namespace lumi_pack::layout {
namespace {

// "emnist-digits-train" for "emnist-digits-train-images-idx3-ubyte.gz", if `kind` is "images".
std::optional<std::string> part_of(std::string_view path, std::string_view kind) {
  std::string name = io::lower(file_name(path));
  if (name.find("idx") == std::string::npos) return std::nullopt;
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  std::ranges::replace_if(name, [](char letter) { return letter == '.' || letter == '_'; }, '-');
  const std::size_t at = name.rfind(fmt::format("{}-idx", kind));
  if (at == std::string::npos) return std::nullopt;
  const std::string_view ending = std::string_view(name).substr(std::min(name.size(), at + kind.size() + 5));
  if (!ending.empty() && ending != "-ubyte" && ending != "-int") return std::nullopt;
  return name.substr(0, at > 0 && name[at - 1] == '-' ? at - 1 : at);
}

// The file of each part. Of a plain and a gzipped copy, as torchvision keeps them, the first is taken.
std::map<std::string, std::uint32_t> files_of(std::string_view kind, const Request& request,
                                              const FolderView& top) {
  // Kaggle's copy has each file once more, in a folder of the file's name.
  const auto home = [&](std::uint32_t entry) {
    const std::string_view prefix = folder_prefix(top.path(entry));
    const std::string_view folder = prefix.substr(0, prefix.size() - 1);
    return part_of(folder, kind) ? folder_prefix(folder) : prefix;
  };
  std::map<std::string, std::uint32_t> files;
  for (std::uint32_t entry = 0; entry < top.last(); ++entry) {
    const std::optional<std::string> part = part_of(top.path(entry), kind);
    if (!part) continue;
    const std::uint32_t first = files.emplace(*part, entry).first->second;
    if (home(first) != home(entry)) {
      throw UsageError(fmt::format("{}: holds two datasets, with {} and {}; give the folder of one",
                                   request.source.string(), top.path(first), top.path(entry)));
    }
  }
  return files;
}

std::string short_name(std::string_view part) {
  const std::string_view last = part.substr(part.rfind('-') + 1);
  if (last.empty()) return "train";
  if (last == "t10k") return "test";
  return is_split_name(last) ? split_name(last) : std::string(part);
}

Shape shape_of(const IdxArray& images, const std::string& name) {
  const std::vector<std::uint32_t>& sizes = images.sizes;
  const std::uint32_t channels = sizes.size() == 4 ? sizes[3] : 1;
  const auto is_side = [](std::uint32_t size) { return size > 0 && size <= UINT16_MAX; };
  if (images.element_bytes != 1 || sizes.size() < 3 || sizes.size() > 4 || (channels != 1 && channels != 3) ||
      !is_side(sizes[1]) || !is_side(sizes[2])) {
    throw DataError(name + ": is no array of pictures, which is N,H,W or N,H,W,3 unsigned bytes");
  }
  if (sizes[0] > max_raw_samples) {
    throw DataError(
        fmt::format("{}: is past the limit of {}", name, io::count_text(max_raw_samples, "picture")));
  }
  return {static_cast<int>(sizes[1]), static_cast<int>(sizes[2]), static_cast<int>(channels)};
}

// QMNIST has several numbers for each picture, of which the class is the first.
void copy_labels(const IdxArray& array, const std::string& name, std::vector<std::int64_t>& labels) {
  if (array.sizes[0] != labels.size() || array.bytes.size() < labels.size()) {
    throw DataError(fmt::format("{}: has {} for {}", name, io::count_text(array.sizes[0], "label"),
                                io::count_text(labels.size(), "picture")));
  }
  for (std::size_t i = 0; i < labels.size(); ++i) {
    io::ByteReader row(io::ByteSpan(array.bytes).subspan(i * (array.bytes.size() / labels.size())));
    labels[i] = array.element_bytes == 1 ? row.get<std::uint8_t>()
                                         : static_cast<std::int32_t>(be32toh(row.get<std::uint32_t>()));
  }
}

std::optional<Evidence> detect_idx(const Request&, const Catalog& catalog) {
  const auto found = std::ranges::find_if(catalog.listing.entries, is_idx_images, &archive::Entry::name);
  if (found == catalog.listing.entries.end()) return std::nullopt;
  FolderView root(catalog.listing);
  std::vector<FolderView> folders;
  while ((folders = root.picture_folders()).size() == 1) root = folders[0];
  return Evidence{found->name, folders.size() > 1};
}

void read_idx(const Request& request, Catalog& catalog) {
  const auto tree = std::make_shared<IdxTree>(catalog.tree);
  catalog.tree = tree;
  const FolderView top(catalog.listing);
  const std::map<std::string, std::uint32_t> image_files = files_of("images", request, top);
  const std::map<std::string, std::uint32_t> label_files = files_of("labels", request, top);

  std::vector<RawSplit> splits;
  for (const auto& [part, entry] : image_files) {
    const archive::Entry& file = catalog.listing.entries[entry];
    RawSplit split{short_name(part), {}, {}, file.mtime_ns, IdxTree::address_of(file)};
    const auto is_namesake = [&](const auto& other) { return short_name(other.first) == split.name; };
    if (!part.empty() && std::ranges::count_if(image_files, is_namesake) > 1) split.name = part;

    const std::shared_ptr<const IdxArray> images = tree->array(split.address);
    split.shape = shape_of(*images, file.name);
    split.labels.assign(images->sizes[0], -1);
    if (const auto labels = label_files.find(part); labels != label_files.end()) {
      const archive::Entry& label_file = catalog.listing.entries[labels->second];
      copy_labels(*tree->array(IdxTree::address_of(label_file)), label_file.name, split.labels);
    } else {
      catalog.warnings.push_back(file.name + ": has no file of labels, so its pictures get the label -1");
    }
    splits.push_back(std::move(split));
  }
  add_raw_splits(splits, request, catalog);
  Tally others;
  for (const std::uint32_t entry : FolderView(catalog.listing).pictures())
    others.add(catalog.listing.entries[entry].name);
  others.warn("stored, but in no split", "picture", catalog);
  catalog.description = "IDX files in " + io::count_text(splits.size(), "split");
}

}  // namespace

bool is_idx_images(std::string_view path) { return part_of(path, "images").has_value(); }

const Layout idx_layout{"idx", detect_idx, read_idx};

}  // namespace lumi_pack::layout
