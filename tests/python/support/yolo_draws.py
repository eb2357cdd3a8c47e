"""The random numbers that a Loader draws for YOLO's steps, so that a reference can be given the same."""

import numpy as np
from drawn import draw_picture
from PIL import ImageDraw

BITS = 2**64 - 1


class SplitMix:
    def __init__(self, *keys):
        self.state = 0
        for key in keys:
            self.state = self.next() ^ key
        self.state = self.next()

    def next(self):
        z = self.state = (self.state + 0x9E3779B97F4A7C15) & BITS
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & BITS
        z = (z ^ z >> 27) * 0x94D049BB133111EB & BITS
        return z ^ z >> 31

    def fractions(self, count):
        return [(self.next() >> 11) / 2**53 for _ in range(count)]


def partners(order, place, seed, epoch):
    """The ids of seven partners for a place in a rank's order, with the default window."""
    random, end = SplitMix(seed, epoch, order[place], 0, 2**33), max(place + 1, min(16, len(order)))
    return [order[end - 1 - (random.next() * min(128, end) >> 64)] for _ in range(7)]


def draw_objects(root, task, counts=(("train", 24), ("val", 10)), side=200):
    """JPEG files of many sizes with up to 4 shapes, whose colour is their class. Gives the YAML file."""
    random = np.random.default_rng(0)
    for split, count in counts:
        for part in ("images", "labels"):
            (root / part / split).mkdir(parents=True)
        for number in range(count):
            size = random.integers(side * 0.6, side * 1.4, 2)
            picture = draw_picture(random, *size.tolist()).point(lambda level: 30 + level // 2)
            rows = []
            for _ in range((number + 1) % 5):
                label, middle = random.integers(3), random.uniform(0.3, 0.7, 2) * size
                radius, turn = random.uniform(0.12, 0.28) * size.min(), random.uniform(0, np.pi)
                if task == "obb":
                    angles, radii = turn + np.array([-0.5, 0.5, np.pi - 0.5, np.pi + 0.5]), radius
                else:
                    angles, radii = (
                        turn + np.arange(9) * 2 * np.pi / 9,
                        radius * random.uniform(0.6, 1, (9, 1)),
                    )
                points = middle + radii * np.stack([np.cos(angles), np.sin(angles)], axis=1)
                ImageDraw.Draw(picture).polygon(
                    (points - 0.5).ravel().tolist(), ["red", "lime", "blue"][label]
                )
                points /= size
                row = [*(points.min(0) + points.max(0)) / 2, *np.ptp(points, axis=0)]
                row += [*points[0], 2, *points[4], 1] if task == "pose" else []
                rows.append(
                    " ".join(map(str, [label, *(points.ravel() if task in ("segment", "obb") else row)]))
                )
            (root / f"labels/{split}/{number}.txt").write_text("\n".join(rows))
            (picture.convert("L") if number == 7 else picture).save(
                root / f"images/{split}/{number}.jpg", quality=92
            )
    pose = "kpt_shape: [2, 3]\nflip_idx: [1, 0]\n" * (task == "pose")
    splits = "".join(f"{split}: images/{split}\n" for split, _ in counts)
    (root / "data.yaml").write_text(f"{splits}names: [red, green, blue]\n{pose}")
    return root / "data.yaml"
