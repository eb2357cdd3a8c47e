"""Published recipes whose own code cannot be recognised, as ordinary native steps with their defaults.

Each ends by converting to float32 and normalising with `mean` and `std`, which are ImageNet's by default.
"""

from collections.abc import Sequence
from typing import Any

from . import transforms as T
from ._arguments import whole

__all__ = ["byol", "deit3", "dino", "dinov2", "simclr"]

_MEAN = (0.485, 0.456, 0.406)
_STD = (0.229, 0.224, 0.225)


def _colour(brightness: float, contrast: float, saturation: float, hue: float) -> list[Any]:
    return [
        T.RandomApply([T.ColorJitter(brightness, contrast, saturation, hue)], 0.8),
        T.RandomGrayscale(0.2),
    ]


def _soften(blur: float, solarize: float) -> list[Any]:
    """The colour, blur and solarizing of BYOL, which DINO took over. The arguments are probabilities."""
    steps = [*_colour(0.4, 0.4, 0.2, 0.1), T.RandomApply([T.PillowBlur()], blur)]
    return [*steps, T.RandomSolarize(128, solarize)] if solarize else steps


def simclr(size: int = 224, *, mean: Sequence[float] = _MEAN, std: Sequence[float] = _STD) -> T.Views:
    """Two views that are drawn alike. The blur's kernel is a tenth of `size`."""
    view = [
        T.RandomResizedCrop(size),
        T.RandomHorizontalFlip(),
        *_colour(0.8, 0.8, 0.8, 0.2),
        T.RandomApply([T.GaussianBlur(whole("size", size) // 10 | 1)], 0.5),
        T.ToTensor(),
        T.Normalize(mean, std),
    ]
    return T.Views(view, list(view))


def byol(size: int = 224, *, mean: Sequence[float] = _MEAN, std: Sequence[float] = _STD) -> T.Views:
    """Two views, as MoCo v3 makes them: the first is always blurred, and the second sometimes solarized."""
    ending = [T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize(mean, std)]
    return T.Views(*([T.RandomResizedCrop(size), *_soften(*odds), *ending] for odds in [(1, 0), (0.1, 0.2)]))


def dino(
    size: int = 224,
    local_size: int = 96,
    local_views: int = 8,
    *,
    global_scale: Sequence[float] = (0.4, 1.0),
    local_scale: Sequence[float] = (0.05, 0.4),
    mean: Sequence[float] = _MEAN,
    std: Sequence[float] = _STD,
) -> T.Views:
    """Two large views, and then `local_views` small ones."""

    def view(side: int, scale: Sequence[float], blur: float, solarize: float = 0) -> list[Any]:
        crop = T.RandomResizedCrop(side, scale, interpolation="bicubic")
        return [
            crop,
            T.RandomHorizontalFlip(),
            *_soften(blur, solarize),
            T.ToTensor(),
            T.Normalize(mean, std),
        ]

    small = [view(local_size, local_scale, 0.5) for _ in range(whole("local_views", local_views))]
    return T.Views(view(size, global_scale, 1), view(size, global_scale, 0.1, 0.2), *small)


def dinov2(
    size: int = 224,
    local_size: int = 96,
    local_views: int = 8,
    *,
    global_scale: Sequence[float] = (0.32, 1.0),
    local_scale: Sequence[float] = (0.05, 0.32),
    mean: Sequence[float] = _MEAN,
    std: Sequence[float] = _STD,
) -> T.Views:
    """Two large views, and then `local_views` small ones, as DINOv2's code makes them.

    That code blurs with one minus the probability that it states, so its first view is never blurred.
    """

    def view(side: int, scale: Sequence[float], blur: float, solarize: float = 0) -> list[Any]:
        return [
            T.RandomResizedCrop(side, scale, interpolation="bicubic"),
            T.RandomHorizontalFlip(),
            *_colour(0.4, 0.4, 0.2, 0.1),
            T.RandomApply([T.GaussianBlur(9)], blur),
            *([T.RandomSolarize(128, solarize)] if solarize else []),
            T.ToTensor(),
            T.Normalize(mean, std),
        ]

    small = [view(local_size, local_scale, 0.5) for _ in range(whole("local_views", local_views))]
    return T.Views(view(size, global_scale, 0), view(size, global_scale, 0.9, 0.2), *small)


def deit3(
    size: int = 224, *, simple_crop: bool = False, mean: Sequence[float] = _MEAN, std: Sequence[float] = _STD
) -> T.Compose:
    """DeiT III's "3-Augment". `simple_crop` is its `--src`, for ImageNet-21k."""
    resized_crop = [T.RandomResizedCrop(size, interpolation="bicubic")]
    simple = [T.Resize(size, "bicubic"), T.RandomCrop(size, padding=4, padding_mode="reflect")]
    return T.Compose(
        [
            *(simple if simple_crop else resized_crop),
            T.RandomHorizontalFlip(),
            T.RandomChoice([T.RandomGrayscale(1), T.RandomSolarize(128, 1), T.PillowBlur()]),
            T.ColorJitter(0.3, 0.3, 0.3),
            T.ToTensor(),
            T.Normalize(mean, std),
        ]
    )
