"""Steps that hold other steps."""

import sys
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from .. import _core
from ._step import Conversion, Step, draw_one, is_native, library_name, native, torchvision_name
from ._values import Normalize, ToTensor


@dataclass
class Compose:
    """Steps in order. Wherever a transform is expected, a list does as well."""

    transforms: Sequence[Callable[..., Any]]

    def __call__(self, image: Any) -> Any:
        for step in self.transforms:
            image = step(image)
        return image


class Choice(Step):
    """Runs one of several lists of steps: natively if all of them are native, and otherwise in Python."""

    @abstractmethod
    def _branches(self) -> tuple[list[list[Any]], list[float]]:
        """The lists, and their weights."""

    def _check(self) -> None:
        branches, weights = self._branches()
        _core.step("RandomChoice", [[] for _ in branches], weights)  # Checks the weights.

    @property
    def _is_native(self) -> bool:
        steps = [step for branch in self._branches()[0] for step in branch]
        return all(is_native(step) and not isinstance(step, Conversion) for step in steps)

    def _native(self) -> _core.Step:
        branches, weights = self._branches()
        return _core.step("RandomChoice", list(map(native, branches)), weights)

    def __call__(self, image: Any) -> Any:
        return Compose(draw_one(*self._branches()))(image)


@dataclass
class RandomApply(Choice):
    transforms: Sequence[Callable[..., Any]]
    p: float = 0.5

    def _branches(self) -> tuple[list[list[Any]], list[float]]:
        if not isinstance(self.p, Real) or not 0 <= self.p <= 1:
            raise _core.UsageError(f"RandomApply: p must be from 0 to 1, not {self.p!r}")
        return [flatten(self.transforms), []], [self.p, 1 - self.p]


@dataclass
class RandomChoice(Choice):
    """Each of `transforms` is a step or a list of them. `p` has a weight for each."""

    transforms: Sequence[Callable[..., Any] | Sequence[Callable[..., Any]]]
    p: Sequence[float] | None = None

    def _branches(self) -> tuple[list[list[Any]], list[float]]:
        weights = [1.0] * len(self.transforms) if self.p is None else list(map(float, self.p))
        return list(map(flatten, self.transforms)), weights


@dataclass
class On(Step):
    """Steps for only one image field, or for a list of them. None of the steps may move the picture."""

    fields: str | Sequence[str]
    transforms: Callable[..., Any] | Sequence[Callable[..., Any]]

    def _names(self) -> list[str]:
        return [self.fields] if isinstance(self.fields, str) else list(self.fields)

    def _check(self) -> None:
        _core.step("On", self._names(), native(list(filter(is_native, flatten(self.transforms)))))

    @property
    def _is_native(self) -> bool:
        return all(map(is_native, flatten(self.transforms)))

    def _native(self) -> _core.Step:
        return _core.step("On", self._names(), native(flatten(self.transforms)))

    def __call__(self, image: Any) -> Any:
        raise _core.UsageError(
            "On needs the names of fields, so it works only in a Dataset's or Loader's transform"
        )


class Views:
    """Gives a list of pictures, one for each of `transforms`, from one read.

    Steps after it apply to each view. Steps before it are shared. If one of those is random or runs in
    Python, the views are made in worker processes, which cannot move boxes or masks with them.
    """

    def __init__(self, *transforms: Callable[..., Any] | Sequence[Callable[..., Any]]) -> None:
        if not transforms:
            raise _core.UsageError("Views needs a transform for each view")
        self.transforms = [view if callable(view) else Compose(view) for view in transforms]

    def __call__(self, image: Any) -> list[Any]:
        return [view(image) for view in self.transforms]

    def __repr__(self) -> str:
        return f"Views({', '.join(map(repr, self.transforms))})"


def is_views(step: Any) -> bool:
    return isinstance(step, Views) and library_name(step, "lumi_pack") == "Views"


def flatten(transform: Any) -> list[Any]:
    """The single steps of a step, list, Compose, Sequential or `weights.transforms()`."""
    name = torchvision_name(transform)
    if transform is None:
        return []
    if name == "Compose" or library_name(transform, "lumi_pack") == "Compose":
        return flatten(list(transform.transforms))
    if isinstance(transform, list | tuple) or library_name(transform, "torch.nn") in (
        "Sequential",
        "ModuleList",
    ):
        return _into_views([step for part in transform for step in flatten(part)])
    if name == "ObjectDetection":
        return [ToTensor()]
    if name == "ImageClassification":
        v1 = sys.modules["torchvision.transforms"]
        return [
            v1.Resize(transform.resize_size, transform.interpolation, antialias=transform.antialias),
            v1.CenterCrop(transform.crop_size),
            ToTensor(),
            Normalize(transform.mean, transform.std),
        ]
    if isinstance(transform, type):
        raise _core.UsageError(
            f"the transform holds the class {transform.__name__}; write {transform.__name__}(...)"
        )
    if not callable(transform):
        raise _core.UsageError(f"a transform is a callable or a list of them, not {transform!r}")
    return [transform]


def _into_views(steps: list[Any]) -> list[Any]:
    """Steps after Views apply to each view."""
    for position, step in enumerate(steps[:-1]):
        if is_views(step):
            after = steps[position + 1 :]
            return [
                *steps[:position],
                Views(*(flatten([view, after]) for view in step.transforms)),
            ]
    return steps
