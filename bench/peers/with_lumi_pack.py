"""lumi-pack with its defaults. It is timed over whole epochs, so that the start of each one counts."""

import random
from collections.abc import Iterator
from typing import Any

from serve import BAND_MEAN, BAND_STD, MEAN, SCIENCE_SHAPES, STD, Stream, epochs, serve

import lumi_pack as lp
from lumi_pack import transforms as T

NATIVE = {
    "train": [T.RandomResizedCrop(224), T.RandomHorizontalFlip()],
    "eval": [T.Resize(256), T.CenterCrop(224)],
    "flip": [T.RandomHorizontalFlip()],
    "latents": [],
    "embeddings": [],
}
FIELDS: dict[str, dict[str, Any]] = {
    "super_resolution": {"image_field": ["first", "second"]},
    "depth": {"label_field": "second"},
}


def transform(recipe: str) -> Any:
    if recipe in SCIENCE_SHAPES:
        scaling = {"super_resolution": T.ToTensor(), "depth": T.Normalize(MEAN, STD)}
        crop = T.RandomCrop(SCIENCE_SHAPES[recipe][1])
        return [crop, T.RandomHorizontalFlip(), scaling.get(recipe, T.Normalize(BAND_MEAN, BAND_STD))]
    if recipe in NATIVE:
        return NATIVE[recipe]
    if recipe in ("simclr", "dino"):
        return getattr(lp.recipes, recipe)()
    from torch_parts import deit, views

    # The very objects that torchvision and timm are given.
    return deit() if recipe == "deit" else views(recipe, pillow=True)[0]


class Shuffled:
    def __init__(self, count: int) -> None:
        self.count = count

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[int]:
        return iter(random.sample(range(self.count), self.count))


def load(
    path: str, recipe: str, workers: int, batch_size: int, whole_epochs: bool = True, **options: Any
) -> Stream:
    if options.pop("own_sampler", False):
        options["sampler"] = Shuffled(len(lp.Dataset(path)))
    data = lp.Dataset(path, **FIELDS[recipe]) if recipe in FIELDS else path
    loader = lp.Loader(data, batch_size, transform=transform(recipe), threads=workers, **options)
    return Stream(epochs(loader), period=len(loader) if whole_epochs else workers)


serve(load, ["torch"])
