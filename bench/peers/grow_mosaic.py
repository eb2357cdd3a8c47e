"""Mosaic Streaming with its defaults, on local shards, in the process itself."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from many_samples import BATCH, captioned, linked, main
from streaming import MDSWriter, StreamingDataset
from torch.utils.data import DataLoader


def convert(count: int, folder: str) -> None:
    with MDSWriter(out=folder, columns={"image": "bytes", "label": "int", "caption": "str"}) as writer:
        for sample in captioned(count):
            writer.write(sample)


def multiply(source: str, copies: int, folder: str) -> None:
    Path(folder).mkdir()
    index = json.loads(Path(source, "index.json").read_text())
    index["shards"] = [
        shard
        | {
            "raw_data": shard["raw_data"]
            | {"basename": linked(source, folder, shard["raw_data"]["basename"], copy)}
        }
        for copy in range(copies)
        for shard in index["shards"]
    ]
    Path(folder, "index.json").write_text(json.dumps(index))


def open_loader(folder: str) -> Iterable[Any]:
    return DataLoader(StreamingDataset(local=folder, shuffle=True, batch_size=BATCH), BATCH)


main("mosaicml-streaming", open_loader, convert=convert, multiply=multiply)
