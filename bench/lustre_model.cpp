// A model of Lustre scratch on spinning disks: a folder's files, read-only, through FUSE.
//
// An open and a non-sequential read take 10 ms each, and a file delivers 161 MB/s. Seeks overlap freely.
// Reads bypass the kernel's cache and read-ahead, so a reader pays for exactly what it asks for, every time.
//
// All of these are assumptions, and none was measured on Lustre. Only the rate has a source: it is the LUMI
// AI Guide's average between one storage target and one node, which is no limit there.
#define FUSE_USE_VERSION 35

#include <fcntl.h>
#include <fuse_lowlevel.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <filesystem>
#include <iostream>
#include <list>
#include <mutex>
#include <set>
#include <system_error>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto seek_time = 10ms;
constexpr double bytes_per_second = 161e6;
// The kernel splits a large read, and several readers may share a descriptor. So a read is sequential if it
// begins where any read of the file ended this recently.
constexpr auto stream_lifetime = 50ms;
// A client's page cache would keep a format's tables, so a read this small is paid for only once.
constexpr std::size_t remembered_bytes = 16 << 10;
// A shorter sleep would mostly overshoot. The time is still booked, and a later read waits for it.
constexpr auto shortest_sleep = 200us;
constexpr int server_threads = 96;
constexpr double attribute_seconds = 3600;

// The delays of one file.
class Disk {
 public:
  void wait_for(off_t offset, std::size_t bytes) {
    std::unique_lock lock(mutex_);
    if (bytes <= remembered_bytes && !remembered_.emplace(offset, bytes).second) return;
    const auto transfer =
        std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(bytes / bytes_per_second));
    const Clock::time_point found = seek(offset);
    streams_.push_back({offset + static_cast<off_t>(bytes), found, Clock::time_point::max()});
    const auto stream = std::prev(streams_.end());
    lock.unlock();
    std::this_thread::sleep_until(found);

    lock.lock();
    const Clock::time_point done = busy_until_ = std::max(busy_until_, Clock::now()) + transfer;
    stream->expires = done + stream_lifetime;
    lock.unlock();
    if (done - Clock::now() > shortest_sleep) std::this_thread::sleep_until(done);
  }

 private:
  struct Stream {
    off_t end;
    Clock::time_point found;  // When its seek is over.
    Clock::time_point expires;
  };

  Clock::time_point seek(off_t offset) {
    const Clock::time_point now = Clock::now();
    streams_.remove_if([&](const Stream& stream) { return stream.expires < now; });
    const auto stream = std::ranges::find(streams_, offset, &Stream::end);
    return stream == streams_.end() ? now + seek_time : stream->found;
  }

  std::mutex mutex_;
  std::list<Stream> streams_;
  std::set<std::pair<off_t, std::size_t>> remembered_;
  Clock::time_point busy_until_;
};

struct File {
  explicit File(const std::filesystem::path& path)
      : name(path.filename()), size(std::filesystem::file_size(path)) {
    const int descriptor = ::open(path.c_str(), O_RDONLY);
    // Mapped, so that serving a read costs one copy, as reading a local file does.
    void* mapped = ::mmap(nullptr, size + 1, PROT_READ, MAP_SHARED | MAP_POPULATE, descriptor, 0);
    if (mapped == MAP_FAILED) throw std::system_error(errno, std::generic_category(), path);
    bytes = static_cast<const char*>(mapped);
    ::close(descriptor);
  }

  std::string name;
  std::size_t size;
  const char* bytes;
  Disk disk;
};

constexpr fuse_ino_t first_inode = FUSE_ROOT_ID + 1;
std::deque<File> files;

struct stat status_of(fuse_ino_t inode) {
  struct stat status{};
  status.st_ino = inode;
  status.st_nlink = 1;
  status.st_mode = inode == FUSE_ROOT_ID ? S_IFDIR | 0555 : S_IFREG | 0444;
  if (inode != FUSE_ROOT_ID) status.st_size = files[inode - first_inode].size;
  return status;
}

void on_lookup(fuse_req_t request, fuse_ino_t /*parent*/, const char* name) {
  const auto file = std::ranges::find(files, name, &File::name);
  if (file == files.end()) {
    fuse_reply_err(request, ENOENT);
    return;
  }
  const fuse_ino_t inode = first_inode + (file - files.begin());
  const fuse_entry_param entry{inode, 0, status_of(inode), attribute_seconds, attribute_seconds};
  fuse_reply_entry(request, &entry);
}

void on_getattr(fuse_req_t request, fuse_ino_t inode, fuse_file_info* /*info*/) {
  const struct stat status = status_of(inode);
  fuse_reply_attr(request, &status, attribute_seconds);
}

void on_readdir(fuse_req_t request, fuse_ino_t /*inode*/, std::size_t size, off_t place,
                fuse_file_info* /*info*/) {
  std::vector<char> entry(size);
  std::size_t used = 0;
  if (place < std::ssize(files)) {
    const struct stat status = status_of(first_inode + place);
    used = fuse_add_direntry(request, entry.data(), size, files[place].name.c_str(), &status, place + 1);
  }
  fuse_reply_buf(request, entry.data(), used);
}

void on_open(fuse_req_t request, fuse_ino_t inode, fuse_file_info* info) {
  std::this_thread::sleep_for(seek_time);
  // LMDB maps its file, which needs the kernel's cache. That is empty in a new mount.
  info->direct_io = !files[inode - first_inode].name.ends_with(".mdb");
  fuse_reply_open(request, info);
}

void on_read(fuse_req_t request, fuse_ino_t inode, std::size_t size, off_t offset, fuse_file_info* /*info*/) {
  File& file = files[inode - first_inode];
  const std::size_t start = std::min<std::size_t>(offset, file.size);
  const std::size_t count = std::min(size, file.size - start);
  if (count > 0) file.disk.wait_for(offset, count);
  fuse_reply_buf(request, file.bytes + start, count);
}

// libfuse's own loop has too few threads in some versions, and every waiting read holds one.
void serve_until_unmounted(fuse_session* session) {
  std::vector<std::jthread> threads(server_threads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([session] {
      fuse_buf buffer{};  // NOLINT(bugprone-invalid-enum-default-initialization): no flags.
      while (fuse_session_receive_buf(session, &buffer) > 0) fuse_session_process_buf(session, &buffer);
      std::free(buffer.mem);
    });
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: bench_lustre_model FOLDER MOUNT_POINT\n";
    return 2;
  }
  for (const auto& entry : std::filesystem::directory_iterator(argv[1])) {
    if (entry.is_regular_file()) files.emplace_back(entry.path());
  }
  const fuse_lowlevel_ops operations{
      .lookup = on_lookup, .getattr = on_getattr, .open = on_open, .read = on_read, .readdir = on_readdir};
  fuse_args arguments{};
  for (const char* word : {"bench_lustre_model", "-oro"}) fuse_opt_add_arg(&arguments, word);
  fuse_session* session = fuse_session_new(&arguments, &operations, sizeof operations, nullptr);
  if (session == nullptr || fuse_session_mount(session, argv[2]) != 0) return 1;
  serve_until_unmounted(session);
  fuse_session_destroy(session);
  fuse_opt_free_args(&arguments);
}
