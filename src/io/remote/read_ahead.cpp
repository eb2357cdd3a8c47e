// A request takes as long as a few megabytes do, so unpacking must not ask for one small file after another,
// nor verifying wait for one piece at a time. One list of recent blocks serves all files, so memory depends
// on the number of threads that read, and not on the number of shards that are open.
#include "io/remote/read_ahead.hpp"

#include <algorithm>

#include "io/storage/retry_settings.hpp"
#include "io/threads/parallel.hpp"

namespace lumi_pack::io::remote {
namespace {

constexpr std::uint64_t block_bytes = 4 << 20;
// A look at a file's start is no sign that the rest is wanted.
constexpr std::uint64_t head_bytes = 64 << 10;

class BlockFile final : public File {
 public:
  BlockFile(std::shared_ptr<ReadAhead> blocks, std::shared_ptr<const File> file)
      : blocks_(std::move(blocks)), file_(std::move(file)) {
    name_ = file_->name();
    size_ = file_->size();
  }

  std::uint64_t version() const override { return file_->version(); }
  std::int64_t mtime_ns() const override { return file_->mtime_ns(); }
  int descriptor() const override { return -1; }

 private:
  std::size_t read_once(std::uint64_t offset, std::span<std::uint8_t> out) const override {
    return blocks_->read(file_, offset, out);
  }

  std::shared_ptr<ReadAhead> blocks_;
  std::shared_ptr<const File> file_;
};

}  // namespace

ReadAhead::ReadAhead() {
  const int readers = std::max(usable_cores(), 8);
  ahead_ = std::clamp(32 / readers, 1, 4);
  max_blocks_ = readers * (ahead_ + 2);
}

std::shared_ptr<const File> ReadAhead::around(std::shared_ptr<const File> file) {
  return std::make_shared<BlockFile>(shared_from_this(), std::move(file));
}

std::shared_future<Bytes> ReadAhead::request(const std::shared_ptr<const File>& file, std::uint64_t number) {
  std::list<Block> dropped;  // Dropping one may wait for its thread, so that comes after the lock.
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(blocks_, [&](const Block& block) {
    return block.number == number && block.file->name() == file->name() &&
           block.file->version() == file->version();
  });
  if (found != blocks_.end()) {
    blocks_.splice(blocks_.begin(), blocks_, found);
    return found->content;
  }
  const auto fetch = [file, offset = number * block_bytes, how = retry_settings_for_helper()] {
    const RetryScope scope(how);
    return file->read(offset, std::min(block_bytes, file->size() - offset));
  };
  blocks_.push_front({file, number, std::async(std::launch::async, fetch)});
  if (blocks_.size() > max_blocks_) dropped.splice(dropped.end(), blocks_, std::prev(blocks_.end()));
  return blocks_.front().content;
}

std::size_t ReadAhead::read(const std::shared_ptr<const File>& file, std::uint64_t offset,
                            std::span<std::uint8_t> out) {
  const std::uint64_t number = offset / block_bytes;
  const std::shared_future<Bytes> content = request(file, number);
  const std::uint64_t last = std::min(number + ahead_, (file->size() - 1) / block_bytes);
  for (std::uint64_t next = number + 1; offset + out.size() > head_bytes && next <= last; ++next)
    request(file, next);
  while (content.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) check_for_stop();
  const ByteSpan rest = ByteSpan(content.get()).subspan(offset % block_bytes);
  const std::size_t count = std::min(rest.size(), out.size());
  std::copy_n(rest.begin(), count, out.begin());
  return count;
}

}  // namespace lumi_pack::io::remote
