"""The LUMI AI Guide's HDF5 layout: one contiguous array of decoded pictures of one size.

The Guide stores float32 and goes through Pillow. uint8 tensors, with the labels in memory, are faster.
"""

import h5py
import numpy as np
import torch
from serve import Stream, labelled_files, serve
from torch_parts import data_loader, decode, transform
from torchvision.transforms.v2.functional import center_crop, resize


def convert(source: str, folder: str, side: int) -> None:
    files = labelled_files(source)
    with h5py.File(f"{folder}/data.h5", "w") as file:
        file["labels"] = np.array([label for _, label in files], np.int32)
        images = file.create_dataset("images", (len(files), 3, side, side), np.uint8)
        for number, (path, _) in enumerate(files):
            images[number] = center_crop(resize(decode(path.read_bytes()), [side]), [side]).numpy()


class Pictures(torch.utils.data.Dataset[tuple[torch.Tensor, int]]):
    def __init__(self, path: str, recipe: str) -> None:
        file = h5py.File(f"{path}/data.h5", "r", locking=False)
        self.images, self.labels = file["images"], file["labels"][:].tolist()
        self.transform = transform(recipe)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, number: int) -> tuple[torch.Tensor, int]:
        return self.transform(torch.from_numpy(self.images[number])), self.labels[number]


def load(path: str, recipe: str, workers: int, batch_size: int) -> Stream:
    return data_loader(Pictures(path, recipe), workers, batch_size)


serve(load, ["h5py", "torchvision"], convert)
