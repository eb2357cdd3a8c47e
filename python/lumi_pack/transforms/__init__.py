"""Steps that run natively, with the arguments and meaning that torchvision gives them on Pillow images.

Boxes, polygons and keypoints follow every step that moves the picture. Steps can also be called.
"""

from ._automatic import AutoAugment, RandAugment, TimmRandAugment, TrivialAugmentWide
from ._colour import (
    ColorJitter,
    GaussianBlur,
    Grayscale,
    PillowBlur,
    RandomAdjustSharpness,
    RandomAutocontrast,
    RandomEqualize,
    RandomGrayscale,
    RandomInvert,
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
from ._values import FillNoData, Normalize, PercentileScale, RandomErasing, ToDtype, ToTensor

__all__ = [
    "AutoAugment",
    "CenterCrop",
    "ColorJitter",
    "Compose",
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
    "RandomPerspective",
    "RandomPosterize",
    "RandomResizedCrop",
    "RandomRotate90",
    "RandomRotation",
    "RandomSolarize",
    "RandomVerticalFlip",
    "RandomWarp",
    "Resize",
    "TimmRandAugment",
    "ToDtype",
    "ToTensor",
    "Transpose",
    "TrivialAugmentWide",
    "Views",
]

for _name in __all__:
    globals()[_name].__module__ = __name__  # Pickles then name no private module.
