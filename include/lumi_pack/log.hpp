#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace lumi_pack {

enum class LogLevel { info, warning };

/// Receives one line, safe to print. Any of the library's threads may call it, one at a time.
using LogHandler = std::function<void(LogLevel, std::string_view)>;

/// Sends notices and warnings to `handler`. An empty one restores the default, which is standard error.
void set_log_handler(LogHandler handler);

/// `text` with control codes and bytes that are not UTF-8 written as `\xNN`. Use it to print a file name.
[[nodiscard]] std::string printable(std::string_view text);

}  // namespace lumi_pack
