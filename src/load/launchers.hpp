#pragma once

#include <charconv>
#include <cstdlib>
#include <optional>
#include <string_view>

// The variables through which launchers speak.
namespace lumi_pack::load {

/// Empty if it is not set.
[[nodiscard]] inline std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

[[nodiscard]] inline std::optional<int> number_in(const char* name) {
  const std::string_view text = variable(name);
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

/// Whether this process was typed into the shell of `srun --pty`, and so has Slurm's rank 0 but runs alone.
[[nodiscard]] bool is_in_pty_shell();

}  // namespace lumi_pack::load
