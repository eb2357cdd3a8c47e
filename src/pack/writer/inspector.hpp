#pragma once

#include <functional>
#include <future>
#include <string>
#include <vector>

#include "image/codecs/decode.hpp"

namespace lumi_pack::packing {

/// Reads a Writer's pictures through on other threads, a batch at a time, while the next samples are made.
class Inspector {
 public:
  struct Picture {
    std::size_t split = 0;  ///< These three say whose it is.
    std::uint64_t number = 0;
    std::size_t field = 0;
    std::uint32_t entry = 0;
    std::string content;
    image::Inspection inspection;
    std::string cause;  ///< Empty unless it is damaged.
  };

  /// `take` gets the inspected pictures in order, on the thread that calls `keep_up` or `finish`.
  Inspector(int threads, std::function<void(const Picture&)> take)
      : threads_(threads), take_(std::move(take)) {}

  void add(Picture picture);
  /// Starts the next batch once it is full. The first few pictures are inspected at once.
  void keep_up();
  /// Waits for all that were added.
  void finish();

 private:
  void start();
  void wait();

  int threads_;
  std::function<void(const Picture&)> take_;
  std::vector<Picture> waiting_;
  std::uint64_t waiting_bytes_ = 0;
  std::uint64_t count_ = 0;
  std::future<std::vector<Picture>> running_;  ///< Its destruction waits.
};

}  // namespace lumi_pack::packing
