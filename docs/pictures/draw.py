"""Makes the manual's contact sheets from drawn shapes: tools/dev run python docs/pictures/draw.py"""

import random
import subprocess
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw

import lumi_pack as lp

SHAPES = ["circle", "square"]
SIDE = 320


def draw(picture, shape, box, fill):
    pen = ImageDraw.Draw(picture)
    (pen.ellipse if shape == "circle" else pen.rectangle)(box, fill)


def samples(kind):
    chance = random.Random(0)
    for number in range(3):
        picture, mask = Image.new("RGB", (SIDE, SIDE), (225, 225, 215)), Image.new("L", (SIDE, SIDE))
        shapes, boxes = [SHAPES[number % 2]] if kind == "classes" else chance.sample(SHAPES, 2), []
        for place, shape in enumerate(shapes):
            x, y, side = 15 + 150 * place, chance.randint(40, 170), chance.randint(80, 130)
            boxes.append([x, y, x + side, y + side])
            draw(picture, shape, boxes[-1], tuple(chance.randint(70, 170) for _ in range(3)))
            draw(mask, shape, boxes[-1], 1 + SHAPES.index(shape))
        yield (
            picture,
            {"classes": shapes[0], "boxes": {"boxes": boxes, "labels": shapes}, "masks": mask}[kind],
        )


for kind in ("classes", "boxes", "masks"):
    with tempfile.TemporaryDirectory() as pack:
        classes = ["background", *SHAPES] if kind == "masks" else SHAPES
        lp.write(pack, {"train": samples(kind)}, classes=classes, progress=False)
        subprocess.run(
            ["lumi-pack", "preview", pack, "-o", Path(__file__).with_name(f"{kind}.png")], check=True
        )
