"""tifffile, rasterio or OpenCV in a DataLoader. The crop comes first, and all is NumPy, which is quickest."""

import random
import warnings
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import rasterio
import tifffile
import torch
from serve import BAND_MEAN, BAND_STD, MEAN, SCIENCE_SHAPES, STD, Stream, labelled_files, serve
from torch_parts import data_loader


def _place(height: int, width: int, side: int) -> tuple[int, int]:
    return random.randrange(height - side + 1), random.randrange(width - side + 1)


def _normalised(planar: Any, mean: Any, std: Any) -> Any:
    values = np.array(planar, np.float32, order="C")
    values -= np.reshape(np.float32(mean), (-1, 1, 1))
    values /= np.reshape(np.float32(std), (-1, 1, 1))
    return values


class Bands(torch.utils.data.Dataset[Any]):
    def __init__(self, folder: str, side: int, reader: str) -> None:
        self.files, self.side, self.reader = labelled_files(folder), side, reader

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        (path, label), side = self.files[index], self.side
        if self.reader == "rasterio":
            with rasterio.open(path) as file:
                top, left = _place(file.height, file.width, side)
                crop = file.read(window=((top, top + side), (left, left + side)))
        else:
            whole = tifffile.imread(path, maxworkers=1)
            top, left = _place(whole.shape[0], whole.shape[1], side)
            crop = whole[top : top + side, left : left + side].transpose(2, 0, 1)
        return _normalised(crop[..., :: random.choice([1, -1])], BAND_MEAN, BAND_STD), label


class Pairs(torch.utils.data.Dataset[Any]):
    """As BasicSR and Depth Anything read them."""

    def __init__(self, folder: str, recipe: str) -> None:
        self.files = list(
            zip(*(sorted(Path(folder, name).iterdir()) for name in ("first", "second")), strict=True)
        )
        self.side, self.has_depth = SCIENCE_SHAPES[recipe][1], recipe == "depth"

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        first, second = (
            np.atleast_3d(cv2.imread(str(path), cv2.IMREAD_UNCHANGED)) for path in self.files[index]
        )
        top, left = _place(first.shape[0], first.shape[1], self.side)
        across = random.choice([1, -1])

        def crop(picture: Any) -> Any:
            scale = picture.shape[0] // first.shape[0]
            part = picture[top * scale :, left * scale :][: self.side * scale, : self.side * scale]
            return part[:, ::across, ::-1].transpose(2, 0, 1)

        if self.has_depth:
            return _normalised(crop(first), np.multiply(MEAN, 255), np.multiply(STD, 255)), crop(
                second
            ).copy()
        return _normalised(crop(first), 0, 255), _normalised(crop(second), 0, 255)


def load(path: str, recipe: str, workers: int, batch_size: int, reader: str = "") -> Stream:
    cv2.setNumThreads(0)
    warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
    data = Bands(path, SCIENCE_SHAPES[recipe][1], reader) if reader else Pairs(path, recipe)
    return data_loader(data, workers, batch_size)


serve(load, ["torch", "tifffile", "rasterio", "cv2"])
