#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>
#include <utility>

#include "io/threads/fork_safe_mutex.hpp"

namespace lumi_pack::archive::hdf5 {

/// One counted reference to anything in libhdf5. Destroy it during a Session.
class Handle {
 public:
  Handle() = default;
  explicit Handle(hid_t id) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

/// Sole use of libhdf5, with its error printing off. It holds a ForkSafeMutex.
class Session {
 public:
  /// `where` begins each error message.
  explicit Session(std::string where);
  ~Session();

  /// Throws DataError, with libhdf5's own words, for a negative result.
  template <class Result>
  Result check(Result result) const {
    if (result < 0) fail();
    return result;
  }
  [[nodiscard]] Handle own(hid_t id) const { return Handle(check(id)); }

 private:
  [[noreturn]] void fail() const;

  std::string where_;
  std::scoped_lock<io::ForkSafeMutex> lock_;
  // The host program may use the same libhdf5, so its handler is put back.
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
};

}  // namespace lumi_pack::archive::hdf5
