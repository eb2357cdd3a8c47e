"""Redirects the few places where Ultralytics turns a path into data, and data into a loader.

Replacing those names, and not the trainers and validators that use them, also serves a user's own subclasses.
Each hook passes on whatever is no pack.
"""

import functools
import importlib
import inspect
import re
from collections.abc import Callable
from typing import Any

from ultralytics.engine.trainer import BaseTrainer
from ultralytics.engine.validator import BaseValidator

from ._datasets import PackedClasses, PackedObjects
from ._packs import Stored, describe, pack_root, read_bgr
from ._recipe import NotNativeError, check_setup
from ._training import TrainLoader, tell_fallback, threads_for
from ._validation import ValLoader

# Some validators take only data whose name ends in .yaml, and do not say which split they want.
_DISGUISE = re.compile(r"(.*)/lumi-pack-([^/]*)\.yaml", re.DOTALL)


def _wrap(owner: Any, name: str, hook: Callable[..., Any]) -> None:
    """Makes `owner.name(...)` call `hook(original, ...)`."""
    if isinstance(owner, str):
        owner = importlib.import_module(f"ultralytics.{owner}")
    original = getattr(owner, name)

    @functools.wraps(original, updated=())
    def hooked(*args: Any, **options: Any) -> Any:
        return hook(original, *args, **options)

    setattr(owner, name, hooked)


def _check_dataset(detection: bool, original: Any, data: Any, *args: Any, **options: Any) -> Any:
    if (disguised := _DISGUISE.fullmatch(str(data))) and pack_root(disguised[1]):
        return describe(disguised[1], detection, disguised[2])
    root = pack_root(data)
    return describe(root, detection, options.get("split")) if root else original(data, *args, **options)


def _get_dataset(original: Any, trainer: Any) -> Any:
    # A checkpoint keeps this path, and may be resumed from another working directory.
    trainer.args.data = pack_root(trainer.args.data) or trainer.args.data
    return original(trainer)


def _validate(original: Any, validator: Any, trainer: Any = None, model: Any = None, **options: Any) -> Any:
    args = validator.args
    root = None if trainer or args.task == "classify" else pack_root(args.data)
    if root is None:
        return original(validator, trainer, model, **options)
    args.data = f"{root}/lumi-pack-{args.split}.yaml"
    try:
        return original(validator, trainer, model, **options)
    finally:
        args.data = root


def _make_dataset(packed: type, key: str, original: Any, *args: Any, **options: Any) -> Any:
    path = args[0] if args else options.get(key)
    return (packed if isinstance(path, Stored) else original)(*args, **options)


def _read(original: Any, path: Any, *args: Any, **options: Any) -> Any:
    return read_bgr(path.data, path.id) if isinstance(path, Stored) else original(path, *args, **options)


def _make_loader(original: Any, *args: Any, **options: Any) -> Any:
    call = inspect.signature(original).bind(*args, **options)
    call.apply_defaults()
    given = dict(call.arguments)
    dataset = given.pop("dataset", None)
    stock = functools.partial(original, *args, **options)
    if not isinstance(dataset, PackedObjects | PackedClasses):
        return stock()
    try:
        check_setup()
        if dataset.augment:
            return TrainLoader(dataset, stock, **given)
    except NotNativeError as cause:
        if dataset.augment:
            tell_fallback(dataset, cause)
        return stock()
    if dataset.cache:
        return stock()
    # Ultralytics shuffles the pictures that a classifier is validated on, which only scatters the reads.
    plain = original(dataset, **given | {"workers": 0, "shuffle": False})
    return ValLoader(plain, threads_for(given["workers"]))


def _run_callbacks(original: Any, trainer: Any, event: str) -> Any:
    if event == "on_train_epoch_start":
        loader = trainer.train_loader
        dataset = getattr(loader, "dataset", None)
        if isinstance(loader, TrainLoader):
            loader.set_epoch(trainer.epoch)  # On one GPU the trainer does not say where it resumes.
        elif isinstance(dataset, PackedObjects | PackedClasses) and not dataset.fell_back:
            tell_fallback(dataset, f"{type(trainer).__name__} builds a loader of its own")
    return original(trainer, event)


def install() -> None:
    for module in ("engine.trainer", "engine.validator"):
        _wrap(module, "check_det_dataset", functools.partial(_check_dataset, True))
        _wrap(module, "check_cls_dataset", functools.partial(_check_dataset, False))
    _wrap(BaseTrainer, "get_dataset", _get_dataset)
    _wrap(BaseTrainer, "run_callbacks", _run_callbacks)
    _wrap(BaseValidator, "__call__", _validate)
    _wrap("data.base", "imread", _read)
    _wrap("data.build", "YOLODataset", functools.partial(_make_dataset, PackedObjects, "img_path"))
    for module in ("models.yolo.classify.train", "models.yolo.classify.val"):
        _wrap(module, "ClassificationDataset", functools.partial(_make_dataset, PackedClasses, "root"))
    for module in ("detect.train", "detect.val", "classify.train", "classify.val"):
        _wrap(f"models.yolo.{module}", "build_dataloader", _make_loader)
