"""LitData with its defaults, on local chunks of 64 MB, in the process itself."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from litdata import StreamingDataLoader, StreamingDataset
from litdata.streaming import Cache
from many_samples import BATCH, captioned, linked, main


def convert(count: int, folder: str) -> None:
    Path(folder).mkdir()
    chunks = Cache(folder, chunk_bytes="64MB")
    for number, sample in enumerate(captioned(count)):
        chunks[number] = sample
    chunks.done()
    chunks.merge()


def multiply(source: str, copies: int, folder: str) -> None:
    Path(folder).mkdir()
    index = json.loads(Path(source, "index.json").read_text())
    index["chunks"] = [
        chunk | {"filename": linked(source, folder, chunk["filename"], copy)}
        for copy in range(copies)
        for chunk in index["chunks"]
    ]
    Path(folder, "index.json").write_text(json.dumps(index))


def open_loader(folder: str) -> Iterable[Any]:
    return StreamingDataLoader(StreamingDataset(folder, shuffle=True), batch_size=BATCH)


main("litdata", open_loader, convert=convert, multiply=multiply)
