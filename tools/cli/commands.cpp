#include "commands.hpp"

#include <sys/time.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <sstream>

#include "dataset/advice.hpp"
#include "io/messages/text.hpp"
#include "lumi_pack/log.hpp"
#include "lumi_pack/rank.hpp"
#include "lumi_pack/remote.hpp"

namespace lumi_pack::cli {
namespace {

volatile std::sig_atomic_t caught_signal = 0;

// A progress bar that also turns Ctrl-C and Slurm's SIGTERM into an error, so that unfinished files are
// removed. A second signal ends the process at once, and so does a read that hangs.
ProgressHandler interruptible_bar() {
  struct sigaction action{};
  action.sa_handler = [](int number) {
    caught_signal = number;
    std::signal(SIGALRM, [](int) { std::raise(caught_signal); });
    const itimerval grace{.it_value = {.tv_usec = 900'000}};
    ::setitimer(ITIMER_REAL, &grace, nullptr);
  };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
  return [bar = ProgressBar()](const Progress& progress) {
    if (caught_signal != 0) throw Interrupted{caught_signal};
    bar(progress);
  };
}

Task parse_task(const std::string& text) {
  Task task;
  char slash = 0;
  std::istringstream in(text);
  if (!(in >> task.index >> slash >> task.count) || slash != '/' || !in.eof()) {
    throw UsageError("--task expects I/N, such as 0/16, found \"" + text + '"');
  }
  return task;
}

int print(const Report& report, const char* outcome) {
  for (const Problem& problem : report.problems)
    std::cout << printable(problem.file + ": " + problem.cause) << '\n';
  std::cout << report.files << (report.files == 1 ? " file " : " files ") << outcome;
  if (const std::size_t count = report.problems.size())
    std::cout << "; " << count << (count == 1 ? " problem" : " problems");
  std::cout << '\n';
  return report.problems.empty() ? exit_done : exit_failed;
}

PackOptions pack_options(const Arguments& arguments) {
  PackOptions options = arguments.pack;
  options.classes = arguments.classes;
  options.labels = arguments.labels;
  if (!arguments.shard_size.empty()) options.shard_bytes = parse_size(arguments.shard_size);
  return options;
}

}  // namespace

int run_pack(const Arguments& arguments) {
  PackOptions options = pack_options(arguments);
  if (!arguments.task.empty()) options.task = parse_task(arguments.task);
  if (arguments.distributed) {
    const Rank rank = find_rank();
    options.task = Task{rank.rank, rank.world_size};
    if (options.threads == 0) options.threads = default_threads();
    std::cerr << "lumi-pack: task " + std::to_string(rank.rank) + " of " + std::to_string(rank.world_size) +
                     (rank.source.empty() ? ", since no launcher was found\n"
                                          : ", from " + rank.source + '\n');
  }
  if (!options.task && find_rank().world_size > 1) {
    std::cerr
        << "lumi-pack: warning: this is one of several tasks; if they pack one dataset, add --distributed\n";
  }
  options.progress = interruptible_bar();
  const PackResult result = pack(arguments.source, arguments.dest, options);
  std::cout << to_text(result) << dataset::advice_after_packing(result, arguments.dest);
  return exit_done;
}

int run_append(const Arguments& arguments) {
  PackOptions options = pack_options(arguments);
  options.progress = interruptible_bar();
  std::cout << to_text(append(arguments.dest, arguments.source, options));
  return exit_done;
}

int run_info(const Arguments& arguments) {
  const Info found = info(arguments.dest);
  std::cout << (arguments.json ? to_json(found) + '\n' : to_text(found));
  return exit_done;
}

int run_verify(const Arguments& arguments) {
  const Report report =
      verify(arguments.dest, interruptible_bar(),
             {arguments.source, arguments.pack.retry_seconds, arguments.pack.name_encoding});
  for (const std::string& name : report.hidden)
    std::cout << printable(name) << ": is hidden, and so not in the pack\n";
  const bool matches = !arguments.source.empty() && report.problems.empty();
  return print(report, matches ? "intact; the pack has every visible file of the source" : "intact");
}

int run_unpack(const Arguments& arguments) {
  const Report report =
      unpack(arguments.dest, arguments.folder, interruptible_bar(), arguments.pack.retry_seconds);
  return print(report, "unpacked");
}

int run_copy(const Arguments& arguments) {
  const CopyResult result =
      copy(arguments.source, arguments.dest, {arguments.pack.retry_seconds, interruptible_bar()});
  std::cout << io::count_text(result.files, "file") << " copied, " << io::size_text(result.bytes);
  if (result.kept_files > 0) std::cout << "; " << io::count_text(result.kept_files) << " there already";
  std::cout << '\n';
  return exit_done;
}

int run_index(const Arguments& arguments) {
  const PackOptions given = pack_options(arguments);
  const auto path = make_index(
      arguments.dest, {given.layout, given.classes, interruptible_bar(), given.labels, given.label_field,
                       given.match, given.splits, given.separator, given.name_encoding, given.strict});
  std::cout << "The index is in " << printable(path.string()) << '\n';
  return exit_done;
}

// All pictures of a sample are shown. --bands is for those that have them, or else the first is asked.
int run_preview(const Arguments& arguments) {
  const std::vector<int>& bands = arguments.bands;
  if (bands.size() == 2 || bands.size() > 3) throw UsageError("--bands names one band or three, as in 3,2,1");
  DatasetOptions options{.split = arguments.split};
  const Dataset plain(arguments.dest, options);
  std::vector<Field> pictures = plain.image_fields();
  for (const Field& field : plain.schema().fields) {
    const bool is_further = field.type == FieldType::picture && field.name != pictures[0].name;
    if (is_further) pictures.push_back(field);
  }
  options.image_field.emplace();
  for (const Field& field : pictures) {
    options.image_field->push_back(field.name);
    const bool has_bands = !bands.empty() && field.pixels.bands > std::ranges::max(bands);
    options.bands.push_back(has_bands ? bands : std::vector<int>());
  }
  if (std::ranges::all_of(options.bands, &std::vector<int>::empty)) options.bands[0] = bands;
  preview(Dataset(arguments.dest, options), arguments.output, arguments.preview);
  std::cout << "Wrote " << printable(arguments.output) << '\n';
  return exit_done;
}

}  // namespace lumi_pack::cli
