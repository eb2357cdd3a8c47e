#pragma once

#include "transform/definition.hpp"

// One line for each alternative of `Step`.
namespace lumi_pack::transform {

DefinitionPtr define(const Resize& step);
DefinitionPtr define(const CenterCrop& step);
DefinitionPtr define(const RandomCrop& step);
DefinitionPtr define(const RandomResizedCrop& step);
DefinitionPtr define(const Letterbox& step);
DefinitionPtr define(const RandomHorizontalFlip& step);
DefinitionPtr define(const RandomVerticalFlip& step);
DefinitionPtr define(const Grayscale& step);
DefinitionPtr define(const ToTensor& step);
DefinitionPtr define(const ToDtype& step);
DefinitionPtr define(const Normalize& step);

}  // namespace lumi_pack::transform
