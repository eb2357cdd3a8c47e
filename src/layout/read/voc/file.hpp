#pragma once

#include "layout/read/drawings/sidecars.hpp"

namespace lumi_pack::layout {

/// As `SidecarFormat::parse`.
[[nodiscard]] std::optional<Sidecar> parse_voc(const std::string& name, io::ByteSpan bytes);

}  // namespace lumi_pack::layout
