"""Finds the storage targets that a pack lies on. `lfs` is missing from most containers, but Lustre gives the
same layout as an extended attribute, in the structs of its header lustre_user.h."""

import os
import struct
from pathlib import Path

from .. import _core
from .._dataset import Dataset

# For lov_user_md_v1 and v3: where the list of stripes begins.
_STRIPES_START = {0x0BD10BD0: 32, 0x0BD30BD0: 48}
_COMPOSITE = 0x0BD60BD0  # lov_comp_md_v1, a layout that changes along the file.
_IN_USE = 0x10


def shards_of(data: Dataset) -> list[Path]:
    """The files that hold the split. None for somebody's own archive, or for a remote pack."""
    if _core.is_remote(data.root):
        return []
    root = Path(data.root)
    if root.is_dir():
        return sorted(path for path in root.iterdir() if path.stem.rpartition("-")[0] == data.split) or [root]
    try:
        _core.info(root)
    except _core.DataError:
        return []
    return [root]


def targets_of(files: list[Path]) -> set[int]:
    """Empty unless they are on Lustre."""
    try:
        return {target for file in files for target in _targets_in(os.getxattr(file, "lustre.lov"))}
    except (OSError, struct.error):
        return set()


def _targets_in(layout: bytes) -> list[int]:
    [magic] = struct.unpack_from("<I", layout)
    if magic == _COMPOSITE:
        [count] = struct.unpack_from("<H", layout, 14)
        parts = [struct.unpack_from("<4xI16xII", layout, 32 + 48 * number) for number in range(count)]
        return [
            target
            for flags, start, size in parts
            if flags & _IN_USE
            for target in _targets_in(layout[start : start + size])
        ]
    if magic not in _STRIPES_START:
        return []
    [count] = struct.unpack_from("<H", layout, 28)
    return [struct.unpack_from("<I", layout, _STRIPES_START[magic] + 24 * n + 20)[0] for n in range(count)]
