"""Albumentations' steps that leave every pixel in its place."""

import numpy as np

from ..transforms._albumentations import Translated, TranslatedConversion
from ..transforms._step import Step
from .albumentations_reading import CHECKED, V1_4_10, V1_4_24, V2_0_8, Reading, Translator, require

_WHITE = 255


def _brightness_contrast(reading: Reading) -> list[Step]:
    reading.only(brightness_by_max=True, ensure_safe_range=False)
    step = reading.step
    return [
        Translated(
            "brightness_contrast", {"brightness": step.brightness_limit, "contrast": step.contrast_limit}
        )
    ]


def _hue_saturation_value(reading: Reading) -> list[Step]:
    step = reading.step
    settings = {
        "hue": step.hue_shift_limit,
        "saturation": step.sat_shift_limit,
        "value": step.val_shift_limit,
    }
    return [Translated("hue_saturation_value", settings | {"colours_grey": reading.release < V2_0_8})]


def _rgb_shift(reading: Reading) -> list[Step]:
    step = reading.step
    if reading.release == V1_4_10:
        ranges = [step.r_shift_limit, step.g_shift_limit, step.b_shift_limit]
    else:
        ranges = list(np.multiply(step.noise_params["ranges"], _WHITE).astype(np.float32))
    return [Translated("rgb_shift", dict(zip(("red", "green", "blue"), ranges, strict=True)))]


def _to_gray(reading: Reading) -> list[Step]:
    reading.only(num_output_channels=3, method="weighted_average")
    return [Translated("to_gray", {})]


def _clahe(reading: Reading) -> list[Step]:
    across, down = reading.step.tile_grid_size
    return [
        Translated(
            "clahe", {"clip_limit": reading.step.clip_limit, "tiles_across": across, "tiles_down": down}
        )
    ]


def _image_compression(reading: Reading) -> list[Step]:
    kind = reading.step.compression_type
    require(getattr(kind, "name", kind).lower() == "jpeg", "it compresses as WebP")
    return [Translated("image_compression", {"quality": reading.step.quality_range})]


def _gauss_noise(reading: Reading) -> list[Step]:
    reading.only(noise_scale_factor=1)
    step = reading.step
    if reading.release == V1_4_10:
        spread, is_variance, mean = step.var_limit, True, (step.mean, step.mean)
    else:
        is_variance = reading.release == V1_4_24 and step.var_limit is not None
        spread = np.multiply(step.std_range, _WHITE) ** (2 if is_variance else 1)
        mean = tuple(np.multiply(step.mean_range, _WHITE))
    settings = {"spread": spread, "is_variance": is_variance, "mean": mean, "per_channel": step.per_channel}
    return [Translated("gauss_noise", settings)]


def _odd_sizes(reading: Reading) -> list[int]:
    """Each is equally likely."""
    low, high = reading.step.blur_limit
    if reading.release > V1_4_10:
        low, high = max(low | 1, 3), max(low | 1, high | 1, 3)
    return list(range(low, high + 1, 2))


def _gaussian_blur(reading: Reading) -> list[Step]:
    low, high = reading.step.blur_limit
    sizes = [size and size | 1 for size in range(low, high + 1)]
    if reading.release == V1_4_10:
        sizes = [size % (high + 1) for size in sizes]
    elif reading.release == V1_4_24:
        sizes = _odd_sizes(reading)
    settings = {"sizes": sizes, "sigma": reading.step.sigma_limit, "as_opencv": reading.release < V2_0_8}
    return [Translated("gaussian_blur", settings)]


def _motion_blur(reading: Reading) -> list[Step]:
    step, is_old = reading.step, reading.release == V1_4_10
    settings = {
        "sizes": _odd_sizes(reading),
        "line": CHECKED.index(reading.release),
        "allow_shifted": step.allow_shifted,
        "angle": (0, 0) if is_old else step.angle_range,
        "direction": (0, 0) if is_old else step.direction_range,
    }
    return [Translated("motion_blur", settings)]


def _coarse_dropout(reading: Reading) -> list[Step]:
    step, form = reading.step, reading.form
    require(not form.objects, "it drops the boxes and keypoints that it covers")
    fill, mask_fill = reading.first("fill", "fill_value"), reading.first("fill_mask", "mask_fill_value")
    require(not isinstance(fill, str), f"it has fill={fill!r}")
    levels = np.ravel(fill).tolist()
    require(len(set(levels)) == 1 or (len(levels) == 3 and not form.deep), "its fill differs between bands")
    require(form.floating or all(level in range(_WHITE + 1) for level in levels), f"it has fill={fill!r}")
    heights = step.hole_height_range
    settings = {
        "holes": step.num_holes_range,
        "in_pixels": heights[1] >= 1 if reading.release == V2_0_8 else isinstance(heights[0], int),
        "hole_height": heights,
        "hole_width": step.hole_width_range,
        "fill": (levels * 3)[:3],
    }
    if mask_fill is not None and form.beside != "nothing":
        settings["fill_mask"] = reading.mask_fill(mask_fill)
    return [Translated("coarse_dropout", settings)]


def _normalize(reading: Reading) -> list[Step]:
    reading.only(normalization="standard")
    step = reading.step
    return [
        TranslatedConversion("normalize", {"mean": step.mean_np, "std": 1 / np.float64(step.denominator)})
    ]


TRANSLATORS: dict[str, Translator] = {
    "Blur": lambda reading: [Translated("blur", {"sizes": _odd_sizes(reading)})],
    "CLAHE": _clahe,
    "CoarseDropout": _coarse_dropout,
    "GaussNoise": _gauss_noise,
    "GaussianBlur": _gaussian_blur,
    "HueSaturationValue": _hue_saturation_value,
    "ImageCompression": _image_compression,
    "MedianBlur": lambda reading: [Translated("median_blur", {"sizes": _odd_sizes(reading)})],
    "MotionBlur": _motion_blur,
    "NoOp": lambda reading: [],
    "Normalize": _normalize,
    "RGBShift": _rgb_shift,
    "RandomBrightnessContrast": _brightness_contrast,
    "RandomGamma": lambda reading: [Translated("gamma", {"gamma": reading.step.gamma_limit})],
    "ToGray": _to_gray,
}
