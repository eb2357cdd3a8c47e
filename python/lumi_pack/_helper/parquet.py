"""Turns a Parquet file into what Hugging Face's imagefolder has: pictures, and a metadata.jsonl.

The first line of that is no row. Under ".classes" it has the names of each column's classes, with a dot
before the name of a member: {".classes": {"label": ["cat"], "objects.category": ["ear", "tail"]}}.
"""

import base64
import decimal
import json
import math
import tarfile
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from . import Refusal

_ROWS_AT_ONCE = 64
_MAX_TABLE_BYTES = 1 << 30  # As max_sheet_bytes in the core.
_MAX_COLUMNS = 10_000
_PICTURE_ENDINGS = {
    b"\xff\xd8": "jpg",
    b"\x89PNG": "png",
    b"GIF8": "gif",
    b"BM": "bmp",
    b"II*\0": "tif",
    b"MM\0*": "tif",
    b"P5": "pgm",
    b"P6": "ppm",
    b"\0\0\0\x0cjP": "jp2",
}
_PICTURE_NAMES = ("image", "img", "images", "jpg", "picture", "pixel_values")


def as_rows(content: Any) -> Iterator[bytes]:
    """The table of a file that only names its pictures."""
    table = _Table(content)
    if table.holds_pictures():
        raise Refusal("holds pictures of its own; to pack those, give it or its folder as SOURCE")
    for line, _ in table.lines():
        yield line


def as_tar(content: Any) -> Iterator[bytes]:
    """A tar of the pictures and the table, or an empty one if the file holds no picture."""
    table = _Table(content)
    if table.holds_pictures():
        lines = []
        for line, files in table.lines():
            lines.append(line)
            for name, file in files.items():
                yield _member(name, file)
        yield _member("metadata.jsonl", b"".join(lines))
    yield bytes(2 * tarfile.BLOCKSIZE)


class _Table:
    def __init__(self, content: Any) -> None:
        self._file = pq.ParquetFile(content, buffer_size=1 << 20, pre_buffer=False)
        schema = self._file.schema_arrow
        if len(schema) > _MAX_COLUMNS:
            raise Refusal(f"is past the limit of {_MAX_COLUMNS:,} columns")
        if len(set(schema.names)) < len(schema):
            raise Refusal("has two columns of the same name")
        described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
        self._classes = dict(_class_names(described.get("info", {}).get("features"), ()))
        # The columns with pictures or their paths, and first the one that gives the samples.
        self._pictures = [column.name for column in schema if self._is_of_pictures(column)]
        self._pictures.sort(key=lambda name: name.lower() not in _PICTURE_NAMES)

    def holds_pictures(self) -> bool:
        return any(_content(item) for item in self._items(self._pictures[0])) if self._pictures else False

    def lines(self) -> Iterator[tuple[bytes, dict[str, bytes]]]:
        """Each line of the table, with the files that it names."""
        yield _line({".classes": self._classes}), {}
        size = 0
        for number, values in enumerate(self._rows()):
            files: dict[str, bytes] = {}
            row = self._picture_cells(f"{number:07}", values, files)
            for name, value in values.items():
                while name in row:
                    name += "_"
                row[name] = _plain(value)
            line = _line(row)
            if (size := size + len(line)) > _MAX_TABLE_BYTES:
                raise Refusal("has a table that is past the limit of 1 GiB as text")
            yield line, files

    def _picture_cells(self, stem: str, values: dict[str, Any], files: dict[str, bytes]) -> dict[str, Any]:
        """Moves a row's pictures from `values` to `files`, and gives the cells that name them."""
        cells: dict[str, Any] = {}
        for column in self._pictures:
            for place, item in enumerate(_listed(values.pop(column)) or [None]):
                field = f"{column}_{place + 1}" if place else column
                path = item.get("path") if isinstance(item, dict) else None
                name = path
                if content := _content(item):
                    name = f"{stem}{f'.{len(files)}' if cells else ''}.{_ending(content) or 'png'}"
                    files[name] = content
                if cells:
                    cells[f"{field}_file_name"] = name
                else:
                    cells["file_name"] = name
                    values.setdefault(f"{field}_path", path if content else None)
        return cells

    def _is_of_pictures(self, column: Any) -> bool:
        kind = getattr(column.type, "value_type", column.type)
        is_file = pa.types.is_struct(kind) and {member.name for member in kind} == {"bytes", "path"}
        if not (is_file or pa.types.is_binary(kind) or pa.types.is_large_binary(kind)):
            return False
        # Sound and video are stored in the same way. One damaged picture must not hide the others.
        seen = 0
        for item in self._items(column.name):
            if content := _content(item):
                if _ending(content):
                    return True
                if (seen := seen + 1) == _ROWS_AT_ONCE:
                    break
        return is_file and seen == 0

    def _items(self, column: str) -> Iterator[Any]:
        for row in self._rows([column]):
            yield from _listed(row[column])

    def _rows(self, columns: list[str] | None = None) -> Iterator[dict[str, Any]]:
        # Group by group, or pyarrow keeps what it has read of the whole file.
        for group in range(self._file.num_row_groups):
            for batch in self._file.iter_batches(_ROWS_AT_ONCE, [group], columns, use_threads=False):
                yield from batch.to_pylist()


def _class_names(feature: Any, path: tuple[str, ...]) -> Iterator[tuple[str, list[str]]]:
    """Finds every ClassLabel in the features that `datasets` has described."""
    if isinstance(feature, list):
        for item in feature:
            yield from _class_names(item, path)
    elif isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
        if feature.get("names"):
            yield ".".join(path), [str(name) for name in feature["names"]]
    elif isinstance(feature, dict) and isinstance(feature.get("_type"), str):
        yield from _class_names(feature.get("feature"), path)
    elif isinstance(feature, dict):
        for name, member in feature.items():
            yield from _class_names(member, (*path, name))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _content(item: Any) -> bytes | None:
    content: bytes | None = item["bytes"] if isinstance(item, dict) else item
    return content


def _ending(content: bytes) -> str | None:
    if boxed := {b"WEBP": "webp", b"avif": "avif"}.get(content[8:12]):
        return boxed
    return next((ending for start, ending in _PICTURE_ENDINGS.items() if content.startswith(start)), None)


def _plain(value: Any) -> Any:
    """As JSON can hold it. Bytes are in Base64, and a date or an infinity is its text."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, float) and math.isinf(value):
        return str(value)
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, decimal.Decimal) and value.as_tuple().exponent == 0:
        return int(value)  # Databases keep ids in this type.
    return float(value) if hasattr(value, "__float__") else str(value)


def _line(row: dict[str, Any]) -> bytes:
    return json.dumps(row, ensure_ascii=False).encode() + b"\n"


def _member(name: str, content: bytes) -> bytes:
    member = tarfile.TarInfo(name)
    member.size = len(content)
    return member.tobuf(tarfile.GNU_FORMAT) + content + bytes(-len(content) % tarfile.BLOCKSIZE)
