#include <fmt/format.h>

#include "io/messages/text.hpp"
#include "lumi_pack/log.hpp"
#include "lumi_pack/pack.hpp"

namespace lumi_pack {

std::string to_text(const PackResult& result) {
  if (!result.dry_run.empty()) return result.dry_run;
  if (!result.info) return "This task is done. The last task to finish publishes the dataset.\n";
  std::string text;
  for (const Problem& problem : result.problems)
    text += printable(problem.file + ": " + problem.cause) + '\n';
  if (!result.problems.empty()) text += '\n';
  text += to_text(*result.info);
  if (result.kept_shards > 0)
    text += fmt::format("Kept {} of an earlier run.\n", io::count_text(result.kept_shards, "shard"));
  if (result.hidden_files > 0)
    text += fmt::format("Left out {}.\n", io::count_text(result.hidden_files, "hidden file"));
  if (result.slow_pictures > 0) {
    text += fmt::format("{} would load faster if packed with --encode seekable, which loses nothing.\n",
                        io::count_text(result.slow_pictures, "picture"));
  }
  if (!result.problems.empty()) {
    text += fmt::format("Found {}, listed above.\n", io::count_text(result.problems.size(), "problem"));
  }
  return text;
}

}  // namespace lumi_pack
