#include <algorithm>
#include <cerrno>

#include "io/local/output_file.hpp"
#include "io/storage/storage.hpp"
#include "support/catch.hpp"
#include "support/faults.hpp"
#include "support/files.hpp"

namespace lumi_pack::test {

TEST_CASE("a file has its name only once it is whole") {
  const TempFolder folder;
  io::Bytes content = random_bytes(5 << 20, 1);
  io::OutputFile file(folder / "a");
  file.append(content);
  file.rewrite_head(1, io::as_bytes("xy"));
  CHECK(!exists(folder / "a"));
  file.publish();
  content[1] = 'x';
  content[2] = 'y';
  CHECK((read_file(folder / "a") == content));
}

TEST_CASE("a full disk names the file and leaves nothing") {
  const TempFolder folder;
  const RestoreSystemCalls restore;
  io::system_calls().pwrite = [](int, const void*, size_t, off_t) -> ssize_t {
    errno = ENOSPC;
    return -1;
  };
  const auto message = message_of<IoError>([&] { io::publish_file(folder / "a", io::as_bytes("text")); });
  CHECK(message == (folder / "a").string() + ": cannot write: No space left on device");
  CHECK(is_empty(folder.path()));
}

TEST_CASE("passing errors and short reads are retried") {
  const TempFolder folder;
  const io::Bytes content = random_bytes(1000, 2);
  write_file(folder / "a", content);
  const RestoreSystemCalls restore;
  io::system_calls().pread = [](int file, void* out, size_t count, off_t offset) -> ssize_t {
    static int calls = 0;
    errno = EIO;
    if (++calls % 3 != 0) return calls % 3 == 1 ? -1 : 0;
    return ::pread(file, out, std::min<size_t>(count, 300), offset);
  };
  CHECK(io::read_file(folder / "a", 1000) == content);
}

TEST_CASE("a read past the end is refused before memory is taken for it") {
  const TempFolder folder;
  write_file(folder / "a", "text");
  const auto opened = io::Location(folder / "a").open();
  const io::File& file = *opened;
  CHECK(contains(message_of<DataError>([&] { return file.read(2, ~std::uint64_t{0}); }), "a: is cut short"));
}

}  // namespace lumi_pack::test
