"""The part that the scripts grow_X.py share.

`convert JSON` writes tiny captioned pictures in the peer's own format. `multiply JSON` makes a dataset with
many copies of those, from hard links. `load JSON` opens one as a single rank, reads `samples`, and leaves its
figures in the file `report`. Time and memory count from when all is imported.
"""

import importlib.metadata
import io
import json
import random
import resource
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from PIL import Image

BATCH = 256


def captioned(count: int) -> Iterator[dict[str, Any]]:
    """Pictures of 4 x 4 pixels, with captions of about 100 bytes."""
    chance = random.Random(0)
    words = ["".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(10_000)]
    pictures = []
    for _ in range(1000):
        Image.frombytes("RGB", (4, 4), chance.randbytes(48)).save(file := io.BytesIO(), "PNG")
        pictures.append(file.getvalue())
    for _ in range(count):
        caption = " ".join(chance.choices(words, k=14))
        yield {"image": chance.choice(pictures), "label": chance.randrange(1000), "caption": caption}


def linked(source: str, folder: str, name: str, copy: int) -> str:
    link = Path(folder, f"{copy}-{name}")
    link.hardlink_to(Path(source, name))
    return link.name


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def _load(open_loader: Callable[..., Iterable[Any]], samples: int, **options: Any) -> dict[str, float]:
    before, start = _peak_bytes(), time.perf_counter()
    batches = iter(open_loader(**options))
    next(batches)
    first = time.perf_counter() - start
    for _ in range(samples // BATCH - 1):
        next(batches)
    return {"first": first, "memory": _peak_bytes() - before}


def main(package: str, open_loader: Callable[..., Iterable[Any]], **others: Callable[..., None]) -> None:
    action, arguments = sys.argv[1], json.loads(sys.argv[2])
    if action != "load":
        return others[action](**arguments)
    report = Path(arguments.pop("report"))
    version = f"{package} {importlib.metadata.version(package)}"
    report.write_text(json.dumps(_load(open_loader, **arguments) | {"version": version}))
