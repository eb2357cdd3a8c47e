"""Packs image folders into zip, HDF5 or SquashFS shards and streams them to training scripts."""

from . import _core, _helper, recipes, transforms
from ._batch import Batch
from ._buckets import aspect_buckets
from ._copy import CopyResult, copy
from ._core import DataError, Error, IoError, UsageError
from ._dataset import Dataset
from ._loading.loader import Loader
from ._pack import PackResult, Problem, Report, append, info, pack, unpack, verify
from ._statistics import Statistics, statistics
from ._subset import Subset, concat, random_split
from ._write import write

Loader.__module__ = __name__  # Pickles then name no private module.

_helper.offer_this_python()

__version__ = _core.version()

__all__ = [
    "Batch",
    "CopyResult",
    "DataError",
    "Dataset",
    "Error",
    "IoError",
    "Loader",
    "PackResult",
    "Problem",
    "Report",
    "Statistics",
    "Subset",
    "UsageError",
    "append",
    "aspect_buckets",
    "concat",
    "copy",
    "info",
    "pack",
    "random_split",
    "recipes",
    "statistics",
    "transforms",
    "unpack",
    "verify",
    "write",
]
