"""WebDataset: shuffled tar shards, batched in the workers. decode_image is faster than its Pillow decoder."""

import random
from pathlib import Path

import webdataset as wds
from serve import Stream, epochs, labelled_files, serve
from torch_parts import decode, transform


def convert(source: str, folder: str) -> None:
    files = labelled_files(source)
    random.Random(0).shuffle(files)
    with wds.ShardWriter(f"{folder}/%03d.tar", maxcount=len(files) // 16 + 1, verbose=0) as shards:
        for number, (path, label) in enumerate(files):
            shards.write({"__key__": f"{number:07d}", "jpg": path.read_bytes(), "cls": label})


def load(path: str, recipe: str, workers: int, batch_size: int) -> Stream:
    steps = transform(recipe)
    dataset = (
        wds.WebDataset(
            [str(shard) for shard in sorted(Path(path).iterdir())], resampled=True, shardshuffle=False
        )
        .shuffle(1000)
        .to_tuple("jpg", "cls")
        .map_tuple(lambda content: steps(decode(content)), int)
        .batched(batch_size)
    )
    return Stream(epochs(wds.WebLoader(dataset, batch_size=None, num_workers=workers)), period=workers)


serve(load, ["webdataset", "torchvision"], convert)
