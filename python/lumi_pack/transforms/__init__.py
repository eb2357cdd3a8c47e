"""Steps that run natively, with the arguments and meaning that torchvision gives them on Pillow images.

Boxes, polygons and keypoints follow every step that moves the picture. Steps can also be called.

- `interpolation` is "nearest", "bilinear", "bicubic", or "random" for one of the last two. A resize also
  takes "lanczos", and is antialiased unless it is nearest.
- `fill` is from 0 to 255, and may be a dict by type. A picture without three bands gets its first number.
- Put conversions last. On photos, only flips, quarter turns, crops without padding, steps on boxes and
  `RandomErasing` may follow them.
"""

from ._automatic import AutoAugment, RandAugment, TimmRandAugment, TrivialAugmentWide
from ._boxes import ConvertBoundingBoxFormat, RandomIoUCrop, SanitizeBoundingBoxes
from ._colour import (
    RGB,
    ColorJitter,
    GaussianBlur,
    Grayscale,
    PillowBlur,
    RandomAdjustSharpness,
    RandomAutocontrast,
    RandomEqualize,
    RandomGrayscale,
    RandomInvert,
    RandomPhotometricDistort,
    RandomPosterize,
    RandomSolarize,
)
from ._containers import Compose, On, RandomApply, RandomChoice, Views
from ._detection import Mosaic, RandomHSV, RandomWarp
from ._geometry import (
    CenterCrop,
    Letterbox,
    Pad,
    RandomAffine,
    RandomCrop,
    RandomHorizontalFlip,
    RandomPerspective,
    RandomResizedCrop,
    RandomRotate90,
    RandomRotation,
    RandomVerticalFlip,
    Resize,
    Transpose,
)
from ._sizes import BucketCrop, RandomResize, RandomShortestSize, RandomSizeCrop, RandomZoomOut, ScaleJitter
from ._values import FillNoData, Normalize, PercentileScale, RandomErasing, ToDtype, ToTensor

__all__ = [
    "RGB",
    "AutoAugment",
    "BucketCrop",
    "CenterCrop",
    "ColorJitter",
    "Compose",
    "ConvertBoundingBoxFormat",
    "FillNoData",
    "GaussianBlur",
    "Grayscale",
    "Letterbox",
    "Mosaic",
    "Normalize",
    "On",
    "Pad",
    "PercentileScale",
    "PillowBlur",
    "RandAugment",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomApply",
    "RandomAutocontrast",
    "RandomChoice",
    "RandomCrop",
    "RandomEqualize",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHSV",
    "RandomHorizontalFlip",
    "RandomInvert",
    "RandomIoUCrop",
    "RandomPerspective",
    "RandomPhotometricDistort",
    "RandomPosterize",
    "RandomResize",
    "RandomResizedCrop",
    "RandomRotate90",
    "RandomRotation",
    "RandomShortestSize",
    "RandomSizeCrop",
    "RandomSolarize",
    "RandomVerticalFlip",
    "RandomWarp",
    "RandomZoomOut",
    "Resize",
    "SanitizeBoundingBoxes",
    "ScaleJitter",
    "TimmRandAugment",
    "ToDtype",
    "ToTensor",
    "Transpose",
    "TrivialAugmentWide",
    "Views",
]

for _name in __all__:
    globals()[_name].__module__ = __name__  # Pickles then name no private module.
