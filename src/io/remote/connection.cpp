// Each request runs on the thread that wants it, with a connection to itself. libcurl's "multi" interface is
// used even so, because it hands control back every few milliseconds, which lets Ctrl-C end a request.
#include "io/remote/connection.hpp"

#include <fcntl.h>
#include <openssl/crypto.h>
#include <unistd.h>

#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include "io/storage/retry_settings.hpp"
#include "io/threads/fork_safe_mutex.hpp"

namespace lumi_pack::io::remote {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t max_idle = 64;
constexpr std::chrono::milliseconds tick{50};

struct Idle {
  ForkSafeMutex mutex;
  pid_t process = ::getpid();
  std::vector<std::unique_ptr<Connection>> connections;
};

// Neither this nor OpenSSL is torn down at exit, since threads may still be reading then.
Idle& idle() {
  static Idle& instance = *[] {
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    return new Idle;
  }();
  return instance;
}

int close_on_exec(void* /*unused*/, curl_socket_t socket, curlsocktype /*purpose*/) {
  ::fcntl(socket, F_SETFD, FD_CLOEXEC);
  return CURL_SOCKOPT_OK;
}

}  // namespace

std::unique_ptr<Connection> Connection::take() {
  Idle& pool = idle();
  std::unique_lock lock(pool.mutex);
  if (std::exchange(pool.process, ::getpid()) != ::getpid()) {
    // Even closing them would write to sockets that the parent goes on using.
    for (auto& connection : pool.connections) std::ignore = connection.release();
    pool.connections.clear();
  }
  if (pool.connections.empty()) {
    lock.unlock();
    return std::make_unique<Connection>();
  }
  auto connection = std::move(pool.connections.back());
  pool.connections.pop_back();
  return connection;
}

void Connection::give_back(std::unique_ptr<Connection> connection) {
  curl_easy_reset(connection->easy_);
  const std::scoped_lock lock(idle().mutex);
  if (idle().connections.size() < max_idle) idle().connections.push_back(std::move(connection));
}

Connection::Connection() : easy_(curl_easy_init()), multi_(curl_multi_init()) {
  if (easy_ != nullptr && multi_ != nullptr) return;
  curl_easy_cleanup(easy_);
  curl_multi_cleanup(multi_);
  give_up("libcurl cannot start: this process is out of memory or of file descriptors");
}

Connection::~Connection() {
  curl_multi_remove_handle(multi_, easy_);
  curl_easy_cleanup(easy_);
  curl_multi_cleanup(multi_);
}

void Connection::require(CURLcode code) {
  if (code != CURLE_OK) give_up(std::string("libcurl refuses a setting: ") + curl_easy_strerror(code));
}

curl_off_t Connection::bytes_moved() const {
  curl_off_t down = 0;
  curl_off_t up = 0;
  curl_easy_getinfo(easy_, CURLINFO_SIZE_DOWNLOAD_T, &down);
  curl_easy_getinfo(easy_, CURLINFO_SIZE_UPLOAD_T, &up);
  return down + up;
}

CURLcode Connection::run(double stall_seconds) {
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_QUICK_EXIT, 1L);  // Does not wait for a name server that hangs.
  set(CURLOPT_SOCKOPTFUNCTION, close_on_exec);
  if (curl_multi_add_handle(multi_, easy_) != CURLM_OK) return CURLE_FAILED_INIT;

  CURLcode result = CURLE_OPERATION_TIMEDOUT;
  curl_off_t moved = 0;
  Clock::time_point moved_at = Clock::now();
  Clock::time_point ticked_at = moved_at;
  for (int running = 0; curl_multi_perform(multi_, &running) == CURLM_OK;) {
    if (const CURLMsg* done = curl_multi_info_read(multi_, &running)) {
      result = done->data.result;
      break;
    }
    if (const Clock::time_point now = Clock::now(); now - ticked_at >= tick) {
      ticked_at = now;
      if (std::exchange(moved, bytes_moved()) != bytes_moved()) moved_at = now;
      if (now - moved_at > std::chrono::duration<double>(stall_seconds)) break;
      check_for_stop();
    }
    curl_multi_poll(multi_, nullptr, 0, static_cast<int>(tick.count()), nullptr);
  }
  curl_multi_remove_handle(multi_, easy_);
  return result;
}

}  // namespace lumi_pack::io::remote
