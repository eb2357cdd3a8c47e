// The square of a mosaic exists only as coordinates. Scaling a sample, placing it on the square and warping
// the square are together one map, so each sample is resampled once, from its file into the result.

#include "transform/operations/collage.hpp"

#include <algorithm>
#include <cmath>

#include "image/kernels/channels.hpp"
#include "image/kernels/paste.hpp"
#include "image/picture.hpp"
#include "lumi_pack/error.hpp"
#include "transform/canvas.hpp"
#include "transform/object_lists.hpp"
#include "transform/objects.hpp"

namespace lumi_pack::transform {

using image::Homography;

std::vector<Collage::Tile> Collage::tiles(const Layer& layer) const {
  if (samples_.all.empty())
    throw UsageError("Mosaic needs other samples, so it works only as the first step of a Loader");
  std::vector<Tile> tiles;
  for (int i = 0; i < (layer.meeting ? 4 : 1); ++i) {
    const LabelledSource& sample = samples_.all[layer.first_sample + i];
    const Shape& shape = sample.source.shape;
    const double ratio = 1.0 * step.size / std::max(shape.width, shape.height);
    const int width = std::min(static_cast<int>(std::ceil(shape.width * ratio)), step.size);
    const int height = std::min(static_cast<int>(std::ceil(shape.height * ratio)), step.size);
    Rect place{step.size / 2 + (step.size - width) / 2, step.size / 2 + (step.size - height) / 2, width,
               height};
    if (layer.meeting) {
      place.x = (*layer.meeting)[0] - (i % 2 == 0 ? width : 0);
      place.y = (*layer.meeting)[1] - (i < 2 ? height : 0);
    }
    tiles.push_back({sample, place});
  }
  return tiles;
}

void Collage::paste(const Tile& tile, const Homography& to_square, const Rect& part, const Planes& to,
                    image::Background& background, Scratch& scratch) const {
  const image::Picture picture(tile.sample.source);
  const Shape& shape = picture.shape();
  const Rect& place = tile.place;
  double across = 1.0 * shape.width / place.width;
  double down = 1.0 * shape.height / place.height;
  int reduction = samples_.dct_scaling && to_square.affine() ? picture.max_reduction() : 1;
  const double step_x = across * std::hypot(to_square.m[0], to_square.m[1]);
  const double step_y = down * std::hypot(to_square.m[3], to_square.m[4]);
  while (reduction > 1 && std::min(step_x, step_y) < reduction) reduction /= 2;
  across /= reduction;
  down /= reduction;
  const auto [overhang_x, overhang_y] = picture.overhang(reduction);
  const Homography to_picture{{across, 0, 1.0 * overhang_x / reduction - place.x * across, 0, down,
                               1.0 * overhang_y / reduction - place.y * down, 0, 0, 1}};
  const auto [x1, y1] = to_picture(std::max(place.x, 0), std::max(place.y, 0));
  const auto [x2, y2] =
      to_picture(std::min(place.right(), 2 * step.size), std::min(place.bottom(), 2 * step.size));
  const image::Paste paste(to_picture.after(to_square), image::divide_up(shape.width, reduction),
                           image::divide_up(shape.height, reduction), {x1, y1, x2, y2}, part);
  if (paste.empty()) return;
  const Planes from = picture.read(paste.needs(), reduction, scratch);
  paste.run(to.channels == 1 ? image::to_grey(from, scratch) : from, to, scratch);
  paste.cover(background);
}

Planes Collage::paint(const Layer& layer, const Rect& part, Scratch& scratch) const {
  const Planes to = scratch.planes(part.width, part.height, output.channels);
  image::Background background(to, step.fill);
  const Homography to_square = layer.warp ? layer.warp->map.inverse() : Homography();
  const std::size_t mark = scratch.mark();
  for (const Tile& tile : tiles(layer)) {
    paste(tile, to_square, part, to, background, scratch);
    scratch.rewind(mark);
  }
  background.fill_rest();
  return to;
}

void Collage::run(Canvas& canvas, const Rect& part) const {
  Scratch& scratch = canvas.scratch();
  const Planes first = paint(layers.front(), part, scratch);
  if (layers.size() == 1) return canvas.replace(first);
  canvas.replace(
      image::blend(paint(layers.back(), part, scratch), first, static_cast<float>(first_share), scratch));
}

void Collage::move(Objects& objects, const std::vector<int>& /*flip_idx*/) const {
  objects = {.image_id = objects.image_id, .text_id = objects.text_id};
  for (const Layer& layer : layers) {
    Objects all;
    for (const auto& [sample, place] : tiles(layer)) {
      Objects own = sample.objects;
      map_axis(own, 0, 1.0 * place.width / sample.source.shape.width, place.x);
      map_axis(own, 1, 1.0 * place.height / sample.source.shape.height, place.y);
      append(all, std::move(own));
    }
    const Shape square{2 * step.size, 2 * step.size};
    const auto& warp = layer.warp;
    if (!warp || warp->cut_polygons != step.cut_polygons) confine(all, square, step.cut_polygons);
    if (warp) warp_objects(all, square, warp->map, warp->scale, output, warp->cut_polygons);
    append(objects, std::move(all));
  }
}

std::unique_ptr<Operation> Collage::for_mask() const { throw UsageError("Mosaic does not take masks"); }

}  // namespace lumi_pack::transform
