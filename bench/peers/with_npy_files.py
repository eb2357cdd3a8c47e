"""One .npy file for each sample, in a DataLoader."""

from typing import Any

import numpy as np
import torch
from serve import Stream, labelled_files, serve
from torch_parts import data_loader


class Arrays(torch.utils.data.Dataset[Any]):
    def __init__(self, folder: str) -> None:
        self.files = [(str(path), label) for path, label in labelled_files(folder)]

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        path, label = self.files[index]
        return torch.from_numpy(np.load(path)), label


def load(path: str, recipe: str, workers: int, batch_size: int) -> Stream:
    return data_loader(Arrays(path), workers, batch_size)


serve(load, ["torch", "numpy"])
