"""The recipes as torchvision v2 steps, and the DataLoader that the torch-based peers use."""

from collections.abc import Callable
from typing import Any

import torch
from serve import Stream, epochs
from torch.utils.data import DataLoader, Dataset
from torchvision.io import decode_image
from torchvision.transforms import v2


def steps(recipe: str, pillow: bool) -> v2.Compose:
    """One view of a recipe, for Pillow images or for uint8 tensors."""
    crop = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip()]
    tensor = [v2.PILToTensor()] if pillow else []
    normalize = [
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    ]
    distort = [
        v2.RandomApply([v2.ColorJitter(0.8, 0.8, 0.8, 0.2)], p=0.8),
        v2.RandomGrayscale(p=0.2),
        v2.RandomApply([v2.GaussianBlur(23)], p=0.5),
    ]
    recipes = {
        "train": [*crop, *tensor],
        "eval": [v2.Resize(256), v2.CenterCrop(224), *tensor],
        "flip": [v2.RandomHorizontalFlip(), *tensor],
        "trivial_augment": [*crop, v2.TrivialAugmentWide(), *tensor, *normalize, v2.RandomErasing(p=0.1)],
        "simclr": [*crop, *distort, *tensor, *normalize],
    }
    return v2.Compose(recipes[recipe])


def transform(recipe: str, pillow: bool = False) -> Callable[[Any], Any]:
    view = steps(recipe, pillow)
    return (lambda image: [view(image), view(image)]) if recipe == "simclr" else view


def decode(content: bytes | bytearray) -> torch.Tensor:
    return decode_image(torch.frombuffer(bytearray(content), dtype=torch.uint8), mode="RGB")


def data_loader(dataset: Dataset[Any], workers: int, batch_size: int) -> Stream:
    # Whole rounds of batches, so that every epoch begins with the first worker.
    count = len(dataset) - len(dataset) % (workers * batch_size)
    sampler = torch.utils.data.RandomSampler(dataset, num_samples=count)
    loader = DataLoader(dataset, batch_size, sampler=sampler, num_workers=workers, persistent_workers=True)
    return Stream(epochs(loader), period=workers)
