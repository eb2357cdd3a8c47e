// A file that is written under its own name can be seen half done, and stays so after a kill or a full disk.
// So it is written under a hidden name beside it, forced to disk, closed, and only then renamed, which a file
// system does in one step. Lustre may report a full disk as late as the sync or the close, so both are
// checked.
#include "io/local/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <stdexcept>

#include "io/local/paths.hpp"

namespace lumi_pack::io {
namespace {

// The size of a Lustre request.
constexpr std::size_t buffer_bytes = 4 << 20;
constexpr const char* temporary_mark = ".lumi-pack-partial-";

// The name is shortened, so that the longest one that a file system takes still has a temporary.
std::string temporary_prefix(std::string_view name) {
  return fmt::format(".{}{}", name.substr(0, 128), temporary_mark);
}

// Process numbers repeat across a cluster's nodes, so the name is random.
std::filesystem::path temporary_for(const std::filesystem::path& path) {
  thread_local std::random_device random;
  return path.parent_path() /
         fmt::format("{}{:08x}{:08x}", temporary_prefix(path.filename().string()), random(), random());
}

}  // namespace

OutputFile::OutputFile(std::filesystem::path path, mode_t mode)
    : path_(std::move(path)),
      temporary_(temporary_for(path_)),
      descriptor_(temporary_, O_WRONLY | O_CREAT | O_EXCL, mode) {}

OutputFile::~OutputFile() {
  if (!published_) ::unlink(temporary_.c_str());
}

void OutputFile::append(ByteSpan bytes) {
  const std::size_t for_head = std::min(bytes.size(), head_bytes - head_.size());
  head_.insert(head_.end(), bytes.begin(), bytes.begin() + for_head);
  hasher_.add(bytes.subspan(for_head));
  while (!bytes.empty()) {
    const std::size_t count = std::min(bytes.size(), buffer_bytes - buffer_.size());
    buffer_.insert(buffer_.end(), bytes.begin(), bytes.begin() + count);
    bytes = bytes.subspan(count);
    if (buffer_.size() == buffer_bytes) flush();
  }
}

void OutputFile::append_zeros(std::size_t count) { append(Bytes(count)); }

void OutputFile::rewrite_head(std::size_t offset, ByteSpan bytes) {
  if (offset + bytes.size() > head_.size()) throw std::logic_error("rewrite_head: past the head");
  std::ranges::copy(bytes, head_.begin() + offset);
  head_rewritten_ = true;
}

std::uint64_t OutputFile::digest() {
  hasher_.add(head_);
  return hasher_.value();
}

void OutputFile::flush() {
  write(flushed_, buffer_);
  // Only a hint to start writing back, so that the final sync has little left to wait for.
  ::sync_file_range(descriptor_.get(), flushed_, buffer_.size(), SYNC_FILE_RANGE_WRITE);
  flushed_ += buffer_.size();
  buffer_.clear();
}

void OutputFile::write(std::uint64_t offset, ByteSpan bytes) {
  while (!bytes.empty()) {
    const ssize_t count = system_calls().pwrite(descriptor_.get(), bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) fail(path_, "write", count < 0 ? errno : EIO);
    offset += count;
    bytes = bytes.subspan(count);
  }
}

void OutputFile::write_rest() {
  write(flushed_, buffer_);
  if (head_rewritten_) write(0, head_);
}

void OutputFile::publish(bool replace) {
  write_rest();
  if (system_calls().fsync(descriptor_.get()) != 0) fail(path_, "sync", errno);
  close_and_rename(replace);
}

void OutputFile::publish_unsynced() {
  write_rest();
  close_and_rename(true);
}

void OutputFile::close_and_rename(bool replace) {
  if (const int error = descriptor_.close()) fail(path_, "close", error);
  if (!replace) {
    // Lustre lacks RENAME_NOREPLACE, but a link does the same. Where there are no links either, rename.
    if (::link(temporary_.c_str(), path_.c_str()) == 0) {
      ::unlink(temporary_.c_str());
      return;
    }
    if (errno == EEXIST) fail(path_, "create", errno);
  }
  io::rename(temporary_, path_);
  published_ = true;
}

bool OutputFile::was_removed() const { return !present(temporary_); }

// A path that ends in a slash stands for every file in that folder.
void remove_temporaries(const std::filesystem::path& path) {
  const std::string mark = path.has_filename() ? temporary_prefix(path.filename().string()) : temporary_mark;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(absolute(path).parent_path(), ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with('.') && name.find(mark) != name.npos) remove(entry.path(), ignored);
  }
}

void publish_file(const std::filesystem::path& path, ByteSpan content, mode_t mode) {
  OutputFile file(path, mode);
  file.append(content);
  file.publish();
}

void rename(const std::filesystem::path& from, const std::filesystem::path& to) {
  if (system_calls().rename(from.c_str(), to.c_str()) != 0) fail(to, "move into place", errno);
}

void sync_folder(const std::filesystem::path& folder) {
  const Descriptor descriptor(folder.empty() ? "." : folder, O_RDONLY | O_DIRECTORY);
  // EINVAL: this file system has no such thing.
  if (system_calls().fsync(descriptor.get()) != 0 && errno != EINVAL) fail(folder, "sync", errno);
}

void sync_file_system(const std::filesystem::path& folder) {
  if (::syncfs(Descriptor(folder, O_RDONLY | O_DIRECTORY).get()) != 0) fail(folder, "sync", errno);
}

}  // namespace lumi_pack::io
