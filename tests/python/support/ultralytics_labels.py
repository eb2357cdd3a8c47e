"""Writes what Ultralytics reads from YOLO folders as JSON: ultralytics_labels.py OUT YAML...

It changes the folders, so give it copies. Each YAML file is read from the folder above its own.
"""

import json
import os
import sys
from pathlib import Path

from ultralytics.data import YOLODataset, utils


def read_split(data, split):
    dataset = YOLODataset(
        data[split], data=data, task="pose" if "kpt_shape" in data else "detect", augment=False
    )
    return [
        {
            "file": str(Path(label["im_file"]).resolve()),
            "shape": label["shape"],
            "classes": label["cls"].ravel().tolist(),
            "boxes": label["bboxes"].tolist(),
            "polygons": [segment.tolist() for segment in label["segments"]],
            "keypoints": None if label["keypoints"] is None else label["keypoints"].tolist(),
        }
        for label in dataset.labels
    ]


def read(yaml):
    os.chdir(yaml.parent.parent)
    data = utils.check_det_dataset(str(yaml), autodownload=False)
    splits = {split: read_split(data, split) for split in ("train", "val", "test") if data.get(split)}
    return {"classes": list(data["names"].values()), "splits": splits}


if __name__ == "__main__":
    utils.check_font = lambda _: None  # It would download one.
    Path(sys.argv[1]).write_text(json.dumps([read(Path(yaml)) for yaml in sys.argv[2:]]))
