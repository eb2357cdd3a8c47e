"""Says which step keeps a transform from running natively, and what to use in its place."""

from typing import Any

from .. import transforms
from ..transforms._step import torchvision_name
from .choices import alternatives
from .division import Branch, split
from .v2_labels import describe

# By the names in the recipes' own code and in Albumentations, in lower case and with no underscore.
_COUNTERPARTS = {name.lower(): f"transforms.{name}" for name in transforms.__all__} | {
    "affine": "transforms.RandomAffine",
    "coarsedropout": "transforms.RandomErasing",
    "compose": "",
    "cutout": "transforms.RandomErasing",
    "dataaugmentationdino": "recipes.dino",
    "gaussianblur": "transforms.GaussianBlur or PillowBlur",
    "horizontalflip": "transforms.RandomHorizontalFlip",
    "rotate": "transforms.RandomRotation",
    "solarization": "transforms.RandomSolarize",
    "solarize": "transforms.RandomSolarize",
    "togray": "transforms.RandomGrayscale",
    "twocropstransform": "transforms.Views",
    "verticalflip": "transforms.RandomVerticalFlip",
    "views": "",
}


def _first_python_step(branch: Branch) -> Any:
    """It may lie inside a RandomApply or a RandomChoice."""
    step = branch.rest[0]
    lists, _ = alternatives(step) or ([], [])
    inner = (split(steps, branch.form) for steps in lists)
    return next((_first_python_step(each) for each in inner if each.rest), step)


def why_python(branch: Branch) -> str:
    """For a branch that has steps which are not native."""
    step = _first_python_step(branch)
    name = describe(step)
    names = [name, *(kind.__name__ for kind in type(step).__mro__)]
    counterpart = next(
        filter(None, (_COUNTERPARTS.get(each.lower().replace("_", "")) for each in names)), None
    )
    if counterpart and branch.form.floating:
        return f"{name} is not native on floats (lumi_pack.{counterpart} is, before ToTensor or ToDtype)"
    if counterpart and torchvision_name(step):
        return f"{name} is not native with these arguments at this place (see lumi_pack.{counterpart})"
    if counterpart:
        return f"{name} is not native (lumi_pack.{counterpart} is)"
    if torchvision_name(getattr(step, "transforms", None)) == "Compose":
        return f"{name} is not native (its .transforms may be; pass that in its place)"
    return f"{name} is not native"
