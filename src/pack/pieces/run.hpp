#pragma once

#include <optional>
#include <vector>

#include "lumi_pack/pack.hpp"
#include "pack/write/destination.hpp"

namespace lumi_pack::packing {

/// A piece whose shards and indexes are written.
struct FinishedPiece {
  dataset::Manifest manifest;  ///< As if it were a pack of its own.
  PackResult result;           ///< Its problems and counts.
  std::uint64_t end = 0;       ///< Where in the source the task goes on.
  std::string source;          ///< The name of its first sample.
  std::string guess;           ///< As in its catalog.
};

/// What the tasks that write one pack in pieces have finished, as one of them sees it. They share nothing but
/// the build folder. There each piece gets a record once its files are on disk, and each task a mark once it
/// has written its last. Whichever task finds all marks joins the pieces.
class Run {
 public:
  /// `destination` outlives it.
  Run(const Destination& destination, const Work& work, Task task)
      : destination_(destination), work_(work), task_(task), folder_(destination.build_folder(work)) {}

  [[nodiscard]] const Work& work() const { return work_; }
  [[nodiscard]] Task task() const { return task_; }
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  void add(const FinishedPiece& piece) const;
  /// Nothing if that piece is not finished.
  [[nodiscard]] std::optional<FinishedPiece> find(int task, std::uint32_t number) const;

  /// Does nothing once the pack is published.
  void mark_finished() const;
  void unmark_finished() const;
  [[nodiscard]] bool is_finished() const;
  /// Whether this task has written its last piece, with or without a mark.
  [[nodiscard]] bool has_written() const;
  /// Lets a later run see that it is one.
  void mark_begun() const;
  /// Whether some task has finished, and this one is of a later run: it had begun before, or it belongs to
  /// another job array or launch.
  [[nodiscard]] bool follows_finished_tasks() const;
  /// If all tasks have finished, how many pieces each has.
  [[nodiscard]] std::optional<std::vector<std::uint32_t>> all_finished() const;

  /// The pack in DEST, if a run like this one wrote it.
  [[nodiscard]] std::optional<dataset::Manifest> published() const;
  /// `Piece::first_sample` of this task, in that pack or in the build folder. Nothing if it has no piece.
  [[nodiscard]] std::optional<std::uint64_t> first_sample(bool is_published) const;

  /// Removes all that this task has written.
  void forget_task() const;
  /// Removes the build folder, and DEST if nothing else is in it.
  void abandon() const noexcept;

 private:
  const Destination& destination_;
  Work work_;
  Task task_;
  std::filesystem::path folder_;
};

}  // namespace lumi_pack::packing
