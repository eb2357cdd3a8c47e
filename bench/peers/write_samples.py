"""Writes samples from Python: write_samples.py WRITER SOURCE DEST. SOURCE is a count, or class folders."""

import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PIL import Image

_Samples = Iterator[dict[str, Any]]


def tiny_picture() -> bytes:
    picture = io.BytesIO()
    Image.linear_gradient("L").resize((8, 8)).save(picture, "JPEG", optimize=True)
    return picture.getvalue()


def caption(number: int) -> str:
    """As long as those of LAION are on average."""
    return f"A photo with the number {number * 2654435761 % 10**12:012}, taken on a bright day by the sea"


def _samples(source: str) -> _Samples:
    if source.isdigit():
        picture = tiny_picture()
        return ({"image": picture, "caption": caption(number)} for number in range(int(source)))
    paths = sorted(path for path in Path(source).rglob("*") if path.is_file())
    return ({"image": path.read_bytes(), "label": path.parent.name} for path in paths)


def _lumi_pack(source: str, dest: str) -> None:
    import lumi_pack as lp

    lp.write(dest, {"train": _samples(source)}, progress=False)


def _pack(source: str, dest: str) -> None:
    import lumi_pack as lp

    lp.pack(source, dest, progress=False)


def _mosaic(source: str, dest: str) -> None:
    from streaming import MDSWriter

    with MDSWriter(out=dest, columns={"image": "bytes", "caption": "str"}) as writer:
        for sample in _samples(source):
            writer.write(sample)


def _litdata(source: str, dest: str) -> None:
    from litdata.streaming import Cache

    chunks = Cache(dest, chunk_bytes="64MB")
    for number, sample in enumerate(_samples(source)):
        chunks[number] = sample
    chunks.done()
    chunks.merge()


if __name__ == "__main__":
    writers = {"lumi-pack": _lumi_pack, "pack": _pack, "mosaic": _mosaic, "litdata": _litdata}
    writers[sys.argv[1]](*sys.argv[2:])
