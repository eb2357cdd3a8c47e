#include <cmath>
#include <iomanip>
#include <iostream>

#include "commands.hpp"
#include "dataset/advice.hpp"
#include "dataset/stored/stored_pack.hpp"
#include "io/messages/text.hpp"
#include "io/remote/locate.hpp"
#include "lumi_pack/loader.hpp"
#include "lumi_pack/rank.hpp"

namespace lumi_pack::cli {
namespace {

std::string advice(const std::string& path, const LoaderStats& stats, int side, int crop) {
  const io::Location location = io::locate(path);
  const bool is_pack = io::is_remote(location) || dataset::is_pack(location);
  const bool is_large = side > 2 * crop;
  const std::string shrink = "pack with --resize " + std::to_string(crop * 8 / 7);
  if (stats.storage_seconds > stats.decode_seconds) {
    const std::string limit = "Storage is the limit: ";
    if (io::is_remote(location))
      return limit + "train with cache_dir, or bring the pack here with `lumi-pack copy`.";
    if (!is_pack) return limit + "pack the archive, so that it is read in large blocks.";
    return limit + "spread the pack over more storage targets (a smaller --shard-size, or striping), or " +
           (is_large ? shrink : "move it to flash") + ".";
  }
  const std::string limit = "Decoding is the limit: give the loader more cores, or ";
  if (!is_pack) return limit + "pack the archive, which adds seek tables.";
  const dataset::StoredOptions stored = dataset::read_manifest(location).header.options;
  if (is_large) return limit + shrink + ".";
  if (stored.encode == "raw") return limit + "use a smaller crop.";
  return limit +
         (stored.check ? "pack with --encode raw." : "pack without --no-check, which adds seek tables.");
}

}  // namespace

int run_bench(const Arguments& arguments) {
  if (!(arguments.seconds > 0)) throw UsageError("--seconds must be above 0");
  const Dataset data(arguments.dest, {.split = arguments.split});
  if (data.size() == 0) throw DataError(arguments.dest + ": that split has no samples");
  const dataset::TypicalPicture typical = dataset::typical_picture(data);
  const bool detection = data.schema().detection;
  const int crop = typical.crop;
  const int threads = arguments.pack.threads != 0 ? arguments.pack.threads : default_threads();
  Loader loader(data, {.batch_size = arguments.batch_size,
                       .transform = {detection ? Step(Letterbox{crop}) : RandomResizedCrop{crop},
                                     RandomHorizontalFlip{}},
                       .shuffle = Shuffle::on,
                       .threads = threads});
  // One epoch at most, since a second would come from the page cache.
  while (loader.stats().seconds() < arguments.seconds && loader.next()) continue;

  const LoaderStats stats = loader.stats();
  std::cout << (detection ? "Letterbox(" : "RandomResizedCrop(") << crop << ") and a flip, "
            << io::count_text(threads, "thread") << ", " << io::count_text(stats.images, "image") << " in "
            << std::fixed << std::setprecision(1) << stats.seconds() << " s\n"
            << io::count_text(std::llround(stats.images_per_second())) << " images/s, "
            << stats.megabytes_per_second() << " MB/s read, " << std::setprecision(0)
            << 100 * stats.storage_seconds / stats.seconds() << "% of the time waiting for storage\n"
            << advice(arguments.dest, stats, typical.side, crop) << '\n';
  if (const std::string scaling = dataset::dct_scaling_advice(data); !scaling.empty())
    std::cout << scaling << '\n';
  std::cout << "Data that was read or written a moment ago may have come from memory, not from storage.\n";
  return exit_done;
}

}  // namespace lumi_pack::cli
