"""Packs samples that come from Python.

They are spooled into one tar, as pictures with a metadata.jsonl in the way of Hugging Face, and that is
packed as any source is. So training samples are stored shuffled whatever order they came in, every option
of `pack` works, and `unpack` gives a folder that still has its labels.
"""

import contextlib
import inspect
import io
import json
import math
import os
import shutil
import tarfile
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import PIL.Image

from . import _arrays, _core
from ._arguments import AnyPath, expanded
from ._pack import PackResult, info, pack

_LARGEST_VECTOR = 64  # A longer one lies beside its picture, and not in the index.
_LONGEST_TEXT = 1024
_ENDINGS = {
    b"\xff\xd8": "jpg",
    b"RIFF": "webp",
    b"BM": "bmp",
    b"II": "tif",
    b"MM": "tif",
    b"P5": "pgm",
    b"P6": "ppm",
}


def write(dest: AnyPath, splits: Mapping[str, Iterable[Any]], **options: Any) -> PackResult:
    """Packs an iterable for each split, of (image, label) or of dicts with "image", with `pack`'s options.

    An image is a file's bytes or path, a Pillow image, or a uint8 array (H, W, C) or tensor (C, H, W). A
    label is a class, a number, a vector, a text, a mask as a Pillow image, or a dict of "boxes" and
    "labels". Every other key of a dict becomes a field. `classes` may be a list. No picture is kept in
    memory, but for a while the file system must have room for them twice.
    """
    inspect.signature(pack).bind("", dest, **options)
    if unfit := {"layout", "labels", "task", "distributed", "dry_run"} & set(options):
        raise _core.UsageError(f"write does not take {unfit.pop()}=")
    if not isinstance(splits, Mapping):
        raise _core.UsageError('write takes a dict of splits, such as {"train": samples}')
    path = Path(expanded(dest)).absolute()
    if not options.get("overwrite"):
        _require_vacant(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}-", dir=path.parent) as scratch:
        if isinstance(classes := options.get("classes"), list | tuple):
            options["classes"] = Path(scratch, "classes.txt")
            options["classes"].write_text("".join(f"{name}\n" for name in classes), encoding="utf-8")
        source = Path(scratch, "samples.tar")
        with source.open("wb") as tar, Path(scratch, "rows").open("w+b") as rows:
            spool = _Spool(tar, rows)
            for split, samples in splits.items():
                spool.add_split(split, samples)
            spool.finish()
        if spool.label_field and not options.get("label_field"):
            options["label_field"] = spool.label_field
        return pack(source, path, layout="table", **options)


def _require_vacant(dest: Path) -> None:
    """`pack` would refuse it too, but only once the samples are used up."""
    with contextlib.suppress(_core.DataError, _core.IoError):
        info(dest)
        raise _core.UsageError(f"{dest}: already holds a dataset; overwrite=True replaces it")


class _Spool:
    def __init__(self, tar: IO[bytes], rows: IO[bytes]) -> None:
        self._tar, self._rows = tar, rows
        self._kinds: dict[str, str] = {}  # By field, the ending of its files, or "" if it has none.
        self.label_field = ""

    def add_split(self, split: str, samples: Iterable[Any]) -> None:
        if not isinstance(split, str) or not split or split[0] == "." or "/" in split:
            raise _core.UsageError(f"{split!r} cannot be the name of a split")
        for number, sample in enumerate(samples):
            try:
                self._add(split, f"{split}/{number:010}", sample)
            except (TypeError, ValueError) as error:
                raise _core.UsageError(f"sample {number} of {split}: {error}") from error

    def finish(self) -> None:
        if not (size := self._rows.tell()):
            raise _core.UsageError("there is no sample to write")
        self._rows.seek(0)
        self._store("metadata.jsonl", self._rows, size)
        self._tar.write(bytes(2 * tarfile.BLOCKSIZE))

    def _add(self, split: str, stem: str, sample: Any) -> None:
        if isinstance(sample, tuple | list) and len(sample) == 2:
            sample = {"image": sample[0], "label": sample[1]}
        if not isinstance(sample, Mapping) or "image" not in sample:
            raise TypeError('expected a pair (image, label) or a dict with "image"')
        content = _picture(sample["image"])
        ending = next((ending for start, ending in _ENDINGS.items() if content.startswith(start)), "png")
        row = {"file_name": self._file(f"{stem}.{ending}", content), ".split": split}
        for key, value in sample.items():
            if key != "image" and value is not None:
                row.update([self._field(stem, "source_file" if key == "file_name" else str(key), value)])
        self._rows.write(json.dumps(row, allow_nan=False).encode() + b"\n")

    def _field(self, stem: str, key: str, value: Any) -> tuple[str, Any]:
        """Its column and cell. The first value of a field decides whether its values are files."""
        kind = self._kinds.setdefault(key, _kind_of(value))
        if not kind:
            if isinstance(value, bytes | PIL.Image.Image):
                raise TypeError(f"{key} is {type(value).__name__} here, but was not in the samples before")
            return key, _plain(value)
        name = f"{stem}.{list(self._kinds).index(key)}.{kind}"
        if kind == "png" and key in ("label", "mask"):
            return "mask_file_name", self._file(name, _png(value))
        if key == "label":
            self.label_field = key
        return f"{key}_file_name", self._file(name, _content(kind, value))

    def _file(self, name: str, content: bytes) -> str:
        self._store(name, io.BytesIO(content), len(content))
        return name

    def _store(self, name: str, content: IO[bytes], size: int) -> None:
        """A TarFile would remember every member."""
        member = tarfile.TarInfo(name)
        member.size = size
        self._tar.write(member.tobuf(tarfile.GNU_FORMAT))
        shutil.copyfileobj(content, self._tar)
        self._tar.write(bytes(-size % tarfile.BLOCKSIZE))


def _picture(image: Any) -> bytes:
    if isinstance(image, Mapping):  # As Hugging Face's datasets hold one that is not decoded.
        image = image.get("bytes") or image.get("path")
    if isinstance(image, bytes | bytearray | memoryview):
        return bytes(image)
    if isinstance(image, str | os.PathLike):
        return Path(image).read_bytes()
    if _arrays.is_tensor(image) or isinstance(image, np.ndarray):
        pixels = _arrays.to_interleaved(image if image.ndim == 3 else np.asarray(image))
        if pixels.dtype != np.uint8 or pixels.shape[2] not in (1, 3, 4):
            raise TypeError(
                f"an image needs uint8 and 1, 3 or 4 channels, not {pixels.dtype} and {pixels.shape[2]}"
            )
        image = _arrays.to_pillow(pixels)
    if not isinstance(image, PIL.Image.Image):
        raise TypeError(f"{type(image).__name__} is no image")
    return _png(image.convert("RGB") if image.mode in ("CMYK", "YCbCr") else image)


def _png(image: Any) -> bytes:
    if isinstance(image, bytes):
        return image
    if not isinstance(image, PIL.Image.Image):
        image = PIL.Image.fromarray(np.asarray(image))
    content = io.BytesIO()
    image.save(content, "PNG", compress_level=1)
    return content.getvalue()


def _kind_of(value: Any) -> str:
    if isinstance(value, PIL.Image.Image):
        return "png"
    if isinstance(value, bytes):
        return "bin"
    if isinstance(value, str):
        return "txt" if len(value) > _LONGEST_TEXT else ""
    is_array = _arrays.is_tensor(value) or isinstance(value, np.ndarray)
    return "npy" if is_array and (value.ndim > 1 or math.prod(value.shape) > _LARGEST_VECTOR) else ""


def _content(kind: str, value: Any) -> bytes:
    if kind == "png":
        return _png(value)
    if kind == "npy":
        content = io.BytesIO()
        np.save(content, np.asarray(value), allow_pickle=False)
        return content.getvalue()
    return str.encode(value) if kind == "txt" else bytes(memoryview(value))


def _plain(value: Any) -> Any:
    """As JSON can hold it, with NaN as null."""
    if _arrays.is_tensor(value) or isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if not isinstance(value, str | int | float | None):
        raise TypeError(f"{type(value).__name__} cannot be a label or a field")
    return None if isinstance(value, float) and math.isnan(value) else value
