"""Redirects the few places where Ultralytics turns a path into data, and data into a loader.

Changing those, and not the trainers and validators that use them, also serves a user's own subclasses. Each
hook passes on whatever is no pack. Three of them sit on a class, so it does not matter who imports that.
"""

import functools
import inspect
import re
import types
from collections.abc import Callable
from typing import Any

import cv2
import ultralytics
from torch.utils.data import DataLoader
from ultralytics.data import base, build, dataset
from ultralytics.engine import trainer, validator

from .. import _core
from ._datasets import Packed, packed_kind
from ._packs import Stored, describe, pack_root, read_bgr
from ._recipe import NotNativeError, check_setup
from ._training import TrainLoader, tell_fallback
from ._validation import ValLoader

# Some validators take only data whose name ends in .yaml, and do not say which split they want.
_DISGUISE = re.compile(r"(.*)/lumi-pack-([^/]*)\.yaml", re.DOTALL)

_missing: list[str] = []  # What this Ultralytics lacks, and no pack can be read without.


def _wrap(owner: Any, name: str, hook: Callable[..., Any]) -> None:
    """Makes `owner.name(...)` call `hook(original, ...)`."""
    original = getattr(owner, name, None)
    if original is None:
        _missing.append(f"{owner.__name__}.{name}")
        return

    @functools.wraps(original, updated=())
    def hooked(*args: Any, **options: Any) -> Any:
        return hook(original, *args, **options)

    setattr(owner, name, hooked)


def _root_of(data: object) -> str | None:
    root = pack_root(data)
    if root and _missing:
        raise _core.UsageError(
            f"{root}: Ultralytics {ultralytics.__version__} has no {_missing[0]}, so it cannot be given a "
            "pack; use a newer lumi-pack, or `lumi-pack unpack` the pack"
        )
    return root


def _get_dataset(original: Any, run: Any) -> Any:
    root = _root_of(run.args.data)
    if root is None:
        return original(run)
    run.args.data = root  # A checkpoint keeps this path, and may be resumed from another working directory.
    data = describe(root, run.args.task == "classify", [run.args.split or "val", "train"])
    if run.args.single_cls:
        data.update(names={0: "item"}, nc=1)
    if hasattr(run, "callbacks") and _start_epoch not in run.callbacks["on_train_epoch_start"]:
        run.add_callback("on_train_epoch_start", _start_epoch)
    if "trainset" in trainer.BaseTrainer.__init__.__code__.co_names:  # Old trainers want the two splits.
        run.data = data
        return data["train"], data.get("val") or data.get("test")
    return data


def _start_epoch(run: Any) -> None:
    loader = run.train_loader
    if isinstance(loader, TrainLoader):
        loader.set_epoch(run.epoch)  # On one GPU the trainer does not say where it resumes.
    elif isinstance(getattr(loader, "dataset", None), Packed) and not loader.dataset.fell_back:
        tell_fallback(loader.dataset, f"{type(run).__name__} builds a loader of its own")


def _validate(original: Any, run: Any, trainer: Any = None, *more: Any, **options: Any) -> Any:
    args = run.args
    root = None if trainer or args.task == "classify" else _root_of(args.data)
    if root is None:
        return original(run, trainer, *more, **options)
    args.data = f"{root}/lumi-pack-{args.split}.yaml"
    try:
        return original(run, trainer, *more, **options)
    finally:
        args.data = root


def _check_dataset(classify: bool, original: Any, data: Any, *args: Any, **options: Any) -> Any:
    if (disguised := _DISGUISE.fullmatch(str(data))) and pack_root(disguised[1]):
        return describe(disguised[1], classify, [disguised[2]])
    if root := _root_of(data):
        return describe(root, classify, [options.get("split") or "val"])
    return original(data, *args, **options)


def _read(original: Any, path: Any, *args: Any, **options: Any) -> Any:
    return read_bgr(path.data, path.id) if isinstance(path, Stored) else original(path, *args, **options)


def _new_dataset(kind: type, /, *args: Any, **options: Any) -> Any:
    is_of_pack = any(isinstance(each, Stored) for each in (*args, *options.values()))
    return object.__new__(packed_kind(kind) if is_of_pack else kind)


def _new_loader(kind: type, /, *args: Any, **options: Any) -> Any:
    """Python calls no constructor on what is no `kind`, so one of our loaders can stand in."""
    data = args[0] if args else options.get("dataset")
    if kind is not build.InfiniteDataLoader or not isinstance(data, Packed):
        return object.__new__(kind)

    def stock(**changes: Any) -> Any:
        loader: Any = object.__new__(kind)
        loader.__init__(**given | changes)
        return loader

    try:
        check_setup()
        if data.packed.mode == "stored":
            raise NotNativeError(f"the pictures have {data.packed.bands} bands")
        given = dict(inspect.signature(DataLoader.__init__).bind(None, *args, **options).arguments)
        del given["self"]
        if data.augment:
            return TrainLoader(data, stock, given)
        if not data.cache and given.get("batch_sampler") is None:
            return ValLoader(data, stock, given)
    except NotNativeError as cause:
        if data.augment:
            tell_fallback(data, cause)
    return object.__new__(kind)


def install() -> None:
    _wrap(trainer.BaseTrainer, "get_dataset", _get_dataset)
    _wrap(validator.BaseValidator, "__call__", _validate)
    _wrap(validator, "check_det_dataset", functools.partial(_check_dataset, False))
    _wrap(validator, "check_cls_dataset", functools.partial(_check_dataset, True))
    if hasattr(base, "imread"):
        _wrap(base, "imread", _read)
    else:  # Old versions ask OpenCV, which must stay as it is for everyone else.
        base.cv2 = types.SimpleNamespace(**vars(cv2))
        _wrap(base.cv2, "imread", _read)
    dataset.YOLODataset.__new__ = staticmethod(_new_dataset)
    dataset.ClassificationDataset.__new__ = staticmethod(_new_dataset)
    if hasattr(build, "InfiniteDataLoader"):
        build.InfiniteDataLoader.__new__ = staticmethod(_new_loader)
