#include "sample/kinds/run_lengths.hpp"

#include <algorithm>

#include "lumi_pack/error.hpp"

namespace lumi_pack::sample {
namespace {

using transform::Polygon;

// In COCO's text a number is signed, and is written in digits of five bits, the lowest first. A digit is a
// character from '0' on, with a sixth bit if more follow. From the fourth on, a run is written as its
// difference from the last but one.
constexpr int digit_bits = 5;
constexpr int more_digits = 1 << digit_bits;
constexpr int sign_bit = more_digits / 2;
constexpr std::size_t plain_runs = 3;
constexpr int max_run_bits = 40;

std::vector<std::uint64_t> runs_in(std::string_view text) {
  std::vector<std::uint64_t> runs;
  std::int64_t number = 0;
  int bits = 0;
  for (const char letter : text) {
    const int digit = letter - '0';
    if (digit < 0 || digit >= 2 * more_digits || bits >= max_run_bits)
      throw DataError("has run lengths that are not in COCO's form");
    number += std::int64_t{digit % more_digits} << bits;
    bits += digit_bits;
    if (digit >= more_digits) continue;
    if (digit >= sign_bit) number -= std::int64_t{1} << bits;
    runs.push_back(number + (runs.size() < plain_runs ? 0 : runs[runs.size() - 2]));
    number = bits = 0;
  }
  if (bits > 0) throw DataError("has run lengths that end in the middle of a number");
  return runs;
}

// Cuts covered pixels into strips, which have one run in each of their rows and so no hole. A run continues
// the first strip that it touches in the row above, unless another run has done so.
class Strips {
 public:
  // Runs come row by row, from the left.
  void add(int row, int left, int right) {
    while (row_ < row) next_row();
    while (next_above_ < above_.size() && above_[next_above_].right <= left) close(above_[next_above_++]);
    const bool continues = next_above_ < above_.size() && above_[next_above_].left < right;
    Strip& strip = here_.emplace_back(continues ? std::move(above_[next_above_++]) : Strip{left, right});
    step(strip.left_side, strip.left, left);
    step(strip.right_side, strip.right, right);
  }

  std::vector<Polygon> finish() {
    next_row();
    next_row();
    return std::move(closed_);
  }

 private:
  struct Strip {
    int left = 0;  // Of its last run.
    int right = 0;
    Polygon left_side;  // Downwards.
    Polygon right_side;
  };

  [[nodiscard]] transform::Point at(int x) const { return {static_cast<float>(x), static_cast<float>(row_)}; }

  void step(Polygon& side, int& x, int to) const {
    if (side.empty() || x != to) side.push_back(at(x));
    if (x != to) side.push_back(at(to));
    x = to;
  }

  void close(Strip& strip) {
    strip.right_side.insert(strip.right_side.end(), {at(strip.right), at(strip.left)});
    strip.right_side.insert(strip.right_side.end(), strip.left_side.rbegin(), strip.left_side.rend());
    closed_.push_back(std::move(strip.right_side));
  }

  void next_row() {
    while (next_above_ < above_.size()) close(above_[next_above_++]);
    above_.swap(here_);
    here_.clear();
    next_above_ = 0;
    ++row_;
  }

  std::vector<Polygon> closed_;
  int row_ = 0;
  std::vector<Strip> above_;
  std::size_t next_above_ = 0;
  std::vector<Strip> here_;
};

}  // namespace

std::string runs_as_text(std::span<const std::uint64_t> runs) {
  std::string text;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    auto rest = static_cast<std::int64_t>(runs[i] - (i < plain_runs ? 0 : runs[i - 2]));
    for (; rest < -sign_bit || rest >= sign_bit; rest >>= digit_bits)
      text += static_cast<char>('0' + more_digits + (rest & (more_digits - 1)));
    text += static_cast<char>('0' + (rest & (more_digits - 1)));
  }
  return text;
}

std::vector<Polygon> outline_of(std::span<const std::uint64_t> runs, int width, int height) {
  if (width > max_run_side || height > max_run_side)
    throw DataError("has a mask past the limit of 65,536 pixels a side");
  const std::uint64_t pixels = width > 0 && height > 0 ? std::uint64_t{1} * width * height : 0;
  Strips strips;
  std::uint64_t done = 0;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (runs[i] > pixels - done) throw DataError("has a mask with more pixels than its size allows");
    const std::uint64_t end = done + runs[i];
    while (i % 2 == 1 && done < end) {
      const std::uint64_t left = done % width;
      const std::uint64_t count = std::min(end - done, width - left);
      strips.add(static_cast<int>(done / width), static_cast<int>(left), static_cast<int>(left + count));
      done += count;
    }
    done = end;
  }
  return strips.finish();
}

std::vector<Polygon> outline_of(const RunLengths& mask) {
  const int line_length = mask.height;
  const int lines = mask.width;
  std::vector<Polygon> outline = outline_of(runs_in(mask.counts), line_length, lines);
  for (Polygon& polygon : outline) {
    for (auto& [x, y] : polygon) std::swap(x, y);
  }
  return outline;
}

}  // namespace lumi_pack::sample
