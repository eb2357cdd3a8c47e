"""One Compose of Albumentations, given to lumi-pack or run in a DataLoader with OpenCV's decoder."""

import os
import warnings
from pathlib import Path
from typing import Any

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # Or it would go online.

import albumentations as A
import cv2
import numpy as np
import torch
from PIL import Image
from serve import Stream, epochs, labelled_files, serve
from torch_parts import data_loader

import lumi_pack as lp


def compose(recipe: str) -> A.Compose:
    """All that is not stated has Albumentations' defaults, so most steps run half of the time."""
    warnings.filterwarnings("ignore", "ShiftScaleRotate is a special case")
    shared = [A.HorizontalFlip(), A.ShiftScaleRotate(), A.RandomBrightnessContrast()]
    if recipe == "classify":
        one_of = A.OneOf([A.HueSaturationValue(), A.MotionBlur(), A.GaussNoise()])
        steps = [A.RandomResizedCrop((224, 224)), *shared, one_of, A.CoarseDropout()]
    else:
        steps = [A.RandomResizedCrop((512, 512), scale=(0.5, 1)), *shared, A.HueSaturationValue()]
    return A.Compose([*steps, A.Normalize(), A.ToTensorV2()])


class Files(torch.utils.data.Dataset[Any]):
    """A label is a class, or the path of a palette mask, whose numbers only Pillow reads."""

    def __init__(self, samples: list[tuple[Path, Any]], transform: A.Compose) -> None:
        self.samples, self.transform = samples, transform

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        path, label = self.samples[index]
        image = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
        if isinstance(label, int):
            return self.transform(image=image)["image"], label
        result = self.transform(image=image, mask=np.array(Image.open(label)))
        return result["image"], result["mask"].long()


def load(path: str, recipe: str, workers: int, batch_size: int, ours: bool) -> Stream:
    if ours:
        loader = lp.Loader(path, batch_size, transform=compose(recipe), threads=workers)
        return Stream(epochs(loader), period=len(loader))
    cv2.setNumThreads(0)
    if recipe == "classify":
        samples: list[tuple[Path, Any]] = list(labelled_files(path))
    else:
        samples = [
            (each, Path(path, "masks", f"{each.stem}.png")) for each in sorted(Path(path, "images").iterdir())
        ]
    return data_loader(Files(samples, compose(recipe)), workers, batch_size)


serve(load, ["albumentations", "cv2", "torch"])
