"""Steps that choose among many edits, of colour and of geometry."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .. import _core
from .._arguments import whole
from ._numbers import Numbers, colour, filter_of
from ._step import Step


@dataclass
class RandAugment(Step):
    num_ops: int = 2
    magnitude: int = 9
    num_magnitude_bins: int = 31
    interpolation: Any = "nearest"
    fill: Numbers | None = None

    def _native(self) -> _core.Step:
        counts = [whole(name, getattr(self, name)) for name in ("num_ops", "magnitude", "num_magnitude_bins")]
        return _core.step("RandAugment", *counts, filter_of(self.interpolation), colour(self.fill))


@dataclass
class TrivialAugmentWide(Step):
    num_magnitude_bins: int = 31
    interpolation: Any = "nearest"
    fill: Numbers | None = None

    def _native(self) -> _core.Step:
        bins = whole("num_magnitude_bins", self.num_magnitude_bins)
        return _core.step("TrivialAugmentWide", bins, filter_of(self.interpolation), colour(self.fill))


@dataclass
class AutoAugment(Step):
    """`policy` is "imagenet", "cifar10", "svhn" or torchvision's AutoAugmentPolicy."""

    policy: Any = "imagenet"
    interpolation: Any = "nearest"
    fill: Numbers | None = None

    def _native(self) -> _core.Step:
        policy = str(getattr(self.policy, "value", self.policy))
        return _core.step("AutoAugment", policy, filter_of(self.interpolation), colour(self.fill))


@dataclass
class TimmRandAugment(Step):
    """timm's `rand_augment_transform`. `transforms` are timm's names of the operations to choose from.

    `config` may set `m`, `n`, `p`, `mstd`, `mmax` and `inc`.
    """

    config: str = "rand-m9-mstd0.5-inc1"
    interpolation: Any = "random"
    fill: Numbers = (124, 116, 104)
    transforms: Sequence[str] | None = None

    def _native(self) -> _core.Step:
        return _core.step(
            "TimmRandAugment",
            str(self.config),
            filter_of(self.interpolation),
            colour(self.fill),
            list(map(str, self.transforms or [])),
        )
