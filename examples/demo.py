"""Packs a drawn dataset, or your class folders, and streams it into a small network.

Run it as `tools/dev demo [SOURCE]`.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import nn

import lumi_pack as lp
from lumi_pack import transforms as T

SIZE = 32
STEPS = 150  # Roughly: whole epochs are run, from 2 to 20 of them.


def draw_dataset(root: Path, per_class: int = 250) -> None:
    """Light shapes on dark noise, in class folders."""
    random = np.random.default_rng(0)
    for name, corners in {"triangle": 3, "square": 4, "disc": 40, "ring": 40}.items():
        (root / name).mkdir(parents=True)
        for number in range(per_class):
            picture = Image.fromarray(random.integers(0, 90, (96, 128, 3), np.uint8))
            circle = (*random.integers((52, 40), (76, 56)).tolist(), int(random.integers(26, 38)))
            colour = tuple(random.integers(140, 256, 3).tolist())
            style = {"outline": colour, "width": 6} if name == "ring" else {"fill": colour}
            ImageDraw.Draw(picture).regular_polygon(circle, corners, random.uniform(0, 360), **style)
            picture.save(root / name / f"{number}.jpg")


def make_network(classes: int) -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs in [(3, 16), (16, 32), (32, 64)]:
        layers += [nn.Conv2d(inputs, outputs, 3, stride=2, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, classes))


def train(pack: Path) -> None:
    data = lp.Dataset(pack, mode="RGB")
    if data.detection:
        sys.exit(
            "The demo trains a classifier, so it needs class folders, and this dataset is for detection."
        )
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cpu":
        torch.set_num_threads(1)  # The network is tiny, and the loader can use the other cores.
    transform = [T.RandomResizedCrop(SIZE, scale=(0.6, 1)), T.RandomHorizontalFlip(), T.Normalize(0.5, 0.25)]
    loader = lp.Loader(data, batch_size=64, transform=transform, device=device)

    started = time.perf_counter()
    count = sum(len(batch.ids) for batch in loader)
    print(f"loading alone: {count / (time.perf_counter() - started):,.0f} images/s")

    torch.manual_seed(0)
    network = make_network(len(data.classes)).to(device)
    optimizer = torch.optim.Adam(network.parameters(), 3e-3)
    for epoch in range(min(20, max(2, STEPS // len(loader)))):
        loader.set_epoch(epoch)
        started, losses = time.perf_counter(), []
        for images, labels in loader:
            loss = nn.functional.cross_entropy(network(images), labels, ignore_index=-1)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        rate = len(data) / (time.perf_counter() - started)
        print(f"epoch {epoch}: loss {np.mean(losses):.3f}, {rate:,.0f} images/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", type=Path, help="class folders; by default shapes are drawn")
    source = parser.parse_args().source
    with tempfile.TemporaryDirectory(prefix="lumi-pack-demo-") as folder:
        if source is None:
            draw_dataset(source := Path(folder, "shapes"))
        try:
            lp.pack(source, Path(folder, "pack"))
            train(Path(folder, "pack"))
        except lp.Error as error:
            sys.exit(f"lumi-pack: {error}")


if __name__ == "__main__":
    main()
