"""The native steps that those of Albumentations become. They are not for users to make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from ._step import Conversion, Step, native


@dataclass
class Translated(Step):
    """A kind of src/transform/steps/albumentations/. Each setting is a number or a list of them."""

    kind: str
    settings: Mapping[str, Any]
    transforms: Sequence[Sequence[Step]] = ()

    def _check(self) -> None:
        self.settings = {
            name: np.array(value, float).ravel().tolist() for name, value in self.settings.items()
        }
        self._native()

    def _native(self) -> _core.Step:
        return _core.step("Albumentations", self.kind, self.settings, list(map(native, self.transforms)))


class TranslatedConversion(Translated, Conversion):
    pass
