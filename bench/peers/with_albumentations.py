"""Albumentations in a DataLoader, with OpenCV's decoder and one thread a worker, as its tuning guide says."""

import os
from typing import Any

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # Or it would go online.

import albumentations as A
import cv2
from serve import MEAN, STD, Stream, serve
from torch_parts import data_loader
from torchvision.datasets import ImageFolder


def view(crop: Any, jitter: list[float], *softening: Any) -> A.Compose:
    colour = [A.ColorJitter(*jitter, p=0.8), A.ToGray(p=0.2)]
    return A.Compose([crop, A.HorizontalFlip(), *colour, *softening, A.Normalize(MEAN, STD), A.ToTensorV2()])


def dino_view(side: int, scale: tuple[float, float], blur: float, solarize: float = 0) -> A.Compose:
    crop = A.RandomResizedCrop((side, side), scale, interpolation=cv2.INTER_CUBIC)
    return view(crop, [0.4, 0.4, 0.2, 0.1], A.GaussianBlur(0, (0.1, 2), p=blur), A.Solarize(p=solarize))


def load(path: str, recipe: str, workers: int, batch_size: int) -> Stream:
    cv2.setNumThreads(0)
    views = {
        "simclr": [
            view(A.RandomResizedCrop((224, 224)), [0.8, 0.8, 0.8, 0.2], A.GaussianBlur((23, 23), (0.1, 2)))
        ]
        * 2,
        "dino": [
            dino_view(224, (0.4, 1), 1),
            dino_view(224, (0.4, 1), 0.1, 0.2),
            *[dino_view(96, (0.05, 0.4), 0.5)] * 8,
        ],
    }[recipe]
    dataset = ImageFolder(
        path,
        lambda image: [each(image=image)["image"] for each in views],
        loader=lambda name: cv2.imread(name, cv2.IMREAD_COLOR_RGB),
    )
    return data_loader(dataset, workers, batch_size)


serve(load, ["albumentations", "cv2"])
