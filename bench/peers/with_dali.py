"""NVIDIA DALI on the CPU, with its fused decode and crop. Batches stay in its own layout and memory."""

import itertools
from types import SimpleNamespace
from typing import Any

from nvidia.dali import fn, pipeline_def
from serve import Stream, serve


@pipeline_def
def pictures(path: str, recipe: str) -> Any:
    files, labels = fn.readers.file(file_root=path, random_shuffle=True)
    if recipe == "eval":
        images = fn.resize(fn.decoders.image(files), resize_shorter=256)
        return fn.crop(images, crop=[224, 224]), labels
    images = fn.decoders.image_random_crop(files, random_area=[0.08, 1], random_aspect_ratio=[3 / 4, 4 / 3])
    return fn.flip(fn.resize(images, size=[224, 224]), horizontal=fn.random.coin_flip()), labels


def load(path: str, recipe: str, workers: int, batch_size: int) -> Stream:
    pipeline = pictures(path, recipe, batch_size=batch_size, num_threads=workers, device_id=None)
    pipeline.build()
    outputs = (pipeline.run()[0] for _ in itertools.count())
    return Stream(SimpleNamespace(shape=(len(images), *images[0].shape())) for images in outputs)


serve(load, ["nvidia.dali"])
