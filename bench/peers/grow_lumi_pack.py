"""lumi-pack with its defaults. It alone decodes the pictures."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from many_samples import BATCH, captioned, main

import lumi_pack as lp


def convert(count: int, folder: str) -> None:
    lp.write(folder, {"train": captioned(count)}, progress=False)


def open_loader(folder: str, choice: str = "") -> Iterable[Any]:
    data: Any = lp.Dataset(folder, label_field=["label", "caption"])
    options: dict[str, Any] = {}
    if choice == "buckets":
        options["buckets"] = lp.aspect_buckets(512)
    elif choice == "balanced":
        options["weights"] = "balanced"
    elif choice == "weights":
        options["weights"] = np.ones(len(data))
    elif choice == "subset":
        data = lp.Subset(data, np.arange(0, len(data), 2))  # type: ignore[arg-type]
    return lp.Loader(data, BATCH, output="numpy", seed=0, **options)


main("numpy", open_loader, convert=convert)
