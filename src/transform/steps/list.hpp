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
DefinitionPtr define(const ColorJitter& step);
DefinitionPtr define(const RandomGrayscale& step);
DefinitionPtr define(const GaussianBlur& step);
DefinitionPtr define(const PillowBlur& step);
DefinitionPtr define(const RandomSolarize& step);
DefinitionPtr define(const RandomPosterize& step);
DefinitionPtr define(const RandomInvert& step);
DefinitionPtr define(const RandomAutocontrast& step);
DefinitionPtr define(const RandomEqualize& step);
DefinitionPtr define(const RandomAdjustSharpness& step);
DefinitionPtr define(const RandomRotation& step);
DefinitionPtr define(const RandomAffine& step);
DefinitionPtr define(const RandomPerspective& step);
DefinitionPtr define(const Pad& step);
DefinitionPtr define(const RandomErasing& step);
DefinitionPtr define(const RandAugment& step);
DefinitionPtr define(const TrivialAugmentWide& step);
DefinitionPtr define(const AutoAugment& step);
DefinitionPtr define(const TimmRandAugment& step);
DefinitionPtr define(const BucketCrop& step);
DefinitionPtr define(const RandomShortestSize& step);
DefinitionPtr define(const RandomResize& step);
DefinitionPtr define(const ScaleJitter& step);
DefinitionPtr define(const RandomSizeCrop& step);
DefinitionPtr define(const RandomIoUCrop& step);
DefinitionPtr define(const RandomZoomOut& step);
DefinitionPtr define(const RandomPhotometricDistort& step);
DefinitionPtr define(const RGB& step);
DefinitionPtr define(const SanitizeBoundingBoxes& step);
DefinitionPtr define(const ConvertBoundingBoxFormat& step);
DefinitionPtr define(const RandomApply& step);
DefinitionPtr define(const RandomChoice& step);
DefinitionPtr define(const Mosaic& step);
DefinitionPtr define(const RandomWarp& step);
DefinitionPtr define(const RandomHSV& step);
DefinitionPtr define(const detail::AlbumentationsFilter& step);
DefinitionPtr define(const detail::ExifRotation& step);
DefinitionPtr define(const RandomRotate90& step);
DefinitionPtr define(const Transpose& step);
DefinitionPtr define(const PercentileScale& step);
DefinitionPtr define(const FillNoData& step);
DefinitionPtr define(const detail::RefuseNoData& step);
DefinitionPtr define(const On& step);
DefinitionPtr define(const detail::Albumentations& step);
DefinitionPtr define(const Custom& step);

}  // namespace lumi_pack::transform
