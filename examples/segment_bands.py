"""Trains a small network to segment pictures of many bands.

python segment_bands.py            on drawn 13-band pictures of 16 bits
python segment_bands.py PACKED     on your pack of pictures and masks; docs/science.md says how to make one
"""

import sys
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import nn

import lumi_pack as lp
from lumi_pack import transforms as T


def drawn_fields(count: int) -> Iterator[dict[str, Any]]:
    """Each of four crops has its own spectrum, under much noise."""
    chance = np.random.default_rng(0)
    spectra = chance.uniform(500, 3000, (4, 13))
    for _ in range(count):
        mask = chance.integers(0, 4, (4, 4)).repeat(16, 0).repeat(16, 1)
        yield {"image": chance.normal(spectra[mask], 400).clip(0).astype(np.uint16), "mask": mask}


def train(root: str, epochs: int = 4) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    data = lp.Dataset(root)
    stats = lp.statistics(data, samples=1000)
    steps = [
        T.RandomCrop(48, pad_if_needed=True),
        T.RandomHorizontalFlip(),
        T.RandomRotate90(),
        T.FillNoData(0),
        T.Normalize(stats.mean, stats.std),
    ]
    loader = lp.Loader(data, 8, transform=steps, shuffle=True, device=device)
    layers = [nn.Conv2d(data.bands, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, len(data.classes), 1)]
    model = nn.Sequential(*layers).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-2)
    for epoch in range(epochs):
        right = labelled = 0
        for images, masks in loader:
            scores = model(images)
            optimizer.zero_grad()
            nn.functional.cross_entropy(scores, masks, ignore_index=255).backward()  # 255 is padding.
            optimizer.step()
            right += (scores.argmax(1) == masks).sum()
            labelled += (masks != 255).sum()
        print(f"epoch {epoch}: {right / labelled:.1%} of the pixels right")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        if len(sys.argv) == 1:
            lp.write(f"{folder}/packed", {"train": drawn_fields(48)}, kinds={"mask": "mask"})
        train(sys.argv[1] if len(sys.argv) > 1 else f"{folder}/packed")
