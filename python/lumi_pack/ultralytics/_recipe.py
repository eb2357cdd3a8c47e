"""Finds the native steps that do what an Ultralytics dataset would do to its samples.

It reads the dataset's own transform objects and not the hyperparameters. So it sees what Ultralytics made of
those, and also whatever a user has changed since.
"""

import inspect
import os
import re
from dataclasses import dataclass
from typing import Any

import ultralytics
from ultralytics.utils import RANK

from .. import _core, transforms
from .._log import notice
from .._translate import division
from .._translate.advice import why_python
from ..transforms._step import Internal, Step

_OLDEST = (8, 4, 25)  # There is no newest: _comparison.py judges those that are still to come.

# The attributes that are understood. Any other must have the value that Ultralytics gave it.
_ATTRIBUTES = {
    "Mosaic": "imgsz border n buffer_enabled",
    "RandomPerspective": "degrees translate scale shear perspective border size",
    "MixUp": "",
    "Albumentations": "transform contains_spatial flip_idx topology_transforms",
    "RandomHSV": "hgain sgain vgain",
    "RandomFlip": "direction flip_idx",
    "Format": "bbox_format normalize return_mask return_keypoint return_obb mask_ratio mask_overlap "
    "batch_idx bgr",
}
_COMMON = {"p", "dataset", "pre_transform", "preserve_obb"}
_FILTERS = ["Blur", "MedianBlur", "ToGray", "CLAHE"]  # In the order of the C++ enum.

_told: set[str] = set()


class NotNativeError(Exception):
    """Its text names the cause."""


def tell(text: str) -> None:
    """Once, and on one rank."""
    if RANK <= 0 and text not in _told:
        _told.add(text)
        notice(text)


@dataclass
class Recipe:
    steps: list[Any]
    format: Any = None  # Ultralytics' last step, which says what a batch holds. None for classification.
    keep_direction: bool = False  # Whether an oriented box that is cut keeps its angle.


def check_setup() -> None:
    wanted = os.environ.get("LUMI_PACK_AUGMENT", "")
    if wanted not in ("", "native", "ultralytics"):
        raise _core.UsageError(f"LUMI_PACK_AUGMENT must be native or ultralytics, not {wanted!r}")
    _require(wanted != "ultralytics", "LUMI_PACK_AUGMENT=ultralytics is set")
    version = ultralytics.__version__
    is_recent = tuple(map(int, re.findall(r"\d+", version))) >= _OLDEST
    _require(is_recent, f"Ultralytics {version} is older than {'.'.join(map(str, _OLDEST))}")


def for_classes(dataset: Any) -> Recipe:
    check_setup()
    _check_unpatched(dataset)
    steps = [dataset.upright, dataset.torch_transforms]
    for branch in division.divide(steps).branches:
        if branch.rest:
            raise NotNativeError(why_python(branch.rest[0]))
    return Recipe(steps)


def for_objects(dataset: Any, pipeline: Any) -> Recipe:
    check_setup()
    try:
        return _for_objects(dataset, pipeline)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise NotNativeError(f"the dataset's transforms are built in an unknown way ({error})") from None


def attributes_of(pipeline: Any) -> list[tuple[Any, dict[str, Any]]]:
    """Each step, with the attributes that it has now."""
    return [(stage, dict(getattr(stage, "__dict__", {}))) for stage in _flattened(pipeline)]


def _for_objects(dataset: Any, pipeline: Any) -> Recipe:
    _require(not dataset.rect, "rect=True is not native")
    _check_unpatched(dataset)
    stages = [stage for stage in _flattened(pipeline) if _is_active(stage, dataset)]
    names = [_checked_name(stage, dataset) for stage in stages]
    _require(
        names[:3] + names[-1:] == ["Mosaic", "RandomPerspective", "MixUp", "Format"]
        and stages[2].pre_transform is pipeline.transforms[0],
        "the dataset's transforms were rearranged",
    )
    mosaic, warp, mixup, *others, format = stages
    size = dataset.imgsz
    _require(isinstance(size, int), f"imgsz={size} is no square")
    squares = getattr(warp.pre_transform, "new_shape", None) if hasattr(warp, "pre_transform") else warp.size
    _require((mosaic.n, mosaic.imgsz, squares) == (4, size, (size, size)), "the mosaic was changed")
    _require(format.bbox_format == "xywh" and format.normalize and format.batch_idx, "Format was changed")
    # An oriented box is cut later, since what that does depends on the whole of it.
    cut = not format.return_obb
    try:
        steps: list[Any] = [
            transforms.Mosaic(size, mosaic.p, mixup.p, cut_polygons=cut),
            transforms.RandomWarp(
                size, warp.degrees, warp.translate, warp.scale, warp.shear, warp.perspective, cut_polygons=cut
            ),
        ]
        for stage in others:
            steps += _steps_of(stage, dataset.packed.schema.flip_idx if format.return_keypoint else None)
    except _core.UsageError as error:
        raise NotNativeError(f"a native step refuses a setting ({error})") from None
    return Recipe(steps, format, getattr(warp, "preserve_obb", False))


def _require(holds: object, cause: str) -> None:
    if not holds:
        raise NotNativeError(cause)


def _is_from(package: str, thing: Any) -> bool:
    return str(thing.__module__).partition(".")[0] == package


def _check_unpatched(instance: Any) -> None:
    """What a patched constructor did shows in the attributes, but other methods may do anything."""
    for kind in type(instance).__mro__:
        for name, member in vars(kind).items():
            function = getattr(member, "__func__", member)
            if inspect.isfunction(function) and name not in ("__init__", "build_transforms", "close_mosaic"):
                known = any(
                    _is_from(each, function) for each in ("ultralytics", "lumi_pack", "torch", "typing")
                )
                _require(known, f"{kind.__name__}.{name} is not Ultralytics' own")


def _flattened(stage: Any) -> list[Any]:
    if not (type(stage).__name__ == "Compose" and _is_from("ultralytics", type(stage))):
        return [stage]
    return [part for each in stage.transforms for part in _flattened(each)]


def _is_active(stage: Any, dataset: Any) -> bool:
    """A step of Ultralytics without a native counterpart is no obstacle while it does nothing."""
    name = type(stage).__name__
    if name in _ATTRIBUTES or not _is_from("ultralytics", type(stage)):
        return True
    has_nothing_to_paste = name == "CopyPaste" and not dataset.packed.schema.polygons
    if has_nothing_to_paste or getattr(stage, "p", None) == 0:
        return False
    if setting := {"CutMix": "cutmix", "CopyPaste": "copy_paste"}.get(name):
        raise NotNativeError(f"{setting}={stage.p} is not native")
    return True


def _checked_name(stage: Any, dataset: Any) -> str:
    name = str(getattr(stage, "__name__", type(stage).__name__))
    _require(name in _ATTRIBUTES and _is_from("ultralytics", type(stage)), f"the step {name} is not native")
    _check_unpatched(stage)
    as_built: dict[str, Any] = next((values for each, values in dataset.as_built if each is stage), {})
    for extra in sorted(vars(stage).keys() - _COMMON - set(_ATTRIBUTES[name].split())):
        _require(extra in as_built and as_built[extra] is vars(stage)[extra], f"{name}.{extra} is not native")
    return name


def _steps_of(stage: Any, flip_idx: list[int] | None) -> list[Step]:
    name = type(stage).__name__
    if name == "RandomHSV":
        return [transforms.RandomHSV(stage.hgain, stage.sgain, stage.vgain)]
    if name == "RandomFlip":
        _require(stage.p == 0 or flip_idx in (None, list(stage.flip_idx or [])), "flip_idx is not the pack's")
        horizontal = stage.direction == "horizontal"
        return [(transforms.RandomHorizontalFlip if horizontal else transforms.RandomVerticalFlip)(stage.p)]
    _require(name == "Albumentations", "the dataset's transforms were rearranged")
    if stage.transform is None or stage.p == 0:
        return []
    plain = type(stage.transform).__name__ == "Compose" and stage.p == stage.transform.p == 1
    _require(plain, "Albumentations' steps are not a plain Compose")
    return [_filter(each) for each in stage.transform.transforms if getattr(each, "p", 1) > 0]


def _filter(step: Any) -> Step:
    name = type(step).__name__
    usual = {"method": "weighted_average", "num_output_channels": 3, "tile_grid_size": (8, 8)}
    _require(
        name in _FILTERS
        and _is_from("albumentations", type(step))
        and all(getattr(step, key, value) == value for key, value in usual.items()),
        f"the augmentation {name} is not native",
    )
    limits = (
        (1, 1) if name == "ToGray" else getattr(step, "clip_limit" if name == "CLAHE" else "blur_limit", None)
    )
    return Internal("AlbumentationsFilter", (_FILTERS.index(name), limits, step.p))
