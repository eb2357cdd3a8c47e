"""Buckets of about 1024 x 1024 pixels, with Lanczos, a crop, a flip and values from -1 to 1.

The stock loader is as in diffusers' scripts: Pillow and torchvision in a DataLoader, with a batch sampler.
"""

import math
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from serve import Stream, counted, epochs, serve
from torchvision import transforms as v1

import lumi_pack as lp
from lumi_pack import transforms as T

BUCKETS = lp.aspect_buckets(1024)


def nearest_bucket(path: Path) -> tuple[int, int]:
    with Image.open(path) as image:
        return min(BUCKETS, key=lambda shape: abs(math.log(shape[1] / shape[0] * image.height / image.width)))


class Photos(torch.utils.data.Dataset[Any]):
    def __init__(self, folder: Path) -> None:
        self.paths = sorted(folder.glob("*/*"))
        self.buckets = list(map(nearest_bucket, self.paths))
        self.finish = v1.Compose([v1.RandomHorizontalFlip(), v1.ToTensor(), v1.Normalize([0.5], [0.5])])

    def __getitem__(self, index: int) -> tuple[Any, int]:
        image, (height, width) = Image.open(self.paths[index]).convert("RGB"), self.buckets[index]
        scale = max(height / image.height, width / image.width)
        size = max(width, round(image.width * scale)), max(height, round(image.height * scale))
        return self.finish(v1.RandomCrop((height, width))(image.resize(size, Image.Resampling.LANCZOS))), 0


class Batches:
    def __init__(self, buckets: list[tuple[int, int]], size: int) -> None:
        self.buckets, self.size = buckets, size

    def __iter__(self) -> Iterator[list[int]]:
        waiting = defaultdict(list)
        for index in random.sample(range(len(self.buckets)), len(self.buckets)):
            waiting[self.buckets[index]].append(index)
            if len(waiting[self.buckets[index]]) == self.size:
                yield waiting.pop(self.buckets[index])


def load(
    path: str, recipe: str, workers: int, batch_size: int, stock: bool = False, **options: Any
) -> Stream:
    loader: Any
    if stock:
        photos = Photos(Path(path))
        batches = Batches(photos.buckets, batch_size)
        loader = torch.utils.data.DataLoader(
            photos, batch_sampler=batches, num_workers=workers, persistent_workers=True
        )
    else:
        crop = T.BucketCrop(random=True, interpolation="lanczos")
        steps = [crop, T.RandomHorizontalFlip(), T.Normalize(0.5, 0.5)]
        loader = lp.Loader(path, batch_size, transform=steps, buckets=BUCKETS, threads=workers, **options)
    return Stream(counted(epochs(loader)), period=4 * workers)


serve(load, ["torch", "torchvision", "PIL"])
