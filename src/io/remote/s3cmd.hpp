#pragma once

#include <filesystem>
#include <optional>

#include "io/remote/account.hpp"

namespace lumi_pack::io::remote {

/// What a settings file of s3cmd says, unchecked. The endpoint is empty for Amazon, and the keys' origin is
/// the file. Nothing if the file does not exist, or has neither a server nor a key. Throws IoError.
[[nodiscard]] std::optional<Account> read_s3cmd_file(const std::filesystem::path& file);

}  // namespace lumi_pack::io::remote
