"""Checks a Loader's arguments, and sorts them into those of the C++ loader and those of its passes."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _arrays, _core
from .._arguments import byte_count, choice, seconds, whole
from .._buckets import checked_buckets
from .._dataset import Dataset
from . import gpu
from .stages import Delivery
from .weights import weight_options

_SHUFFLES = {None: "automatic", True: "on", False: "off", "stored": "stored", "local": "local"}


def _pad_to(given: dict[str, Any]) -> int:
    if given["pad_to"] is None:
        return 0
    if given["ragged"] or given["collate_fn"] is not None:
        raise _core.UsageError("pad_to makes one tensor of a batch, so leave out ragged and collate_fn")
    return whole("pad_to", given["pad_to"], 1)


def native_options(
    given: dict[str, Any], data: Dataset, subset: NDArray[np.int64] | None, listed: bool
) -> dict[str, Any]:
    """If a sampler's batches are `listed` for each pass, it sees to `drop_last` itself."""
    retry, samples = given["retry_seconds"], given["samples_per_epoch"]
    return {
        "batch_size": whole("batch_size", given["batch_size"], 1),
        "subset": subset,
        "shuffle": _core.Shuffle.__members__[choice("shuffle", given["shuffle"], _SHUFFLES)],
        "drop_last": bool(given["drop_last"]) and not listed,
        "pad": None if given["pad"] is None else bool(given["pad"]),
        "dct_scaling": bool(given["dct_scaling"]),
        "window_bytes": byte_count("window_bytes", given["window_bytes"]),
        "max_bad_samples": whole("max_bad_samples", given["max_bad_samples"], bits=63),
        "retry_seconds": None if retry is None else seconds("retry_seconds", retry),
        "samples_per_epoch": None if samples is None else whole("samples_per_epoch", samples, 1),
        "repeats": whole("repeats", given["repeats"], 1),
        "buckets": checked_buckets(given["buckets"]),
        "listed": listed,
        "pad_to": _pad_to(given),
        **weight_options(given["weights"], data, subset),
    }


def delivery(given: dict[str, Any], even: bool) -> Delivery:
    use_torch = choice("output", given["output"], {"torch": True, "numpy": False})
    if use_torch and not _arrays.torch_installed():
        raise _core.UsageError('torch is not installed; install it, or pass output="numpy"')
    if not use_torch and (given["device"] is not None or given["pin_memory"]):
        raise _core.UsageError('device= and pin_memory= need output="torch"')
    if given["batch_transform"] is not None and not callable(given["batch_transform"]):
        raise _core.UsageError("batch_transform must be a function of a batch's images and labels")
    collate_fn = given["collate_fn"]
    if collate_fn is getattr(sys.modules.get("torch.utils.data"), "default_collate", None):
        collate_fn = None
    if collate_fn is not None and not callable(collate_fn):
        raise _core.UsageError("collate_fn must be a function of a list of samples")
    if collate_fn is not None and given["channels_last"]:
        raise _core.UsageError("a collate_fn lays out the batch itself, so leave out channels_last")
    workers = None if given["num_workers"] is None else whole("num_workers", given["num_workers"], bits=12)
    ahead = whole("prefetch_batches", given["prefetch_batches"], 1)
    if given["prefetch_factor"] is not None:
        ahead = whole("prefetch_factor", given["prefetch_factor"], 1) * (workers or 1)
    return Delivery(
        use_torch=use_torch,
        device=gpu.find_device(given["device"]),
        pin_memory=given["pin_memory"] if use_torch else False,
        channels_last=bool(given["channels_last"]),
        ragged=bool(given["ragged"]) or collate_fn is not None,
        pad_to=_pad_to(given),
        dct_scaling=bool(given["dct_scaling"]),
        even=even,
        prefetch_batches=ahead,
        batch_transform=given["batch_transform"],
        collate_fn=collate_fn,
        workers=workers,
        timeout=seconds("timeout", given["timeout"]),
    )
