// Makes a pack with so many copies of the samples of another, as if as many tasks had written them. Its
// shards and sections are hard links, so it takes neither time nor room. A Loader reads it as any other, but
// `verify` would find that the shards' own numbers are wrong.
#include <fmt/format.h>

#include "dataset/join/parts.hpp"
#include "dataset/stored/stored_pack.hpp"
#include "io/local/output_file.hpp"

using namespace lumi_pack;

int main(int argc, char** argv) {
  if (argc != 4) {
    fmt::print(stderr, "usage: bench_multiply PACK COPIES DEST\n");
    return 2;
  }
  const std::filesystem::path from = argv[1];
  const std::filesystem::path dest = argv[3];
  std::filesystem::copy(
      from, dest,
      std::filesystem::copy_options::recursive | std::filesystem::copy_options::create_hard_links);
  const dataset::Manifest one = dataset::read_manifest(from);
  dataset::Manifest all = one;
  for (int copy = 1; copy < std::stoi(argv[2]); ++copy) {
    const auto linked = [&](const std::string& name) {
      std::string link = fmt::format("copy{}-{}", copy, name);
      std::filesystem::create_hard_link(from / name, dest / link);
      return link;
    };
    const dataset::SplitIndex& split = one.indexes.splits.at(0);
    for (dataset::Part part : split.parts()) {
      part.name = linked(part.name);
      part.first_shard += all.shards.size();
      dataset::extend(all.indexes.splits[0], {{.samples = part.pages.value().rows}, split.identity, part});
    }
    for (const dataset::Shard& shard : one.shards)
      all.shards.push_back({linked(shard.name), shard.bytes, shard.digest});
  }
  all.header.shard_count = all.shards.size();
  io::publish_file(dest / dataset::manifest_name, io::as_bytes(dataset::to_json(all)));
}
