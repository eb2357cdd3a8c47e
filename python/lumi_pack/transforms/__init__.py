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
from ._containers import Compose, RandomApply, RandomChoice, Views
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
    RandomRotation,
    RandomVerticalFlip,
    Resize,
)
from ._values import Normalize, RandomErasing, ToDtype, ToTensor

__all__ = [
    "AutoAugment",
    "CenterCrop",
    "ColorJitter",
    "Compose",
    "GaussianBlur",
    "Grayscale",
    "Letterbox",
    "Mosaic",
    "Normalize",
    "Pad",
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
    "RandomRotation",
    "RandomSolarize",
    "RandomVerticalFlip",
    "RandomWarp",
    "Resize",
    "TimmRandAugment",
    "ToDtype",
    "ToTensor",
    "TrivialAugmentWide",
    "Views",
]

for _name in __all__:
    globals()[_name].__module__ = __name__  # Pickles then name no private module.
