#pragma once

#include <filesystem>
#include <optional>

#include "io/local/system.hpp"

namespace lumi_pack::io {

/// Lets one of several processes do a piece of work while the others wait. It only saves effort: a file
/// system may have no locks, or locks that hold within one node, and then several have the turn at once.
class Turn {
 public:
  /// Takes the turn if it is free. `lock_file` exists while somebody has it. A kill frees it.
  explicit Turn(std::filesystem::path lock_file);
  ~Turn();

  [[nodiscard]] bool is_mine() const { return is_mine_; }
  /// Waits until the process that has the turn gives it up. Throws as `check_for_stop` does.
  void wait_for_other() const;

 private:
  std::filesystem::path path_;
  std::optional<Descriptor> file_;
  bool is_mine_ = true;
};

}  // namespace lumi_pack::io
