"""lumi-pack with its defaults. It is timed over whole epochs, so that the start of each one counts."""

from typing import Any

from serve import Stream, epochs, serve

import lumi_pack as lp
from lumi_pack import transforms as T

NATIVE = {
    "train": [T.RandomResizedCrop(224), T.RandomHorizontalFlip()],
    "eval": [T.Resize(256), T.CenterCrop(224)],
    "flip": [T.RandomHorizontalFlip()],
    "latents": [],
    "embeddings": [],
}


def transform(recipe: str) -> Any:
    if recipe in NATIVE:
        return NATIVE[recipe]
    if recipe in ("simclr", "dino"):
        return getattr(lp.recipes, recipe)()
    from torch_parts import deit, views

    # The very objects that torchvision and timm are given.
    return deit() if recipe == "deit" else views(recipe, pillow=True)[0]


def load(
    path: str, recipe: str, workers: int, batch_size: int, whole_epochs: bool = True, **options: Any
) -> Stream:
    loader = lp.Loader(path, batch_size, transform=transform(recipe), threads=workers, **options)
    return Stream(epochs(loader), period=len(loader) if whole_epochs else workers)


serve(load, ["torch"])
