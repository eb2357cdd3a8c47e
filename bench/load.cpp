// The training recipe through the C++ Loader. It answers as the scripts in peers/ do.
#include <chrono>
#include <iostream>
#include <string>

#include "lumi_pack/loader.hpp"

namespace {

// Over whole epochs, until `seconds` have passed.
double images_per_second(lumi_pack::Loader& loader, double seconds) {
  const auto start = std::chrono::steady_clock::now();
  std::chrono::duration<double> taken{};
  std::size_t images = 0;
  do {
    for (const lumi_pack::Batch& batch : loader) images += batch.size();
    taken = std::chrono::steady_clock::now() - start;
  } while (taken.count() < seconds);
  return images / taken.count();
}

}  // namespace

int main(int argc, char** argv) {
  using namespace lumi_pack;
  if (argc != 4) {
    std::cerr << "usage: bench_load PACK BATCH_SIZE THREADS\n";
    return 2;
  }
  Loader loader(Dataset(argv[1]), {.batch_size = std::stoul(argv[2]),
                                   .transform = {RandomResizedCrop{224}, RandomHorizontalFlip{}},
                                   .threads = std::stoi(argv[3])});
  std::cout << std::unitbuf << "compiler " << __VERSION__ << '\n';
  for (double seconds = 0; std::cin >> seconds;) std::cout << images_per_second(loader, seconds) << '\n';
}
