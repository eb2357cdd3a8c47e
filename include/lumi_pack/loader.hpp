#pragma once

#include <chrono>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lumi_pack/batch.hpp"
#include "lumi_pack/dataset.hpp"
#include "lumi_pack/rank.hpp"
#include "lumi_pack/transforms.hpp"

namespace lumi_pack {

enum class Shuffle {
  automatic,  ///< `on` for a training split, else `off`. A restored state's own choice wins.
  on,
  off,     ///< Id order, or the subset's order.
  stored,  ///< The order that is quickest to read.
  local,   ///< As `on`, but a rank keeps its samples from epoch to epoch, so that its node can cache them.
};

/// Values that a loader reads where they are. They must not change while it lives.
template <class Value>
struct Lent {
  std::span<const Value> values;
  std::shared_ptr<const void> owner;  ///< Keeps them alive. Any thread may let go of it.
};

struct LoaderOptions {
  std::size_t batch_size = 1;
  Transform transform;
  /// Several views of each picture from one read: each is `transform` followed by one of these.
  std::vector<Transform> views;
  std::optional<std::vector<std::size_t>> subset;  ///< The ids to load, which may repeat. All by default.

  Shuffle shuffle = Shuffle::automatic;
  std::uint64_t seed = 0;
  bool drop_last = false;
  /// Whether a rank that is one sample short repeats one. By default it does when shuffling, and otherwise
  /// the last batches are evened out. Only with `false` may the ranks differ in their number of batches.
  std::optional<bool> pad;
  std::optional<int> rank;  ///< Give both, or only a world_size of 1. By default `find_rank()` decides.
  std::optional<int> world_size;

  bool channels_last = false;
  bool ragged = false;  ///< Whether the pictures of a batch may differ in size.
  /// Whether a JPEG that is shrunk a lot may be decoded at 1/2, 1/4 or 1/8 size, which changes pixels
  /// slightly.
  bool dct_scaling = false;
  Allocator allocator;  ///< Plain memory by default.

  std::uint64_t window_bytes = std::uint64_t{512} << 20;  ///< Stored bytes held in memory for mixing.
  std::size_t prefetch_batches = 4;
  int threads = 0;                      ///< For decoding. 0 means `default_threads()`.
  std::size_t max_bad_samples = 0;      ///< Damaged samples to report and replace before one is an error.
  std::optional<double> retry_seconds;  ///< As in DatasetOptions, and by default the dataset's.
  /// Whether a batch holds each picture's stored bytes, as one row, for a `detail::Decoder` to finish.
  bool undecoded = false;

  /// These four need `Shuffle::on`, which `automatic` then means. With a weight for each sample of the subset
  /// or dataset, samples are drawn with replacement.
  std::optional<std::vector<double>> weights;
  bool balanced = false;                         ///< In place of `weights`: every class is as likely.
  std::optional<std::size_t> samples_per_epoch;  ///< Over all ranks. By default as many as there are.
  std::size_t repeats = 1;  ///< How often each chosen sample comes. The epoch keeps its length.

  /// Heights and widths. A batch then holds pictures whose aspect is nearest to the same one, and
  /// `BucketCrop` gives them that shape.
  std::vector<Shape> buckets;
  bool listed = false;  ///< Whether the caller gives each pass its batches, through `Loader::list_batches`.
  /// Unless it is 0 or the loader is `ragged`, a batch's pictures are padded with zeros to its largest height
  /// and width, rounded up to a multiple of this. Masks and other labels keep their own sizes.
  int pad_to = 0;
  /// In place of `subset` and `weights`, for lists that are too large to copy.
  std::optional<Lent<std::size_t>> lent_subset;
  std::optional<Lent<double>> lent_weights;
};

/// Batches that the caller has chosen for this rank.
struct ListedBatches {
  std::vector<std::size_t> ids;
  std::vector<std::uint32_t>
      repeats;                    ///< For each id. With the same seed and epoch, it decides the augmentation.
  std::vector<std::size_t> ends;  ///< Of each batch in `ids`.
  std::size_t padding = 0;        ///< How many of the last ids are repeats.
};

/// The options that may change from pass to pass. They mean what they do in LoaderOptions.
struct PassOptions {
  Transform transform;
  std::vector<Transform> views;
  std::uint64_t seed = 0;
  Rank rank;
  bool channels_last = false;
  bool ragged = false;
  bool undecoded = false;
  Allocator allocator;
  std::size_t prefetch_batches = 4;
  int threads = 0;
};

/// Totals since the loader was made.
struct LoaderStats {
  std::uint64_t images = 0;  ///< Handed out.
  std::uint64_t bytes_read = 0;
  std::uint64_t reads = 0;
  std::uint64_t bad_samples = 0;
  /// The three parts of the time spent in epochs: waiting for a batch that lacked its bytes, waiting for one
  /// that had them, and the caller's own time between batches.
  double storage_seconds = 0;
  double decode_seconds = 0;
  double consumer_seconds = 0;

  [[nodiscard]] double seconds() const { return storage_seconds + decode_seconds + consumer_seconds; }
  [[nodiscard]] double images_per_second() const { return images ? images / seconds() : 0; }
  [[nodiscard]] double megabytes_per_second() const { return images ? bytes_read / 1e6 / seconds() : 0; }
};

/// Reads ahead on threads that it owns. Destruction stops and joins them. Call it from one thread at a time.
///
/// A batch depends only on the dataset, options, seed, epoch, rank, world size and position.
/// In a forked child the loader starts threads of its own, and leaves the parent's alone.
class Loader {
 public:
  /// Throws UsageError for bad options. Reads no sample.
  Loader(const Dataset& dataset, LoaderOptions options);
  Loader(Loader&&) noexcept;
  Loader& operator=(Loader&&) noexcept;
  ~Loader();

  /// This rank's batches in a whole epoch.
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::size_t size(const Rank& rank) const;
  /// Those that this epoch has not yet handed out.
  [[nodiscard]] std::size_t batches_left() const;
  /// Each pass counts as one, until `set_epoch` is called. From then on only that call moves it.
  [[nodiscard]] std::uint64_t epoch() const;
  [[nodiscard]] LoaderStats stats() const;

  /// Goes to the start of `epoch`, or to the restored position if that is in `epoch` and has not been used.
  void set_epoch(std::uint64_t epoch);

  /// Ends the pass that is running, as `stop` does. The position stays. Throws UsageError for bad options.
  void set_options(PassOptions options);

  /// Begins a pass, with batches that no earlier pass gave. It is the next epoch, unless the last pass was
  /// only a look at one batch. On several ranks, and at a restored position, one such look changes nothing at
  /// all. Throws UsageError if `drop_last` leaves no batch.
  void start();
  /// As `start`, but it never counts as another epoch.
  void cycle();
  /// As `start`, but it leaves out the first `batches` without reading them, unless it goes on from a
  /// restored position in mid-epoch.
  void start_after(std::size_t batches);
  /// After `start`, in a loader that is `listed`: the batches that this pass has yet to give. States count
  /// them.
  void list_batches(ListedBatches batches);
  /// Ends the threads and frees what was read ahead, without waiting for a read that hangs. The position
  /// stays.
  void stop() noexcept;

  /// Waits for a batch; nullopt at the end of the epoch, after which it goes on with the next epoch.
  /// Throws the first error that a worker met, on this and every later call of the pass.
  [[nodiscard]] std::optional<Batch> next();
  /// Whether `next()` can return without waiting for workers, after waiting up to `timeout` for that.
  [[nodiscard]] bool wait(std::chrono::milliseconds timeout);

  /// `next()` in two halves, for code that reads ahead of its own user. `take` waits for a batch, or gives
  /// nullopt at the end of the epoch, and leaves the position alone. Confirm each batch, and then the end,
  /// when the user gets it. Confirming out of turn throws UsageError.
  [[nodiscard]] std::optional<Batch> take();
  void confirm(const PassPosition& position);
  void confirm_end();

  /// The position after the batches handed out, as a small JSON object. At a step that all ranks have
  /// reached, it is the same on every rank. Any thread may call this and `epoch()` at any time.
  [[nodiscard]] std::string state_dict() const;
  /// Continues from `state`, on any world size or batch size. Throws UsageError, with the reason, if it is
  /// from another dataset, subset, seed, weights or kind of order. If the state leaves no batch of its epoch,
  /// the loader is at the start of the next.
  void load_state_dict(std::string_view state);

  /// Makes `for (Batch& batch : loader)` one pass.
  class Iterator {
   public:
    explicit Iterator(Loader& loader) : loader_(&loader), batch_(loader.next()) {}
    Batch& operator*() { return *batch_; }
    Iterator& operator++() {
      batch_.reset();
      batch_ = loader_->next();
      return *this;
    }
    bool operator==(std::default_sentinel_t /*end*/) const { return !batch_; }

   private:
    Loader* loader_;
    std::optional<Batch> batch_;
  };
  [[nodiscard]] Iterator begin() {
    start();
    return Iterator(*this);
  }
  [[nodiscard]] static std::default_sentinel_t end() { return {}; }

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace lumi_pack
