"""Albumentations' steps that move the picture."""

from typing import Any

import numpy as np

from .. import transforms as T
from ..transforms._albumentations import Translated
from ..transforms._step import Step
from .albumentations_reading import V1_4_10, V1_4_24, V2_0_8, Reading, Translator, padding_number, require

# Where a padded picture lies, down and across: at the start, in the middle, at the end, or anywhere.
_PLACES = {
    "center": (1, 1),
    "top_left": (0, 0),
    "top_right": (0, 2),
    "bottom_left": (2, 0),
    "bottom_right": (2, 2),
    "random": (3, 3),
}
_BLACK_BORDER = {"border": 0, "fill": [0, 0, 0], "fill_mask": 0}
_APPROXIMATE_BLUR = 17  # In pixels.


def _about_middles(reading: Reading, *steps: Step) -> list[Step]:
    """In these steps, a keypoint at whole coordinates is in the middle of a pixel, and not at its corner."""
    if not any(field.has_points for field in reading.form.objects):
        return list(steps)
    return [Translated("shift_keypoints", {"by": 0.5}), *steps, Translated("shift_keypoints", {"by": -0.5})]


def _mirrors(*steps: Step) -> Translator:
    return lambda reading: _about_middles(reading, *steps)


def _resizing(reading: Reading) -> dict[str, Any]:
    by_area = getattr(reading.step, "area_for_downscale", None)
    require(by_area != "image_mask" or reading.form.beside == "nothing", "it blends the classes of masks")
    return reading.interpolation() | {"area_for_downscale": by_area is not None}


def _resize(reading: Reading) -> list[Step]:
    return [
        Translated(
            "resize", {"height": reading.step.height, "width": reading.step.width} | _resizing(reading)
        )
    ]


def _max_size(longest: bool) -> Translator:
    def translate(reading: Reading) -> list[Step]:
        heights = widths = reading.step.max_size
        if heights is None:
            heights, widths = (side or 0 for side in reading.step.max_size_hw)
        return [
            Translated(
                "max_size", {"heights": heights, "widths": widths, "longest": longest} | _resizing(reading)
            )
        ]

    return translate


def _padding(reading: Reading, least: tuple[Any, Any], multiples: tuple[Any, Any], position: Any) -> Step:
    settings = reading.border()
    places = _PLACES[getattr(position, "value", position)]
    for side, size, multiple, place in zip(("height", "width"), least, multiples, places, strict=True):
        settings[f"min_{side}"] = size or 0
        settings[f"{side}_divisor"] = multiple if size is None else 1
        settings[f"{side}_place"] = place
    return Translated("pad_if_needed", settings)


def _pad_if_needed(reading: Reading) -> list[Step]:
    step = reading.step
    multiples = step.pad_height_divisor, step.pad_width_divisor
    return [_padding(reading, (step.min_height, step.min_width), multiples, step.position)]


def _crop(anywhere: bool) -> Translator:
    def translate(reading: Reading) -> list[Step]:
        step = reading.step
        crop = Translated("crop", {"height": step.height, "width": step.width, "anywhere": anywhere})
        if not getattr(step, "pad_if_needed", False):
            return [crop]
        return [_padding(reading, (step.height, step.width), (None, None), step.pad_position), crop]

    return translate


def _resized_crop(reading: Reading) -> list[Step]:
    step = reading.step
    settings = {"height": step.size[0], "width": step.size[1], "scale": step.scale, "ratio": step.ratio}
    return [Translated("resized_crop", settings | _resizing(reading))]


def _sized_crop(reading: Reading) -> list[Step]:
    step = reading.step
    settings = {
        "height": step.size[0],
        "width": step.size[1],
        "heights": step.min_max_height,
        "ratio": step.w2h_ratio,
    }
    return [Translated("sized_crop", settings | _resizing(reading))]


def _warp(reading: Reading, given: dict[str, Any]) -> list[Step]:
    reading.only(fit_output=False, crop_border=False)
    if reading.form.objects:
        reading.only(rotate_method="largest_box")
    settings: dict[str, Any] = dict.fromkeys(("shear_x", "shear_y", "shift_x", "shift_y"), (0, 0))
    settings |= dict.fromkeys(("scale_x", "scale_y"), (1, 1))
    settings |= dict.fromkeys(("shifts_in_pixels", "truncates_shifts", "keep_ratio", "balanced_scale"), False)
    return _about_middles(
        reading, Translated("affine", settings | given | reading.interpolation() | reading.border())
    )


def _affine(reading: Reading) -> list[Step]:
    step = reading.step
    in_pixels = step.translate_px is not None
    shifts = step.translate_px if in_pixels else step.translate_percent or {"x": 0, "y": 0}
    settings = {
        f"{name}_{axis}": np.broadcast_to(ranges[axis], 2)
        for name, ranges in [("scale", step.scale), ("shear", step.shear), ("shift", shifts)]
        for axis in "xy"
    }
    shears = np.any(settings["shear_x"]) or np.any(settings["shear_y"])
    require(reading.release > V1_4_10 or not shears, "it shears as the installed scikit-image does")
    return _warp(
        reading,
        {
            **settings,
            "rotate": step.rotate,
            "shifts_in_pixels": in_pixels,
            "truncates_shifts": reading.release > V1_4_10 and not in_pixels,
            "keep_ratio": step.keep_ratio,
            "balanced_scale": getattr(step, "balanced_scale", False),
        },
    )


def _distortion(reading: Reading, kind: str, settings: dict[str, Any]) -> list[Step]:
    require(not reading.form.objects, "boxes follow it")
    # That release takes a border, and does not use it.
    border = _BLACK_BORDER if reading.release == V1_4_24 else reading.border(spreads=False)
    return [Translated(kind, settings | reading.interpolation() | border)]


def _grid_distortion(reading: Reading) -> list[Step]:
    step = reading.step
    settings = {"num_steps": step.num_steps, "distort": step.distort_limit, "normalized": step.normalized}
    return _distortion(reading, "grid_distortion", settings | {"ends_at_edge": reading.release == V1_4_10})


def _optical_distortion(reading: Reading) -> list[Step]:
    reading.only(mode="camera")
    settings = {
        "distort": reading.step.distort_limit,
        "shift": reading.step.shift_limit if reading.release == V1_4_10 else (0, 0),
        "offset": 0 if reading.release == V1_4_24 else 0.5,
    }
    return _distortion(reading, "optical_distortion", settings)


def _elastic_transform(reading: Reading) -> list[Step]:
    step, release = reading.step, reading.release
    # One release has the meaning of `approximate` the wrong way round, and an older one blurs with SciPy.
    is_short = step.approximate != (release == V1_4_24)
    with_scipy = release == V1_4_10 and not is_short
    settings = {
        "alpha": step.alpha,
        "sigma": step.sigma,
        "size": _APPROXIMATE_BLUR if is_short else 2 * int(4 * step.sigma + 0.5) + 1 if with_scipy else 0,
        "noise_border": padding_number(
            "edge" if release == V2_0_8 else "symmetric" if with_scipy else "reflect"
        ),
        "same_dxdy": step.same_dxdy,
        "gaussian": release > V1_4_10 and step.noise_distribution == "gaussian",
        "as_one": release == V2_0_8,
        "alpha_affine": step.alpha_affine if release == V1_4_10 else 0,
    }
    return _distortion(reading, "elastic_transform", settings)


_ACROSS, _DOWN = T.RandomHorizontalFlip(1), T.RandomVerticalFlip(1)
_D4 = _mirrors(T.Transpose(0.5), T.RandomHorizontalFlip(0.5), T.RandomVerticalFlip(0.5))

TRANSLATORS: dict[str, Translator] = {
    "Affine": _affine,
    "CenterCrop": _crop(anywhere=False),
    "D4": _D4,
    "ElasticTransform": _elastic_transform,
    "Flip": _mirrors(T.RandomChoice([_ACROSS, _DOWN, [_ACROSS, _DOWN]])),
    "GridDistortion": _grid_distortion,
    "HorizontalFlip": _mirrors(_ACROSS),
    "LongestMaxSize": _max_size(longest=True),
    "OpticalDistortion": _optical_distortion,
    "PadIfNeeded": _pad_if_needed,
    "RandomCrop": _crop(anywhere=True),
    "RandomResizedCrop": _resized_crop,
    "RandomRotate90": _mirrors(T.RandomRotate90(1)),
    "RandomSizedCrop": _sized_crop,
    "Resize": _resize,
    "Rotate": lambda reading: _warp(reading, {"rotate": reading.step.limit}),
    "ShiftScaleRotate": _affine,
    "SmallestMaxSize": _max_size(longest=False),
    "SquareSymmetry": _D4,
    "Transpose": _mirrors(T.Transpose(1)),
    "VerticalFlip": _mirrors(_DOWN),
}
