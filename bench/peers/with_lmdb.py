"""The LUMI AI Guide's LMDB layout: a pickled JPEG and label under each number, opened as the Guide does."""

import pickle

import lmdb
import torch
from serve import Stream, labelled_files, serve
from torch_parts import data_loader, decode, transform


def convert(source: str, folder: str) -> None:
    with lmdb.open(folder, map_size=1 << 40) as database, database.begin(write=True) as transaction:
        for number, (path, label) in enumerate(labelled_files(source)):
            transaction.put(b"%d" % number, pickle.dumps((path.read_bytes(), label)))


class Pictures(torch.utils.data.Dataset[tuple[torch.Tensor, int]]):
    def __init__(self, path: str, recipe: str) -> None:
        self.database = lmdb.open(path, readonly=True, lock=False, readahead=False, meminit=False)
        self.transform = transform(recipe)

    def __len__(self) -> int:
        return int(self.database.stat()["entries"])

    def __getitem__(self, number: int) -> tuple[torch.Tensor, int]:
        with self.database.begin() as transaction:
            content, label = pickle.loads(transaction.get(b"%d" % number))
        return self.transform(decode(content)), label


def load(path: str, recipe: str, workers: int, batch_size: int) -> Stream:
    return data_loader(Pictures(path, recipe), workers, batch_size)


serve(load, ["lmdb", "torchvision"], convert)
