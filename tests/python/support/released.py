"""Describes the batches of a Loader. tests/releases/record.py stores what test_release.py compares."""

import hashlib

import numpy as np
import torch
import torchvision.transforms as v1
from PIL import Image
from torchvision.transforms import v2

import lumi_pack as lp

OBJECT_KEYS = ["boxes", "labels", "polygons", "keypoints"]


def evaluate(code):
    """Cases are stored as the expressions that a user of the release would write."""
    names = {"lp": lp, "T": lp.transforms, "v1": v1, "v2": v2, "torch": torch}
    return eval(code, names)


def digest(value):
    """The kinds, dtypes and shapes in `value`, and a hash of each array."""
    if isinstance(value, dict):
        return " ".join(f"{key}={digest(value[key])}" for key in OBJECT_KEYS if key in value)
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


def contents(thing):
    """One line for each sample of a dataset, or for each batch of a Loader's next two passes."""
    if isinstance(thing, lp.Loader):
        return [
            f"epoch {thing.epoch} ids {batch.ids.tolist()} padding {batch.padding} "
            f"images {digest(batch.images)} labels {digest(batch.labels)}"
            for _ in range(2)
            for batch in thing
        ]
    torch.manual_seed(0)
    return [digest(thing[index]) for index in range(len(thing))]


def fingerprint(thing):
    return hashlib.sha256("\n".join(contents(thing)).encode()).hexdigest()[:16]
