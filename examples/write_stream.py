"""Packs samples that are no files, with lumi_pack.write.

    python write_stream.py DEST                  a small SQLite database that this script makes
    python write_stream.py DEST train.parquet    Parquet with "image" and "label", as on Hugging Face

Any iterable will do. For LMDB, yield from a cursor as `from_sqlite` does. For a dataset of Hugging Face's,
pass `dataset.cast_column("image", Image(decode=False))`, so that its JPEGs are kept as they are.
"""

import io
import sqlite3
import sys
from collections.abc import Iterator
from typing import Any

from PIL import Image

import lumi_pack as lp


def from_parquet(path: str) -> Iterator[dict[str, Any]]:
    """Every other column becomes a field. Only a few rows are in memory at a time."""
    import pyarrow.parquet

    for rows in pyarrow.parquet.ParquetFile(path).iter_batches(256):
        yield from rows.to_pylist()


def from_sqlite(database: sqlite3.Connection) -> Iterator[dict[str, Any]]:
    for jpeg, colour, brightness in database.execute("SELECT jpeg, colour, brightness FROM photos"):
        yield {"image": jpeg, "label": colour, "brightness": brightness}


def small_database() -> sqlite3.Connection:
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE photos (jpeg BLOB, colour TEXT, brightness REAL)")
    for level in range(130, 250):
        colour, jpeg = ("red", "blue")[level % 2], io.BytesIO()
        Image.new("RGB", (32, 32), (level, 0, 0) if colour == "red" else (0, 0, level)).save(jpeg, "JPEG")
        database.execute("INSERT INTO photos VALUES (?, ?, ?)", (jpeg.getvalue(), colour, level / 255))
    return database


def main(dest: str, parquet: str | None = None) -> None:
    lp.write(dest, {"train": from_parquet(parquet) if parquet else from_sqlite(small_database())})

    data = lp.Dataset(dest)
    print(f"{len(data)} pictures with the fields {data.fields}")
    if data.fields:
        data = lp.Dataset(dest, label_field=list(data.fields))
    batch = next(iter(lp.Loader(data, 4, ragged=True)))
    print(batch.names, batch.labels)


if __name__ == "__main__":
    main(*sys.argv[1:])
