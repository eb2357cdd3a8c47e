#pragma once

#include "layout/common/json.hpp"
#include "layout/read/drawings/sidecars.hpp"

namespace lumi_pack::layout {

constexpr std::uint64_t max_labelme_bytes = 512 << 20;  ///< A file may hold its picture.

inline constexpr std::string_view ignored_label = "__ignore__";

/// As `SidecarFormat::parse`.
[[nodiscard]] std::optional<Sidecar> parse_labelme(const std::string& name, io::ByteSpan bytes);

[[nodiscard]] bool is_labelme(const JsonValue& root);

/// Throws DataError with the bare cause.
[[nodiscard]] io::Bytes from_base64(std::string_view text);

}  // namespace lumi_pack::layout
