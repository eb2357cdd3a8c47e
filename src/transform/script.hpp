#pragma once

#include <array>
#include <variant>
#include <vector>

#include "image/kernels/resample.hpp"
#include "io/random.hpp"
#include "lumi_pack/transforms.hpp"

// What a transform does to one picture, with every size known and every random choice made.
namespace lumi_pack::image {

struct Crop {
  Rect rect;  ///< Inside the picture.
};

struct Pad {
  int left = 0;
  int top = 0;
  PaddingMode mode = PaddingMode::constant;
  std::array<int, 3> fill{};
};

struct Flip {
  bool horizontal = false;
};

struct Desaturate {};

struct Move {
  std::variant<Crop, Pad, Resample, Flip, Desaturate> action;
  Shape input;
  Shape output;
};

struct Plan {
  std::vector<Move> moves;
  Shape output;
};

/// Throws UsageError for a step with bad arguments or out of place.
void check_steps(const Transform& transform);

/// Throws DataError if a step cannot take the picture.
[[nodiscard]] Plan make_plan(const Transform& transform, const Shape& input, io::Random& random);

/// Moves the objects as the plan moves the picture.
void move_objects(const Plan& plan, const std::vector<int>& flip_idx, Objects& objects);

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace lumi_pack::image
