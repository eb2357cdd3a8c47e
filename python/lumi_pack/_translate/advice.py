"""Says why a step runs in Python, and what to use in its place."""

from .. import transforms
from ..transforms._containers import is_views
from ..transforms._step import describe, torchvision_name
from .choices import alternatives
from .parts import Part
from .plan import Planned, plan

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


def _cause(planned: Planned) -> Planned:
    """It may lie inside a RandomApply or a RandomChoice."""
    lists, _ = alternatives(planned.step) or ([], [])
    inner = (each for steps in lists for each in plan(steps, planned.before))
    return next((_cause(each) for each in inner if each.native is None), planned)


def why_python(planned: Planned) -> str:
    if planned.before.container == "other":
        left = "several pictures" if not planned.before.alone else "no 8-bit photo with plain labels"
        return f"{describe(planned.step)} is not native here (a Python step has left {left})"
    planned = _cause(planned)
    step, name = planned.step, describe(planned.step)
    if isinstance(step, Part):
        return f"{name} is not native ({planned.reason})"
    if is_views(step):
        return "Views is not native after a random step or a Python step (the steps in it may be)"
    names = [name, *(kind.__name__ for kind in type(step).__mro__)]
    counterpart = next(
        filter(None, (_COUNTERPARTS.get(each.lower().replace("_", "")) for each in names)), None
    )
    if counterpart and planned.before.floating:
        return f"{name} is not native on floats (lumi_pack.{counterpart} is, before ToTensor or ToDtype)"
    if counterpart and torchvision_name(step):
        return f"{name} is not native with these arguments at this place (see lumi_pack.{counterpart})"
    if counterpart:
        return f"{name} is not native (lumi_pack.{counterpart} is)"
    if torchvision_name(getattr(step, "transforms", None)) == "Compose":
        return f"{name} is not native (its .transforms may be; pass that in its place)"
    return f"{name} is not native"
