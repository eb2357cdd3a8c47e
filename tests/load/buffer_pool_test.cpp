#include "load/buffer_pool.hpp"

#include <sys/mman.h>

#include "support/catch.hpp"

namespace lumi_pack::load {
namespace {

TEST_CASE("a buffer can be followed by a larger one although a library has marked a page of it") {
  const BufferPool pool(BufferPool::OnFork::copy);
  constexpr std::size_t bytes = 1 << 20;
  REQUIRE(::madvise(pool.take(bytes).get(), 1, MADV_DONTFORK) == 0);
  const auto larger = pool.take(3 * bytes);
  larger.get()[3 * bytes - 1] = 7;
  CHECK(larger.get()[3 * bytes - 1] == 7);
}

}  // namespace
}  // namespace lumi_pack::load
