// Streams a pack with no framework: writes one epoch of 32 x 32 crops to a file, and lists the samples.
//
//     read PACK crops.bin

#include <fstream>
#include <iostream>
#include <lumi_pack/error.hpp>
#include <lumi_pack/loader.hpp>

namespace lp = lumi_pack;

int main(int argc, char** argv) try {
  if (argc != 3) throw lp::UsageError("usage: read PACK OUTPUT");
  const lp::Dataset data(argv[1]);
  lp::Loader loader(data, {.batch_size = 64, .transform = {lp::CenterCrop{32}}, .channels_last = true});

  std::ofstream out;
  out.exceptions(std::ios::failbit | std::ios::badbit);
  out.open(argv[2], std::ios::binary);
  for (const lp::Batch& batch : loader) {
    const lp::Images& images = batch.images();
    out.write(reinterpret_cast<const char*>(images.data.get()), batch.size() * images.shapes[0].elements());
    for (std::size_t i = 0; i < batch.size(); ++i) {
      std::cout << batch.labels[i] << ' ' << data.name(batch.ids[i]) << '\n';
    }
  }
  out.close();
} catch (const std::exception& error) {
  std::cerr << "read: " << error.what() << '\n';
  return 1;
}
