#include "pack/pieces/run.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "dataset/format/saved_catalog.hpp"
#include "dataset/format/shard_file.hpp"
#include "dataset/join/parts.hpp"
#include "io/bytes/checksum.hpp"
#include "io/local/output_file.hpp"
#include "io/local/paths.hpp"
#include "io/messages/naming.hpp"
#include "io/storage/storage.hpp"

namespace lumi_pack::packing {
namespace {

std::string record_name(int task, std::uint32_t number) {
  return fmt::format("record{}", dataset::piece_suffix(task, number));
}

constexpr std::string_view finished_prefix = "finished-";
constexpr std::string_view begun_prefix = "begun-";
constexpr std::string_view array_prefix = "begun-array-";
constexpr std::string_view launch_prefix = "launch-";

std::string mark_name(int task) { return fmt::format("{}{}", finished_prefix, task); }

// The tasks of a job array start in any order, and hours apart, so only its id says which belong together.
std::string begun_name(int task) {
  const char* array = std::getenv("SLURM_ARRAY_JOB_ID");
  return array != nullptr ? fmt::format("{}{}", array_prefix, std::strtoull(array, nullptr, 10))
                          : fmt::format("{}{}", begun_prefix, task);
}

std::string from_launcher(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

// The same for all ranks that a launcher started together. It is empty unless this task is such a rank, since
// tasks that are numbered in another way may rightly be separate jobs.
std::string launch_name(Task task) {
  const bool has_rank = !from_launcher("RANK").empty();
  const std::string count = std::to_string(task.count);
  const std::string step_tasks = from_launcher("SLURM_STEP_NUM_TASKS");
  if (from_launcher(has_rank ? "RANK" : "SLURM_PROCID") != std::to_string(task.index) ||
      (has_rank ? from_launcher("WORLD_SIZE") : step_tasks) != count)
    return "";
  io::Hasher hasher;
  hasher.add_string(from_launcher("TORCHELASTIC_RUN_ID"));
  // Each node has its own torchrun, which counts its own restarts, and may have its own step or job.
  const std::string torchruns = from_launcher("GROUP_WORLD_SIZE");
  if (torchruns == "1") hasher.add_string(from_launcher("TORCHELASTIC_RESTART_COUNT"));
  if (torchruns == "1" || step_tasks == (torchruns.empty() ? count : torchruns)) {
    for (const char* variable : {"SLURM_JOB_ID", "SLURM_RESTART_COUNT", "SLURM_STEP_ID"})
      hasher.add_string(from_launcher(variable));
  }
  return fmt::format("{}{:016x}", launch_prefix, hasher.value());
}

// Whether the file `name` is from a run before that of `task`.
bool is_of_earlier_run(const std::string& name, Task task) {
  if (name.starts_with(launch_prefix)) {
    const std::string launch = launch_name(task);
    return !launch.empty() && name != launch;
  }
  const std::string own = begun_name(task.index);
  if (own.starts_with(array_prefix)) return name.starts_with(begun_prefix) && name != own;
  return name == own || name.starts_with(array_prefix);
}

// The task that publishes may take the folder at any time after the last mark.
void leave_mark(const std::filesystem::path& folder, const std::string& name) try {
  io::sync_folder(folder);
  io::publish_file(folder / name, {});
  io::sync_folder(folder);
} catch (const IoError&) {
  if (io::present(folder)) throw;
}

template <class Piece>
auto counts_of(Piece& piece) {
  auto& result = piece.result;
  return std::array{&piece.end, &result.hidden_files, &result.unstored_files, &result.slow_pictures};
}

}  // namespace

void Run::add(const FinishedPiece& piece) const {
  io::ByteWriter out;
  out.put_string(dataset::to_json(piece.manifest));
  for (const std::uint64_t* count : counts_of(piece)) out.put<std::uint64_t>(*count);
  out.put_string(piece.source);
  out.put_string(piece.guess);
  for (const Problem& problem : piece.result.problems) {
    out.put_string(problem.file);
    out.put_string(problem.cause);
  }
  io::sync_folder(folder_);
  io::publish_file(folder_ / record_name(task_.index, piece.manifest.header.piece.value().number),
                   dataset::seal(std::move(out.bytes())));
}

std::optional<FinishedPiece> Run::find(int task, std::uint32_t number) const {
  const std::filesystem::path file = folder_ / record_name(task, number);
  if (!io::present(file)) return std::nullopt;
  const io::Bytes bytes = io::read_file(file, UINT64_MAX);
  return io::naming(file.string(), [&] {
    io::ByteReader in(dataset::unseal(bytes));
    FinishedPiece piece{dataset::parse_manifest(in.get_string())};
    for (std::uint64_t* count : counts_of(piece)) *count = in.get<std::uint64_t>();
    piece.source = in.get_string();
    piece.guess = in.get_string();
    while (in.remaining() > 0)
      piece.result.problems.push_back({std::string(in.get_string()), std::string(in.get_string())});
    return piece;
  });
}

void Run::mark_finished() const { leave_mark(folder_, mark_name(task_.index)); }

void Run::unmark_finished() const { io::remove_tree(folder_ / mark_name(task_.index)); }

bool Run::is_finished() const { return io::present(folder_ / mark_name(task_.index)); }

bool Run::has_written() const {
  if (is_finished()) return true;
  for (std::uint32_t number = 0; const std::optional<FinishedPiece> piece = find(task_.index, number);
       ++number) {
    if (piece->manifest.header.piece.value().is_last) return true;
  }
  return false;
}

void Run::mark_begun() const {
  for (const std::string& name : io::names_in(folder_)) {
    if (is_of_earlier_run(name, task_)) io::remove_tree(folder_ / name);
  }
  leave_mark(folder_, begun_name(task_.index));
  if (const std::string launch = launch_name(task_); !launch.empty()) leave_mark(folder_, launch);
}

bool Run::follows_finished_tasks() const {
  const std::vector<std::string> names = io::names_in(folder_);
  return std::ranges::any_of(names,
                             [](const std::string& name) { return name.starts_with(finished_prefix); }) &&
         std::ranges::any_of(names, [&](const std::string& name) { return is_of_earlier_run(name, task_); });
}

std::optional<std::vector<std::uint32_t>> Run::all_finished() const {
  const std::vector<std::string> names = io::names_in(folder_);
  std::vector<std::uint32_t> counts(task_.count);
  for (int task = 0; task < task_.count; ++task) {
    if (!std::ranges::binary_search(names, mark_name(task))) return std::nullopt;
  }
  // A task that finished while the folder was being listed may show its mark and not yet its last record.
  for (int task = 0; task < task_.count; ++task) {
    while (io::present(folder_ / record_name(task, counts[task]))) ++counts[task];
  }
  if (!io::present(folder_)) return std::nullopt;
  return counts;
}

std::optional<dataset::Manifest> Run::published() const { return destination_.current_for(work_); }

std::optional<std::uint64_t> Run::first_sample(bool is_published) const {
  if (!is_published) {
    const std::optional<FinishedPiece> first = find(task_.index, 0);
    return first ? std::optional(first->manifest.header.piece.value().first_sample) : std::nullopt;
  }
  for (const dataset::Shard& shard : published().value_or(dataset::Manifest{}).shards) {
    if (shard.name.find(dataset::piece_suffix(task_.index, 0) + '-') == std::string::npos) continue;
    const auto file = io::Location(destination_.folder() / shard.name).open();
    const dataset::Header header = dataset::read_description(*file, dataset::read_footer(*file)).header;
    return header.piece.value_or(dataset::Piece{}).first_sample;
  }
  return std::nullopt;
}

void Run::forget_task() const {
  unmark_finished();
  std::string own = dataset::piece_suffix(task_.index, 0);
  own.pop_back();
  for (const std::string& name : io::names_in(folder_)) {
    if (name.find(own) != std::string::npos) io::remove_tree(folder_ / name);
  }
}

void Run::abandon() const noexcept {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
  ::rmdir(destination_.folder().c_str());
}

}  // namespace lumi_pack::packing
