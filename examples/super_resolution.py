"""Trains a small network to enlarge pictures, from pairs of a small picture and a large one.

python super_resolution.py            on drawn pairs
python super_resolution.py PACKED     on your pack with the fields lr and hr; see docs/science.md
"""

import sys
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import nn

import lumi_pack as lp
from lumi_pack import transforms as T

CROP = 16  # In the pixels of lr, since that is the first image field.


def drawn_pairs(count: int) -> Iterator[dict[str, Any]]:
    chance = np.random.default_rng(0)
    for _ in range(count):
        squares = Image.fromarray(chance.integers(0, 256, (12, 12, 3), np.uint8))
        large = squares.resize((96, 96), Image.Resampling.NEAREST)
        yield {"hr": large, "lr": large.resize((48, 48), Image.Resampling.BICUBIC)}


def train(root: str, epochs: int = 8) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    steps = [
        T.RandomCrop(CROP),
        T.RandomHorizontalFlip(),
        T.RandomVerticalFlip(),
        T.Transpose(),
        T.ToTensor(),
    ]
    data = lp.Dataset(root, image_field=["lr", "hr"], transform=steps)
    scale = data[0][0]["hr"].shape[-1] // CROP
    model = nn.Sequential(
        nn.Conv2d(3, 32, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(32, 3 * scale**2, 3, padding=1),
        nn.PixelShuffle(scale),
    ).to(device)
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    loader = lp.Loader(data, 4, shuffle=True, device=device)
    for epoch in range(epochs):
        errors = []
        for images, _ in loader:
            # The network learns only what a bilinear enlargement gets wrong.
            plain = nn.functional.interpolate(images["lr"], scale_factor=scale, mode="bilinear")
            error = nn.functional.mse_loss(plain + model(images["lr"] - 0.5), images["hr"])
            optimizer.zero_grad()
            error.backward()
            optimizer.step()
            errors.append(error.detach())
        print(f"epoch {epoch}: PSNR {-10 * torch.stack(errors).mean().log10():.1f} dB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        if len(sys.argv) == 1:
            lp.write(f"{folder}/packed", {"train": drawn_pairs(64)})
        train(sys.argv[1] if len(sys.argv) > 1 else f"{folder}/packed")
