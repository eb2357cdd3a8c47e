#include "image/planes.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <new>
#include <tuple>

#include "io/messages/text.hpp"
#include "lumi_pack/error.hpp"

namespace lumi_pack::image {
namespace {

constexpr std::int64_t max_side = 1'000'000;

// Enough for a crop of a camera's photo. One huge picture must not leave every thread huge.
constexpr std::size_t max_kept_bytes = std::size_t{64} << 20;

// Returns the memory and its size, which leaves room to grow: pages cost nothing until they are touched.
// malloc would keep a block in its thread's arena after the thread ends, and each epoch's threads get others.
std::pair<std::shared_ptr<std::uint8_t[]>, std::size_t> allocate(std::size_t bytes) {
#if defined(__SANITIZE_ADDRESS__) || defined(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
  return {std::make_unique_for_overwrite<std::uint8_t[]>(bytes),
          bytes};  // Overruns are seen only on the heap.
#else
  constexpr std::size_t least_room = std::size_t{1} << 20;
  if (bytes <= max_kept_bytes) bytes = std::bit_ceil(std::max(bytes, least_room));
  void* data = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  if (bytes > 4 * least_room) ::madvise(data, bytes, MADV_HUGEPAGE);
  const auto unmap = [bytes](std::uint8_t* start) { ::munmap(start, bytes); };
  return {std::shared_ptr<std::uint8_t[]>(static_cast<std::uint8_t*>(data), unmap), bytes};
#endif
}

}  // namespace

void check_size(std::int64_t width, std::int64_t height, bool is_scene) {
  if (width <= 0 || height <= 0) throw DataError("has no pixels");
  if (width > max_side || height > max_side || (width * height > max_pixels && !is_scene)) {
    throw DataError(fmt::format("has {} x {} pixels; the limit is {} in all and {} a side", width, height,
                                io::count_text(max_pixels), io::count_text(max_side)));
  }
}

std::vector<Scratch::Block>& Scratch::thread_blocks() {
  thread_local std::vector<Block> blocks;
  return blocks;
}

Scratch::Scratch() : blocks_(thread_blocks()) {}

Scratch::~Scratch() {
  std::size_t bytes = 0;
  for (const Block& block : blocks_) bytes += block.bytes;
  if (bytes > max_kept_bytes) blocks_.clear();
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
  blocks_.clear();  // A block left by a larger picture would hide an overrun.
#endif
}

void* Scratch::take_bytes(std::size_t bytes) {
  constexpr std::size_t alignment = 64;
  if (used_ == blocks_.size()) blocks_.emplace_back();
  Block& block = blocks_[used_++];
  bytes += 2 * slack + alignment;
  if (block.room < bytes) {
    block = {};
    std::tie(block.memory, block.room) = allocate(bytes);
  }
  block.bytes = std::max(block.bytes, bytes);
  std::uint8_t* start = block.memory.get() + slack;
  return start + -reinterpret_cast<std::uintptr_t>(start) % alignment;
}

Planes Scratch::planes(int width, int height, int channels) {
  const std::ptrdiff_t row_step = divide_up(width, 32) * 32;
  const std::ptrdiff_t plane_bytes = row_step * height;
  auto* data = take<std::uint8_t>(plane_bytes * channels);
  return {data, row_step, channels == 1 ? 0 : plane_bytes, width, height, channels};
}

}  // namespace lumi_pack::image
