"""Lets a Loader that version 0.1 pickled load. Such a pickle names private modules that no longer exist."""

import sys
from types import ModuleType
from typing import Any

from ._loading.ranks import Rank
from ._translate.division import Branch, Division
from ._translate.from_torchvision import Form


class _Fields:
    """Stands in for a class whose attributes are all that is needed."""


def register(loader: type, sampler: type) -> None:
    modules: dict[str, dict[str, Any]] = {
        "_loader": {"Loader": loader, "Sampler": sampler},
        "_engine": {"Engine": lambda settings, state: (settings, state), "Settings": _Fields},
        "_delivery": {"Delivery": _Fields},
        "_plan": {"Plan": Division, "Branch": Branch},
        "_twins": {"Form": Form},
        "_ranks": {"Rank": Rank, "Selection": _Fields},
    }
    for name, members in modules.items():
        module = sys.modules[f"lumi_pack.{name}"] = ModuleType(f"lumi_pack.{name}")
        vars(module).update(members)


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """A Loader's pickled attributes as today's Loader stores them."""
    stored = dict(stored)
    if "_engine" not in stored:
        return stored
    settings, state = stored.pop("_engine")
    delivery = settings.delivery
    arguments = {key: value for key, value in settings.options.items() if key != "subset"}
    arguments.update(
        shuffle={"automatic": None, "on": True, "off": False, "stored": "stored"}[arguments["shuffle"].name],
        transform=delivery._plan if delivery.dataset.transform is None else None,
        output="torch" if delivery._use_torch else "numpy",
        device=delivery.device,
        pin_memory=settings.pin_memory,
        channels_last=delivery._channels_last,
        ragged=delivery._ragged,
        rank=settings.rank and settings.rank.rank,
        world_size=settings.rank and settings.rank.world_size,
    )
    return {**stored, "_arguments": arguments, "_state": state}
