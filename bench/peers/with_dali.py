"""NVIDIA DALI on the CPU, with its fused decode and crop. Batches stay in its own layout and memory."""

import itertools
from types import SimpleNamespace
from typing import Any

from nvidia.dali import fn, pipeline_def, types
from nvidia.dali.auto_aug import trivial_augment
from serve import MEAN, STD, Stream, serve


def normalized(images: Any) -> Any:
    mean, std = ([255 * value for value in values] for values in (MEAN, STD))
    return fn.crop_mirror_normalize(images, mean=mean, std=std, mirror=fn.random.coin_flip())


def sometimes(p: float) -> Any:
    return fn.random.coin_flip(probability=p, dtype=types.BOOL)


def around(middle: float, reach: float) -> Any:
    return fn.random.uniform(range=[middle - reach, middle + reach])


def view(
    images: Any, crop: dict[str, Any], jitter: list[float], kernel: int, blur: float, solarize: float = 0
) -> Any:
    """DALI's colour jitter is one linear map in a fixed order, which is less work than torchvision's."""
    images = fn.random_resized_crop(images, **crop)
    if sometimes(0.8):
        brightness, contrast, saturation = (around(1, reach) for reach in jitter[:3])
        hue = around(0, 360 * jitter[3])
        images = fn.color_twist(
            images, brightness=brightness, contrast=contrast, saturation=saturation, hue=hue
        )
    if sometimes(0.2):
        images = fn.hsv(images, saturation=0)
    if sometimes(blur):
        images = fn.gaussian_blur(images, sigma=fn.random.uniform(range=[0.1, 2]), window_size=kernel)
    if solarize and sometimes(solarize):
        images = fn.lookup_table(
            images,
            keys=list(range(256)),
            values=[min(level, 255 - level) for level in range(256)],
            dtype=types.UINT8,
        )
    return normalized(images)


def dino_view(images: Any, side: int, area: list[float], *odds: float) -> Any:
    crop = {"size": side, "random_area": area, "interp_type": types.INTERP_CUBIC}
    return view(images, crop, [0.4, 0.4, 0.2, 0.1], 0, *odds)


def pictures(path: str, recipe: str) -> Any:
    files, _ = fn.readers.file(file_root=path, random_shuffle=True)
    if recipe == "eval":
        return fn.crop(fn.resize(fn.decoders.image(files), resize_shorter=256), crop=[224, 224])
    if recipe == "simclr":
        images = fn.decoders.image(files)
        return tuple([view(images, {"size": 224}, [0.8, 0.8, 0.8, 0.2], 23, 0.5) for _ in range(2)])
    if recipe == "dino":
        images = fn.decoders.image(files)
        small = [dino_view(images, 96, [0.05, 0.4], 0.5) for _ in range(8)]
        return dino_view(images, 224, [0.4, 1], 1), dino_view(images, 224, [0.4, 1], 0.1, 0.2), *small
    images = fn.decoders.image_random_crop(files, random_area=[0.08, 1], random_aspect_ratio=[3 / 4, 4 / 3])
    if recipe == "train":
        return fn.flip(fn.resize(images, size=[224, 224]), horizontal=fn.random.coin_flip())
    images = normalized(trivial_augment.trivial_augment_wide(fn.resize(images, size=[176, 176])))
    if sometimes(0.1):
        corner, sides = (fn.random.uniform(range=ends, shape=2) for ends in ([0, 0.6], [0.15, 0.6]))
        images = fn.erase(images, anchor=corner, shape=sides, normalized=True, axis_names="HW")
    return images


def load(path: str, recipe: str, workers: int, batch_size: int) -> Stream:
    define = pipeline_def(enable_conditionals=recipe not in ("train", "eval"))(pictures)
    pipeline = define(path, recipe, batch_size=batch_size, num_threads=workers, device_id=None)
    pipeline.build()
    outputs = (pipeline.run()[0] for _ in itertools.count())
    return Stream(SimpleNamespace(shape=(len(images), *images[0].shape())) for images in outputs)


serve(load, ["nvidia.dali"])
