#include "lumi_pack/error.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform {

DefinitionPtr define(const detail::Albumentations& step) {
  throw UsageError("no step of Albumentations is of the kind " + step.kind);
}

}  // namespace lumi_pack::transform
