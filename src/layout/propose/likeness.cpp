// Pictures are compared by the correlation of their thumbnails, which neither brightness, size nor blur
// changes.
#include "layout/propose/likeness.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "image/codecs/decode.hpp"
#include "layout/common/folder_view.hpp"

namespace lumi_pack::layout {
namespace {

constexpr int thumbnail_side = 12;
constexpr double least_likeness = 0.85;
constexpr double least_lead_over_neighbour = 0.25;  // Faces and X-rays are all alike.

using Thumbnail = std::array<double, std::size_t{thumbnail_side} * thumbnail_side>;

// With a mean of 0 and a length of 1, or all 0 if it is even.
Thumbnail thumbnail_of(io::ByteSpan file) {
  const Image grey = image::decode({file}, Mode::grey);
  const std::size_t height = grey.shape.height;
  const std::size_t width = grey.shape.width;
  Thumbnail cells{};
  Thumbnail counts{};
  for (std::size_t y = 0; y < height; ++y) {
    for (std::size_t x = 0; x < width; ++x) {
      const std::size_t cell = y * thumbnail_side / height * thumbnail_side + x * thumbnail_side / width;
      cells[cell] += grey.pixels[y * width + x];
      ++counts[cell];
    }
  }
  const double mean = std::accumulate(cells.begin(), cells.end(), 0.0) / static_cast<double>(height * width);
  for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = counts[i] > 0 ? cells[i] / counts[i] - mean : 0;
  const double length = std::sqrt(std::inner_product(cells.begin(), cells.end(), cells.begin(), 0.0));
  for (double& cell : cells) cell = length > 1 ? cell / length : 0;
  return cells;
}

}  // namespace

bool show_one_scene(std::uint32_t one, std::uint32_t other, const Catalog& catalog) try {
  const std::vector<archive::Entry>& entries = catalog.listing.entries;
  const auto read = [&](std::uint32_t entry) {
    return catalog.tree->read(entries[entry], image::max_file_bytes);
  };
  const std::vector<std::uint32_t> beside =
      FolderView(catalog.listing, std::string(folder_prefix(entries[other].name))).pictures();
  const io::Bytes first = read(one);
  const io::Bytes second = read(other);
  if (first == second || beside.size() < 2) return false;
  const Thumbnail own = thumbnail_of(first);
  const auto likeness = [&](io::ByteSpan file) {
    const Thumbnail cells = thumbnail_of(file);
    return std::inner_product(own.begin(), own.end(), cells.begin(), 0.0);
  };
  const double to_partner = likeness(second);
  const std::uint32_t neighbour = beside.back() == other ? beside.front() : beside.back();
  return to_partner >= least_likeness && to_partner - likeness(read(neighbour)) >= least_lead_over_neighbour;
} catch (const Error&) {
  return false;
}

}  // namespace lumi_pack::layout
