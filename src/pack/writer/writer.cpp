// A Writer collects samples until they would take too much memory to pack, and then packs them as a piece. If
// a lone Writer never gets that far, its samples are packed as any source is.
#include "lumi_pack/writer.hpp"

#include <fmt/format.h>

#include <random>

#include "io/local/paths.hpp"
#include "io/messages/log.hpp"
#include "io/remote/locate.hpp"
#include "layout/common/text_file.hpp"
#include "pack/options.hpp"
#include "pack/packer.hpp"
#include "pack/pieces/size.hpp"
#include "pack/progress/retried_work.hpp"
#include "pack/writer/collector.hpp"
#include "sample/kind.hpp"

namespace lumi_pack {
namespace {

WriterOptions checked_for_writing(const std::filesystem::path& dest, WriterOptions options) {
  PackOptions& pack = options.pack;
  io::require_local(dest, "writing");
  const bool reads_a_source = pack.layout != "auto" || !pack.labels.empty() || !pack.match.empty() ||
                              !pack.splits.empty() || !pack.separator.empty() || !pack.name_encoding.empty();
  if (reads_a_source || pack.dry_run)
    throw UsageError("write takes no dry run, and no option that says how a source is read");
  if (pack.tile > 0) throw UsageError("tile is for pack; cut the pictures before you write them");
  (void)packing::settle(pack, dest);
  if (options.classes.empty() && !pack.classes.empty())
    options.classes = layout::read_names(layout::TextFile(pack.classes, layout::max_table_bytes));
  if (!options.classes.empty()) pack.classes = "classes";  // From here on it only says that they are listed.
  return options;
}

// One on the file system of `dest`, which need not exist.
std::filesystem::path spool_folder(const std::filesystem::path& dest) {
  const std::filesystem::path folder = io::is_folder(dest) ? dest : io::resolved(dest).parent_path();
  io::make_folder(folder);
  const archive::TemporaryFile trial(folder);
  return std::filesystem::absolute(folder);
}

// Tasks with the same options share a build folder. A lone Writer has its own.
packing::Work work_of(const std::filesystem::path& dest, const WriterOptions& options) {
  io::Hasher hasher;
  hasher.add_string(dataset::to_json(dataset::Header{.options = packing::settle(options.pack, dest),
                                                     .schema = {.classes = options.classes}}));
  hasher.add_string(options.pack.label_field);
  for (const auto& [name, type] : options.kinds)
    hasher.add_string(name + std::string(sample::type_name(type)));
  const int tasks = options.pack.task.value_or(Task{}).count;
  hasher.add_number(tasks);
  return {hasher.value(), tasks > 1 ? hasher.value() : std::random_device()()};
}

}  // namespace

class Writer::Impl {
 public:
  // Everything that would stop the pack is tried now, before the samples are used up.
  Impl(std::filesystem::path dest, WriterOptions options)
      : dest_(std::move(dest)), options_(std::move(options)), collector_(options_, spool_folder(dest_)) {
    if (is_one_file_) {
      packing::require_vacant_file(dest_, options_.pack.overwrite);
      return;
    }
    if (task_.count > 1 && options_.resume && run_.published()) return;
    destination_.require_vacant();
    if (task_.count > 1 && !options_.resume) refuse_earlier_work();
  }

  ~Impl() {
    // The next lone Writer could not use them.
    if (task_.count == 1 && pieces_ > 0) run_.abandon();
  }

  [[nodiscard]] bool is_full() const { return !is_one_file_ && collector_.memory_bytes() >= piece_bytes_; }

  bool add(const std::string& split, const Values& sample, const ProgressHandler& progress) {
    if (is_kept_) return false;
    if (has_samples_ && is_full()) packing(progress, [&] { write_piece(false); });
    collector_.add(split, sample);
    if (!std::exchange(has_samples_, true) && task_.count > 1) begin_task(collector_.first_sample());
    return !is_kept_;
  }

  PackResult finish(const ProgressHandler& progress) {
    return packing(progress, [&] {
      if (task_.count == 1 && pieces_ == 0) {
        packing::Collected all = collector_.take(std::nullopt);
        return packer_.write(std::move(all.catalog), std::move(all.spool));
      }
      if (!has_samples_) begin_task(std::nullopt);
      if (has_samples_ && !is_kept_) write_piece(true);
      if (!run_.is_finished()) run_.mark_finished();
      return packer_.publish_if_last(run_);
    });
  }

 private:
  template <class Work>
  std::invoke_result_t<Work> packing(const ProgressHandler& progress, Work work) {
    return packing::with_retries_and_progress(options_.pack.retry_seconds, progress ? progress : progress_,
                                              [&](const ProgressHandler& relay) {
                                                options_.pack.progress = relay;
                                                return work();
                                              });
  }

  // Only making a task's samples again could show that they are the same, and that is the work to be saved.
  void refuse_earlier_work() const {
    if (!run_.has_written() && !run_.follows_finished_tasks()) return;
    run_.unmark_finished();  // So that the other tasks do not publish it meanwhile.
    throw UsageError(fmt::format(
        "{}: holds tasks that an earlier run has finished. If their samples are still the same, run all "
        "tasks with resume=True, which keeps them. If not, first delete {}",
        dest_.string(), run_.folder().string()));
  }

  // The tasks that had not finished may publish the pack before this one starts.
  [[nodiscard]] bool is_kept(std::optional<std::uint64_t> first_sample) const {
    if (run_.has_written() && run_.first_sample(false) == first_sample) return true;
    if (io::present(run_.folder()) || !run_.published()) return false;
    if (run_.first_sample(true) == first_sample) return true;
    throw UsageError(
        fmt::format("{}: already holds a dataset, in which task {} began with another sample; "
                    "overwrite=True without resume=True replaces it",
                    dest_.string(), task_.index));
  }

  void begin_task(std::optional<std::uint64_t> first_sample) {
    is_kept_ = options_.resume && is_kept(first_sample);
    if (is_kept_) {
      io::notice(fmt::format("{}: has the samples of task {} from an earlier run, and keeps them",
                             dest_.string(), task_.index));
      return;
    }
    destination_.require_vacant();
    if (run_.has_written())
      io::notice(
          fmt::format("task {} begins with another sample than before, and is written anew", task_.index));
    run_.forget_task();
    packer_.begin(run_);
    run_.mark_begun();
  }

  void write_piece(bool is_last) {
    const dataset::Piece piece{.task = task_.index,
                               .tasks = task_.count,
                               .number = pieces_++,
                               .is_last = is_last,
                               .first_sample = collector_.first_sample()};
    packing::Collected collected = collector_.take(piece);
    packer_.write_piece(run_, piece, std::move(collected.catalog), std::move(collected.spool));
  }

  std::filesystem::path dest_;
  WriterOptions options_;
  ProgressHandler progress_ = options_.pack.progress;
  Task task_ = options_.pack.task.value_or(Task{});
  bool is_one_file_ = packing::is_one_file(dest_);
  std::uint64_t piece_bytes_ = packing::piece_memory_bytes();
  packing::Destination destination_{dest_, options_.pack.overwrite};
  packing::Run run_{destination_, work_of(dest_, options_), task_};
  packing::Packer packer_{dest_, dest_, options_.pack};
  packing::Collector collector_;
  std::uint32_t pieces_ = 0;
  bool has_samples_ = false;
  bool is_kept_ = false;  ///< Whether an earlier run has finished this task.
};

Writer::Writer(const std::filesystem::path& dest, WriterOptions options) {
  options = checked_for_writing(dest, std::move(options));
  impl_ = std::make_unique<Impl>(std::filesystem::absolute(dest), std::move(options));
}
Writer::Writer(Writer&&) noexcept = default;
Writer& Writer::operator=(Writer&&) noexcept = default;
Writer::~Writer() = default;

// The Writer has no Impl while one works, so an exception leaves none that is half changed.
std::unique_ptr<Writer::Impl> Writer::take() {
  if (!impl_) throw UsageError("this Writer has finished or failed");
  return std::move(impl_);
}

bool Writer::is_full() const { return impl_ && impl_->is_full(); }

bool Writer::add(const std::string& split, const Values& sample, const ProgressHandler& progress) {
  std::unique_ptr<Impl> impl = take();
  const bool wants_more = impl->add(split, sample, progress);
  impl_ = std::move(impl);
  return wants_more;
}

PackResult Writer::finish(const ProgressHandler& progress) { return take()->finish(progress); }

}  // namespace lumi_pack
