#pragma once

#include <curl/curl.h>

#include <memory>

namespace lumi_pack::io::remote {

/// What libcurl needs for one request at a time. It keeps its sockets open from one request to the next.
class Connection {
 public:
  /// An idle one of this process, or a new one. A forked child never gets its parent's.
  [[nodiscard]] static std::unique_ptr<Connection> take();
  static void give_back(std::unique_ptr<Connection> connection);

  Connection();
  Connection(const Connection&) = delete;
  ~Connection();

  template <class Value>
  void set(CURLoption option, Value value) {
    require(curl_easy_setopt(easy_, option, value));
  }

  /// Makes the request that was set. It times out once no byte has moved for `stall_seconds`. Throws what
  /// `check_for_stop` throws, after which the connection must not be given back.
  [[nodiscard]] CURLcode run(double stall_seconds);

 private:
  static void require(CURLcode code);
  [[nodiscard]] curl_off_t bytes_moved() const;

  CURL* easy_;
  CURLM* multi_;
};

}  // namespace lumi_pack::io::remote
