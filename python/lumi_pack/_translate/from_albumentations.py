"""Finds the native counterparts of Albumentations' steps, and of the steps that hold them.

Its releases give one attribute different meanings, so each step is read as one of the checked releases means
it. In a release between two of those, a step is translated only if both readings agree.
"""

import re
import sys
from typing import Any

from .. import transforms
from .._core import UsageError
from ..transforms._albumentations import Translated
from ..transforms._step import Conversion, Step
from . import albumentations_colours, albumentations_geometry
from .albumentations_reading import CHECKED, V1_4_10, V1_4_24, V2_0_8, Reading, Release, Unlike, require
from .form import Form
from .parts import name_of

_TRANSLATORS = albumentations_geometry.TRANSLATORS | albumentations_colours.TRANSLATORS
_BOX_LIMITS = ("min_area", "min_visibility", "min_width", "min_height", "max_accept_ratio")
_NO_LIMITS = dict.fromkeys((*_BOX_LIMITS, "remove_invisible"), 0)

Found = tuple[list[Step], Form]


def translate(step: Any, form: Form, compose: Any) -> Found | str:
    """The native steps for an item of `compose` and the form of their result, or why there are none."""
    version = str(getattr(sys.modules["albumentations"], "__version__", ""))
    release = tuple(map(int, re.findall(r"\d+", version)[:3]))
    if not V1_4_10 <= release <= V2_0_8:
        return f"Albumentations {version} is not among the releases 1.4.10 to 2.0.8, whose steps are known"
    neighbours = {
        max(each for each in CHECKED if each <= release),
        min(each for each in CHECKED if each >= release),
    }
    first, *others = [_as_in(each, step, form, compose) for each in neighbours]
    if any(other != first for other in others):
        return f"its meaning in Albumentations {version} is not known, as it is in 1.4.10, 1.4.24 and 2.0.8"
    return first


def _as_in(release: Release, step: Any, form: Form, compose: Any) -> Found | str:
    try:
        return _Translation(release, compose).item(step, form)
    except (Unlike, UsageError) as error:
        return str(error)
    except (AttributeError, KeyError, TypeError, ValueError):
        return "its attributes are not those that this release of Albumentations gives it"


class _Translation:
    def __init__(self, release: Release, compose: Any) -> None:
        self._release, self._compose = release, compose
        processors = getattr(compose, "processors", {})
        boxes, points = (getattr(processors.get(key), "params", None) for key in ("bboxes", "keypoints"))
        self._limits = {name: getattr(boxes, name, None) or 0 for name in _BOX_LIMITS}
        self._limits["remove_invisible"] = getattr(points, "remove_invisible", True)

    def item(self, step: Any, form: Form, forced: bool = False) -> Found:
        """With its chance, unless whatever holds it forces it to run."""
        require(form.container == "array", "it follows ToTensorV2")
        require(not step.replay_mode, "it replays earlier choices")
        steps, after = self._certain(step, form)
        chance = self._chance(step, forced)
        if chance < 1 and (steps or after != form):
            steps = _choice([(steps, after), ([], form)], [chance, 1 - chance], form)
        moves = any(each._native().effect in ("moves", "mirrors") for each in steps)
        has_limits = any(self._limits[name] for name in _BOX_LIMITS)
        if form.objects and step is not self._compose and (moves or has_limits):
            steps = [Translated("box_filter", _NO_LIMITS), *steps, Translated("box_filter", self._limits)]
        return steps, after

    def _chance(self, step: Any, forced: bool) -> float:
        if self._release == V2_0_8 and (
            name_of(step) == "SomeOf" or (step.p <= 0 and not hasattr(step, "transforms"))
        ):
            forced = False
        if self._release == V1_4_10 and getattr(step, "always_apply", False):
            forced = True
        return 1.0 if forced else min(max(float(step.p), 0.0), 1.0)

    def _certain(self, step: Any, form: Form) -> Found:
        name = name_of(step)
        if name in ("Compose", "Sequential"):
            return self._in_order(step, form)
        if name in ("OneOf", "SomeOf"):
            return self._chosen(name, step, form), form
        if name == "ToTensorV2":
            return [], form._replace(container="tensor")
        require(name in _TRANSLATORS, "it has no native counterpart")
        steps = _TRANSLATORS[str(name)](Reading(step, self._release, form))
        for native in (each._native() for each in steps):
            require(native.takes != "pixels" or not form.deep, "its native counterpart is for 8-bit photos")
            require(
                native.takes == "anything" or form.deep or not form.floating,
                "it follows a conversion to floats",
            )
            if native.effect in ("moves", "mirrors"):
                self._require_followers(form)
        return steps, form._replace(
            floating=form.floating or any(isinstance(each, Conversion) for each in steps)
        )

    def _require_followers(self, form: Form) -> None:
        is_alone = form.beside == "nothing" and form.alone
        require(
            is_alone or getattr(self._compose, "is_check_shapes", True),
            "its Compose has is_check_shapes=False",
        )
        for field in form.objects:
            require(self._release >= V1_4_24, "boxes follow it natively from Albumentations 1.4.24 on")
            require(not field.has_masks, "instance masks follow it")

    def _in_order(self, step: Any, form: Form) -> Found:
        is_inner = step is not self._compose and name_of(step) == "Compose"
        require(not (is_inner and form.objects and self._release < V2_0_8), "it is a Compose in a Compose")
        steps: list[Step] = []
        for each in step.transforms:
            found, form = self._inner(each, form)
            steps += found
        return steps, form

    def _chosen(self, name: str, step: Any, form: Form) -> list[Step]:
        by_weight = name == "OneOf" or self._release < V2_0_8
        branches = [self._inner(each, form, forced=by_weight) for each in step.transforms]
        if not branches:
            return []
        weights = list(map(float, step.transforms_ps)) if by_weight else [1.0] * len(branches)
        choice = _choice(branches, weights, form)
        if name == "OneOf":
            return choice
        settings = {
            "weights": weights,
            "n": step.n,
            "replace": step.replace,
            "keeps_order": self._release > V1_4_10,
        }
        return [Translated("some_of", settings, [steps for steps, _ in branches])]

    def _inner(self, step: Any, form: Form, forced: bool = False) -> Found:
        try:
            return self.item(step, form, forced)
        except (Unlike, UsageError) as error:
            raise Unlike(f"it holds {type(step).__name__}, and {error}") from None


def _choice(branches: list[Found], weights: list[float], form: Form) -> list[Step]:
    is_alike = all(
        after == form and not any(isinstance(step, Conversion) for step in steps) for steps, after in branches
    )
    require(is_alike, "it leaves the type of its result to chance")
    return [transforms.RandomChoice([steps for steps, _ in branches], weights)]
