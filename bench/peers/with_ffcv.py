"""FFCV, set as its tuning guide says for data that fits in memory. Its writer always encodes anew."""

from typing import Any

import torch
from ffcv.fields import IntField, RGBImageField, decoders
from ffcv.loader import Loader, OrderOption
from ffcv.transforms import RandomHorizontalFlip, ToTensor, ToTorchImage
from ffcv.writer import DatasetWriter
from serve import Stream, epochs, serve
from torchvision.datasets import ImageFolder
from torchvision.transforms import functional


def convert(source: str, folder: str, mode: str, quality: int = 90, resize: int = 0) -> None:
    # FFCV's own option limits the longer side, and lumi-pack's the shorter.
    def shrink(image: Any) -> Any:
        return functional.resize(image, [resize]) if 0 < resize < min(image.size) else image

    fields = {"image": RGBImageField(write_mode=mode, jpeg_quality=quality), "label": IntField()}
    DatasetWriter(f"{folder}/data.beton", fields).from_indexed_dataset(ImageFolder(source, shrink))


def load(path: str, recipe: str, workers: int, batch_size: int) -> Stream:
    torch.set_num_threads(1)  # Its idle threads would spin beside FFCV's.
    steps = {
        "train": [decoders.RandomResizedCropRGBImageDecoder((224, 224)), RandomHorizontalFlip()],
        "eval": [decoders.CenterCropRGBImageDecoder((224, 224), ratio=224 / 256)],
        "flip": [decoders.SimpleRGBImageDecoder(), RandomHorizontalFlip()],
    }
    pipelines = {
        "image": [*steps[recipe], ToTensor(), ToTorchImage()],
        "label": [decoders.IntDecoder(), ToTensor()],
    }
    loader = Loader(
        f"{path}/data.beton",
        batch_size,
        workers,
        os_cache=True,
        order=OrderOption.RANDOM,
        pipelines=pipelines,
    )
    return Stream(epochs(loader))


serve(load, ["ffcv", "numba"], convert)
