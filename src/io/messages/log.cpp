#include "io/messages/log.hpp"

#include <cstdio>
#include <mutex>
#include <utility>

#include "io/threads/fork_safe_mutex.hpp"
#include "lumi_pack/log.hpp"

namespace lumi_pack {
namespace {

struct Log {
  io::ForkSafeMutex mutex;
  LogHandler handler;
};

// Never destroyed: a loader's threads may still write while the process exits.
Log& the_log() {
  static Log& log = *new Log;
  return log;
}

void write(LogLevel level, std::string_view message) {
  const std::string line = printable(message);
  const std::scoped_lock lock(the_log().mutex);
  if (the_log().handler) {
    the_log().handler(level, line);
  } else {
    std::fprintf(stderr, "lumi-pack: %s%s\n", level == LogLevel::warning ? "warning: " : "", line.c_str());
  }
}

}  // namespace

void set_log_handler(LogHandler handler) {
  const std::scoped_lock lock(the_log().mutex);
  the_log().handler = std::move(handler);
}

void io::notice(std::string_view message) { write(LogLevel::info, message); }

void io::warn(std::string_view message) { write(LogLevel::warning, message); }

}  // namespace lumi_pack
