"""Finds the native counterparts of Albumentations' steps."""

from typing import Any

from ..transforms._step import Step
from .form import Form


def translate(step: Any, form: Form, compose: Any) -> tuple[list[Step], Form] | str:
    """The native steps for an item of `compose` and the form of their result, or why there are none."""
    return "it has no native counterpart"
