"""Describes the batches of a Loader. tests/releases/record.py stores what test_release.py compares."""

import hashlib
import itertools

import numpy as np
import torch
import torchvision.transforms as v1
from PIL import Image
from torchvision.transforms import v2

import lumi_pack as lp

OBJECT_KEYS = ["boxes", "labels", "polygons", "keypoints", "masks", "iscrowd"]
MOST_LISTED_IDS = 16


def evaluate(code):
    """Cases are stored as the expressions that a user of the release would write."""
    names = {"lp": lp, "T": lp.transforms, "v1": v1, "v2": v2, "torch": torch}
    if "A.Compose" in code:
        import albumentations  # It takes seconds, so only where it is needed.

        names["A"] = albumentations
    return eval(code, names)


def digest(value):
    """The kinds, dtypes and shapes in `value`, and a hash of each array."""
    if isinstance(value, dict):
        keys = OBJECT_KEYS if "boxes" in value else sorted(value)
        return " ".join(f"{key}={digest(value[key])}" for key in keys if key in value)
    if isinstance(value, str | bytes | float | bool | None):
        text = ascii(value)
        return text if len(text) < 40 else f"text:{hashlib.sha256(text.encode()).hexdigest()[:10]}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(digest(item) for item in value)}]"
    if isinstance(value, torch.Tensor):
        kind, content = (
            value.dtype,
            value.flatten().clone().view(torch.uint8).numpy() if value.numel() else b"",
        )
    else:
        kind = value.mode if isinstance(value, Image.Image) else np.asarray(value).dtype
        value = content = np.asarray(value)
    hashed = ":" + hashlib.sha256(np.asarray(content).tobytes()).hexdigest()[:10]
    return f"{kind}{list(value.shape)}{hashed}"


def described(loader, batch):
    ids = batch.ids.tolist() if len(batch.ids) <= MOST_LISTED_IDS else digest(batch.ids)
    return (
        f"epoch {loader.epoch} ids {ids} padding {batch.padding} "
        f"images {digest(batch.images)} labels {digest(batch.labels)}"
    )


def contents(thing, most=None):
    """One line for each item of a dataset or list, or for each batch of a Loader's next two passes.

    A pass is left after `most` batches.
    """
    if isinstance(thing, lp.Loader):
        return [described(thing, batch) for _ in range(2) for batch in itertools.islice(thing, most)]
    torch.manual_seed(0)
    return [digest(thing[index]) for index in range(len(thing))]


def fingerprint(thing):
    return hashlib.sha256("\n".join(contents(thing)).encode()).hexdigest()[:16]
