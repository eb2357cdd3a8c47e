"""Small seeded datasets, and what several tests do with batches."""

import subprocess
import sys
import textwrap

import numpy as np
from PIL import Image, ImageDraw


def draw_picture(random, width, height):
    """Smooth colours with some noise, so that a wrong crop, flip or filter shows."""
    coarse = Image.fromarray(random.integers(0, 256, (5, 6, 3), np.uint8)).resize((width, height))
    noise = random.integers(-12, 13, (height, width, 3))
    return Image.fromarray(np.clip(np.asarray(coarse) + noise, 0, 255).astype(np.uint8))


def draw_class_folders(root, count, seed=0, classes=("ant", "Bee", "cow")):
    """JPEG and PNG files of 40 to 99 pixels a side, some of them grey."""
    random = np.random.default_rng(seed)
    for number in range(count):
        picture = draw_picture(random, *random.integers(40, 100, 2).tolist())
        path = root / classes[number % len(classes)] / f"{number}.{'png' if number % 4 == 3 else 'jpg'}"
        path.parent.mkdir(parents=True, exist_ok=True)
        (picture.convert("L") if number % 7 == 6 else picture).save(path)


def draw_yolo(root, kind, count=8):
    """Black pictures with one white rectangle each, except the last, which is a background.

    `kind` is "boxes", "polygons" or "keypoints". The two keypoints lie inside the left and right edges.
    """
    random = np.random.default_rng(0)
    for part in ("images", "labels"):
        (root / part / "train").mkdir(parents=True)
    for number in range(count):
        width, height = random.integers(80, 120, 2).tolist()
        left, top, right, bottom = (random.integers(0, 12, 4) + np.array([8, 20, 44, 50])).tolist()
        picture = Image.new("RGB", (width, height))
        if number < count - 1:
            ImageDraw.Draw(picture).rectangle((left, top, right - 1, bottom - 1), fill="white")
            x1, y1, x2, y2 = left / width, top / height, right / width, bottom / height
            row = [(x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1]
            if kind == "polygons":
                row = [x1, y1, x2, y1, x2, y2, x1, y2]
            if kind == "keypoints":
                row += [x1 + 0.05, row[1], 2, x2 - 0.05, row[1], 1]
            (root / f"labels/train/{number}.txt").write_text(" ".join(map(str, [number % 2, *row])))
        picture.save(root / f"images/train/{number}.png")
    pose = "kpt_shape: [2, 3]\nflip_idx: [1, 0]\n" if kind == "keypoints" else ""
    (root / "data.yaml").write_text(f"train: images/train\nnames: [even, odd]\n{pose}")


def contents(batches):
    """Everything that batches of one view hold, in a form that compares with ==."""
    return [
        (np.asarray(batch.images).tobytes(), batch.labels.tolist(), batch.ids.tolist(), batch.padding)
        for batch in batches
    ]


def ids_of(batches):
    return [id for batch in batches for id in batch.ids.tolist()]


def python_command(script, *arguments):
    return [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]


def run_python(script, *arguments, env=None):
    """Runs `script` in a new interpreter, which must exit cleanly."""
    result = subprocess.run(
        python_command(script, *arguments), capture_output=True, text=True, timeout=120, env=env
    )
    assert result.returncode == 0, result.stderr
    return result
