#pragma once

#include <string_view>

namespace lumi_pack::io {

/// One line to the log handler. Any thread may call these.
void notice(std::string_view message);
void warn(std::string_view message);

}  // namespace lumi_pack::io
