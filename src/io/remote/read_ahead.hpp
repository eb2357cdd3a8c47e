#pragma once

#include <future>
#include <list>
#include <memory>
#include <mutex>

#include "io/storage/file.hpp"

namespace lumi_pack::io::remote {

/// Serves reads from large blocks, and fetches the next few meanwhile, on threads that wait for storage as
/// the reading thread does. Any number of threads may use it, but no forked child.
class ReadAhead : public std::enable_shared_from_this<ReadAhead> {
 public:
  ReadAhead();

  /// The same file, read through this.
  [[nodiscard]] std::shared_ptr<const File> around(std::shared_ptr<const File> file);
  /// Up to the end of a block. Returns how many bytes that is.
  [[nodiscard]] std::size_t read(const std::shared_ptr<const File>& file, std::uint64_t offset,
                                 std::span<std::uint8_t> out);

 private:
  struct Block {
    std::shared_ptr<const File> file;
    std::uint64_t number;
    std::shared_future<Bytes> content;
  };

  std::shared_future<Bytes> request(const std::shared_ptr<const File>& file, std::uint64_t number);

  std::uint64_t ahead_;
  std::size_t max_blocks_;
  std::mutex mutex_;
  std::list<Block> blocks_;  ///< The most recently wanted first.
};

}  // namespace lumi_pack::io::remote
