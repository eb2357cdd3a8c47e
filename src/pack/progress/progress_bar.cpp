#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <string>

#include "io/messages/text.hpp"
#include "lumi_pack/progress.hpp"

namespace lumi_pack {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds log_interval{30};
constexpr std::size_t bar_width = 16;

std::size_t terminal_columns() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string duration_text(double seconds) {
  const long whole = std::lround(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string describe(const Progress& progress, double seconds, bool with_bar) {
  std::string line(progress.stage);
  if (progress.total_files == 0) return line + ' ' + io::count_text(progress.files, "file");
  const double done = std::min(1.0, progress.total_bytes > 0 ? 1.0 * progress.bytes / progress.total_bytes
                                                             : 1.0 * progress.files / progress.total_files);
  if (with_bar) line += fmt::format(" [{:{}}]", std::string(done * bar_width, '#'), bar_width);
  line += fmt::format(" {:3.0f}%", 100 * done);
  if (done > 0 && seconds > 0) {
    line += "  " + duration_text(seconds / done - seconds) + " left  ";
    line += progress.total_bytes > 0 ? io::size_text(progress.bytes / seconds)
                                     : io::count_text(progress.files / seconds);
    line += "/s";
  }
  return line + fmt::format("  {}/{}", io::count_text(progress.files), io::count_text(progress.total_files));
}

}  // namespace

class ProgressBar::Impl {
 public:
  Impl() = default;
  Impl(const Impl&) = delete;
  ~Impl() { erase(); }

  void show(const Progress& progress) {
    const Clock::time_point now = Clock::now();
    if (progress.stage != stage_) {
      stage_ = progress.stage;
      start_ = now;
    }
    const std::string line =
        describe(progress, std::chrono::duration<double>(now - start_).count(), terminal_);
    if (!terminal_) {
      if (now - logged_ < log_interval) return;
      logged_ = now;
      std::fprintf(stderr, "lumi-pack: %s\n", line.c_str());
    } else if (progress.files == progress.total_files) {
      erase();
    } else {
      // The cursor goes back to the start, so that a notice overwrites the bar and is not appended to it.
      std::fprintf(stderr, "%s\x1b[K\r", line.substr(0, terminal_columns() - 1).c_str());
      drawn_ = true;
    }
  }

 private:
  void erase() {
    if (drawn_) std::fputs("\x1b[K", stderr);
    drawn_ = false;
  }

  bool terminal_ = ::isatty(STDERR_FILENO) != 0;
  bool drawn_ = false;
  std::string stage_;
  Clock::time_point start_;
  Clock::time_point logged_ = Clock::now();
};

ProgressBar::ProgressBar() : impl_(std::make_shared<Impl>()) {}

void ProgressBar::operator()(const Progress& progress) const { impl_->show(progress); }

}  // namespace lumi_pack
