#include "archive/python_helper.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "io/local/system.hpp"

namespace lumi_pack::archive {
namespace {

constexpr std::int32_t max_reply_bytes = 4 << 20;

// With -c the working folder comes first on Python's path, and a dataset there may hold any Python file.
constexpr const char* helper_program =
    "import sys; sys.path[:] = filter(None, sys.path); from lumi_pack._helper import serve; serve()";

const char* interpreter() {
  const char* chosen = std::getenv("LUMI_PACK_PYTHON");
  return chosen != nullptr && *chosen != '\0' ? chosen : "python3";
}

[[noreturn]] void refuse_without_python(const Region& part) {
  part.fail(
      fmt::format("is read by the Python package lumi_pack, which {} did not run to the end; install it "
                  "there, or set LUMI_PACK_PYTHON to a Python that has it",
                  interpreter()));
}

}  // namespace

void PythonHelper::start() {
  if (file_.descriptor() < 0) file_.fail("can only be read from a local file; download it first");
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    io::fail(file_.label(), "start Python", errno);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, file_.descriptor(), 3);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO})
    ::posix_spawn_file_actions_addopen(&actions, output, "/dev/null", O_WRONLY, 0);
  // In a group of its own it gets no Ctrl-C. It ends when its socket is closed.
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const std::array<const char*, 4> words{interpreter(), "-c", helper_program, nullptr};
  const int error = ::posix_spawnp(&process_, words[0], &actions, &attributes,
                                   const_cast<char* const*>(words.data()), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  ::close(ends[1]);
  socket_ = ends[0];
  if (error != 0) refuse_without_python(file_);
  parent_ = ::getpid();
}

void PythonHelper::stop() {
  // A host that reaps all of its children may have done so, and then the number is no longer ours.
  if (parent_ == ::getpid() && ::waitpid(process_, nullptr, WNOHANG) == 0) {
    ::kill(process_, SIGKILL);
    while (::waitpid(process_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
  if (socket_ >= 0) ::close(socket_);
  socket_ = -1;
  parent_ = 0;
}

bool PythonHelper::receive(std::span<std::uint8_t> out) const {
  while (!out.empty()) {
    const ssize_t count = ::recv(socket_, out.data(), out.size(), 0);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    out = out.subspan(count);
  }
  return true;
}

void PythonHelper::run(std::string_view job, const Region& part, const io::Sink& sink) {
  if (parent_ != ::getpid()) {
    stop();
    start();
  }
  const std::string request = fmt::format("{} {} {}\n", job, part.start(), part.size());
  ::send(socket_, request.data(), request.size(), MSG_NOSIGNAL);
  io::Bytes reply;
  while (true) {
    std::array<std::uint8_t, 4> head{};
    if (!receive(head)) refuse_without_python(part);
    const std::int64_t length = io::ByteReader(head).get<std::int32_t>();
    if (length == 0) return;
    if (std::abs(length) > max_reply_bytes) refuse_without_python(part);
    reply.resize(std::abs(length));
    if (!receive(reply)) refuse_without_python(part);
    if (length < 0) part.fail(io::as_text(reply));
    sink(reply);
  }
}

}  // namespace lumi_pack::archive
