"""Where the pictures of a batch lie: in their padding, and against those of the source."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _arrays
from ._core import UsageError


class Place(NamedTuple):
    """Of the pictures of one field in one view."""

    sizes: Any  # Rows that begin with a height and a width. None if they are no pictures.
    geometry: NDArray[np.float64]


class Placement(NamedTuple):
    names: Iterable[str]
    original_sizes: NDArray[np.int32]
    places: list[Place]  # Those of the first picture field, view by view.
    has_views: bool
    use_torch: bool
    moved_by: str | None  # A Python step that may have moved the pictures.

    def unknown_after(self, step: str) -> "Placement":
        return self._replace(places=[place._replace(sizes=None) for place in self.places], moved_by=step)


class Placed:
    """What a batch says of its first picture field. Its tensors stay in host memory.

    With Views, `sizes` and `geometry` are lists with an item for each view.
    """

    _placement: Placement

    @functools.cached_property
    def names(self) -> list[str]:
        """The samples' paths in the source."""
        return list(self._placement.names)

    @property
    def sizes(self) -> Any:
        """(N, 2): each picture's height and width before `pad_to`."""
        sizes = [place.sizes for place in self._places() if place.sizes is not None]
        if len(sizes) < len(self._places()):
            raise UsageError(
                "the batch has no sizes, since its transform gives something else than a picture, or its "
                "batch_transform resizes them"
            )
        return self._for_views([each[:, :2].astype(np.int64) for each in sizes])

    @property
    def original_sizes(self) -> Any:
        """(N, 2): each picture's height and width in the source, before `--resize`."""
        return _arrays.to_output(self._original_sizes(), self._placement.use_torch)

    @property
    def geometry(self) -> Any:
        """(N, 3, 3): the matrices that take (x, y, 1) from the source's pixels to the batch's.

        It raises after `Mosaic`, and after a Python step that may move the picture. It does not know what a
        `sample_transform` does, nor a `batch_transform` that keeps the size.
        """
        return self._for_views([geometry.copy() for geometry in self._geometries()])

    def to_original(self, boxes: Sequence[Any], view: int = 0) -> list[Any]:
        """Takes each picture's (K, 4) corners back to the source's pixels, and cuts them to that picture."""
        geometry = self._geometries()[view]
        if len(boxes) != len(geometry):
            raise UsageError(
                f"to_original needs boxes for each of {len(geometry)} pictures, not {len(boxes)}"
            )
        return list(map(_mapped, boxes, np.linalg.inv(geometry), self._original_sizes()))

    def _places(self) -> list[Place]:
        if not self._placement.places:
            raise UsageError("the batch has no picture, and so no sizes or geometry")
        return self._placement.places

    def _original_sizes(self) -> NDArray[np.int64]:
        self._places()
        sizes = self._placement.original_sizes[:, :2].astype(np.int64)
        if not sizes.all():
            raise UsageError(
                "the original sizes are not known, since lumi-pack 0.2.0 did not keep them with --resize; "
                "pack the source again"
            )
        return sizes

    def _geometries(self) -> list[NDArray[np.float64]]:
        self._original_sizes()
        if step := self._placement.moved_by:
            raise UsageError(
                f"the geometry is not known, since {step} runs in Python or after a step that does, and may "
                "move the picture; use native steps, and do the rest in a sample_transform"
            )
        geometries = [place.geometry for place in self._places()]
        if np.isnan(geometries).any():
            raise UsageError("a Mosaic is made of several pictures, and so has no one geometry")
        return geometries

    def _for_views(self, arrays: list[Any]) -> Any:
        return _arrays.to_output(
            arrays if self._placement.has_views else arrays[0], self._placement.use_torch
        )


def _mapped(boxes: Any, matrix: NDArray[np.float64], size: NDArray[np.int64]) -> Any:
    """The boxes around the mapped corners: a tensor on the same device for a tensor, and else an array."""
    is_tensor = _arrays.is_tensor(boxes)
    rows = np.asarray(boxes.detach().cpu().double() if is_tensor else boxes, np.float64)
    if rows.size and rows.shape[1:] != (4,):
        raise UsageError(f"to_original takes (K, 4) boxes for each picture, not {rows.shape}")
    corners = rows.reshape(-1, 4)[:, [[0, 1], [2, 1], [2, 3], [0, 3]]] @ matrix[:, :2].T + matrix[:, 2]
    points = (corners[..., :2] / corners[..., 2:]).clip(0, size[::-1])
    result = np.hstack([points.min(axis=1), points.max(axis=1)]).astype(np.float32)
    return _arrays.to_tensor(result).to(boxes.device) if is_tensor else result
