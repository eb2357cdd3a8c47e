#include "pack/writer/inspector.hpp"

#include <utility>

#include "io/threads/parallel.hpp"
#include "lumi_pack/error.hpp"

namespace lumi_pack::packing {
namespace {

// A mistake in a script shows in its first samples, and is reported before the next one is made.
constexpr std::uint64_t inspected_at_once = 16;
constexpr std::size_t pictures_in_a_batch = 500;
constexpr std::uint64_t bytes_in_a_batch_per_thread = 2 << 20;

}  // namespace

void Inspector::add(Picture picture) {
  ++count_;
  waiting_bytes_ += picture.content.size();
  waiting_.push_back(std::move(picture));
}

void Inspector::keep_up() {
  if (count_ <= inspected_at_once) return finish();
  const bool is_large = waiting_bytes_ >= threads_ * bytes_in_a_batch_per_thread &&
                        std::cmp_greater_equal(waiting_.size(), threads_);
  if (is_large || waiting_.size() >= pictures_in_a_batch) start();
}

void Inspector::finish() {
  start();
  wait();
}

void Inspector::start() {
  if (waiting_.empty()) return;
  waiting_bytes_ = 0;
  auto inspect = [threads = threads_, batch = std::exchange(waiting_, {})]() mutable {
    io::parallel_for(batch.size(), threads, [&](std::size_t i) {
      try {
        batch[i].inspection = image::inspect(io::as_bytes(batch[i].content), false);
      } catch (const DataError& error) {
        batch[i].cause = error.what();
      }
    });
    return std::move(batch);
  };
  wait();
  running_ = std::async(std::launch::async, std::move(inspect));
}

void Inspector::wait() {
  if (!running_.valid()) return;
  for (const Picture& picture : running_.get()) take_(picture);
}

}  // namespace lumi_pack::packing
