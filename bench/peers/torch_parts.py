"""The recipes as torchvision v2 steps, and the DataLoader that the torch-based peers use."""

import random
from collections.abc import Callable
from typing import Any

import torch
from PIL import ImageFilter
from serve import MEAN, STD, Stream, epochs
from torch.utils.data import DataLoader, Dataset
from torchvision.io import decode_image
from torchvision.transforms import v2


def _pillow_blur(image: Any) -> Any:
    return image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2)))


def views(recipe: str, pillow: bool) -> list[v2.Compose]:
    """The views of a recipe, for Pillow images or for uint8 tensors."""
    flip = v2.RandomHorizontalFlip()
    crop = [v2.RandomResizedCrop(224), flip]
    tensor = [v2.PILToTensor()] if pillow else []
    normalize = [*tensor, v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]
    trivial = v2.TrivialAugmentWide(interpolation=v2.InterpolationMode.BILINEAR)

    def colour(*strengths: float) -> list[Any]:
        return [v2.RandomApply([v2.ColorJitter(*strengths)], p=0.8), v2.RandomGrayscale(p=0.2)]

    def dino(side: int, scale: tuple[float, float], blur: float, solarize: float = 0) -> list[Any]:
        crop = v2.RandomResizedCrop(side, scale, interpolation=v2.InterpolationMode.BICUBIC)
        blurring = v2.RandomApply([_pillow_blur if pillow else v2.GaussianBlur(9)], blur)
        return [
            crop,
            flip,
            *colour(0.4, 0.4, 0.2, 0.1),
            blurring,
            v2.RandomSolarize(128, solarize),
            *normalize,
        ]

    recipes = {
        "train": [[*crop, *tensor]],
        "eval": [[v2.Resize(256), v2.CenterCrop(224), *tensor]],
        "flip": [[flip, *tensor]],
        "resnet": [[v2.RandomResizedCrop(176), flip, trivial, *normalize, v2.RandomErasing(p=0.1)]],
        "simclr": [[*crop, *colour(0.8, 0.8, 0.8, 0.2), v2.RandomApply([v2.GaussianBlur(23)]), *normalize]]
        * 2,
        "dino": [dino(224, (0.4, 1), 1), dino(224, (0.4, 1), 0.1, 0.2), *[dino(96, (0.05, 0.4), 0.5)] * 8],
    }
    return [v2.Compose(steps) for steps in recipes[recipe]]


def deit() -> Any:
    from timm.data import create_transform

    return create_transform(
        224,
        is_training=True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="bicubic",
        re_prob=0.25,
        re_mode="pixel",
    )


def transform(recipe: str, pillow: bool = False) -> Callable[[Any], Any]:
    each = views(recipe, pillow)
    return each[0] if len(each) == 1 else lambda image: [view(image) for view in each]


def decode(content: bytes | bytearray) -> torch.Tensor:
    return decode_image(torch.frombuffer(bytearray(content), dtype=torch.uint8), mode="RGB")


def data_loader(dataset: Dataset[Any], workers: int, batch_size: int) -> Stream:
    # Whole rounds of batches, so that every epoch begins with the first worker.
    count = len(dataset) - len(dataset) % (workers * batch_size)
    sampler = torch.utils.data.RandomSampler(dataset, num_samples=count)
    loader = DataLoader(dataset, batch_size, sampler=sampler, num_workers=workers, persistent_workers=True)
    return Stream(epochs(loader), period=workers)
