#include "transform/script.hpp"

#include <algorithm>

#include "transform/canvas.hpp"

namespace lumi_pack::transform {

std::vector<Rect> needed_parts(const Script& script) {
  const std::size_t count = script.operations.size();
  std::vector<Rect> parts(count + 1);
  parts[count] = {0, 0, script.shape.width, script.shape.height};
  for (std::size_t i = count; i-- > 0;) {
    parts[i] = script.operations[i]->needs(parts[i + 1]);
    image::check_size(std::max(parts[i].width, parts[i + 1].width), std::max(parts[i].height, 1));
  }
  return parts;
}

Canvas run_script(const Script& script, const std::vector<Rect>& parts, const Planes& input,
                  Scratch& scratch) {
  Canvas canvas(input, scratch);
  for (std::size_t i = 0; i < script.operations.size(); ++i) script.operations[i]->run(canvas, parts[i + 1]);
  return canvas;
}

}  // namespace lumi_pack::transform
