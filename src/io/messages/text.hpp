#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Pieces of messages.
namespace lumi_pack::io {

[[nodiscard]] bool is_utf8(std::string_view text);

/// With accents as keyboards type them (NFC). What is not UTF-8 stays as it is.
[[nodiscard]] std::string composed(std::string_view text);

/// That spelling and the one in which macOS names files (NFD), where they differ from `text`.
[[nodiscard]] std::vector<std::string> other_spellings(std::string_view text);

/// With ASCII letters in lower case.
[[nodiscard]] std::string lower(std::string_view text);

/// A path as Windows writes it, with its backslashes turned.
[[nodiscard]] std::string with_forward_slashes(std::string_view path);

/// "27.3 MiB".
[[nodiscard]] std::string size_text(std::uint64_t bytes);

/// "1,281,167".
[[nodiscard]] std::string count_text(std::uint64_t count);

/// "1 shard", "1,024 shards".
[[nodiscard]] std::string count_text(std::uint64_t count, std::string_view noun);

/// `unknown split "trian"; did you mean "train"? The choices are train, val`.
[[nodiscard]] std::string unknown_choice(std::string_view what, std::string_view given,
                                         std::span<const std::string> choices);

}  // namespace lumi_pack::io
