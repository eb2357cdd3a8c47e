"""A user's Ultralytics script, which test_ultralytics.py runs in processes of its own."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw
from yolo_draws import draw_objects

import lumi_pack as lp
from lumi_pack.ultralytics import YOLO

QUIET = {"imgsz": 64, "batch": 16, "workers": 0, "plots": False, "device": "cpu", "verbose": False}
TRAINING = {
    **QUIET,
    "optimizer": "AdamW",
    "lr0": 0.01,
    "warmup_epochs": 0,
    "nbs": 16,
    "amp": False,
    "val": False,
}
HEADS = {
    "detect": "[[3, 4], 1, Detect, [nc]]",
    "segment": "[[3, 4], 1, Segment, [nc, 8, 16]]",
    "pose": "[[3, 4], 1, Pose, [nc, [2, 3]]]",
    "obb": "[[3, 4], 1, OBB, [nc, 1]]",
    "semantic": "[[3, 4], 1, SemanticSegment, [nc]]",
    "classify": "[-1, 1, Classify, [nc]]",
}


def draw(folder, task):
    """Red and blue rectangles, one a picture, and some pictures without any."""
    generator = np.random.default_rng(0)
    for split, count in [("train", 48), ("val", 12), ("test", 8)]:
        for i in range(count):
            width, height = generator.integers(70, 100, 2)
            picture = Image.fromarray(generator.integers(0, 60, (height, width, 3), np.uint8))
            x1, y1, x2, y2 = *generator.uniform(0.05, 0.3, 2), *generator.uniform(0.6, 0.95, 2)
            box = [(x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1]
            corners = [x1, y1, x2, y1, x2, y2, x1, y2]
            row = {"segment": corners, "obb": corners, "pose": [*box, x1, y1, 2, x2, y1, 2]}.get(task, box)
            colour = ["red", "blue"][i % 2]
            path = folder / split / (colour if task == "classify" else "images") / f"{i}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            if task == "classify" or i != 5:
                ImageDraw.Draw(picture).rectangle([x1 * width, y1 * height, x2 * width, y2 * height], colour)
            picture.save(path)
            if task == "semantic":
                mask = Image.new("L", picture.size)
                if i != 5:
                    ImageDraw.Draw(mask).rectangle(
                        [x1 * width, y1 * height, x2 * width, y2 * height], 1 + i % 2
                    )
                (folder / split / "masks").mkdir(exist_ok=True)
                mask.save(folder / split / f"masks/{i}.png")
            elif task != "classify" and i != 5:
                (folder / split / "labels").mkdir(exist_ok=True)
                (folder / split / f"labels/{i}.txt").write_text(" ".join(map(str, [i % 2, *row])))
    if task == "classify":
        return str(folder)
    settings = "train: train/images\nval: val/images\ntest: test/images\n"
    settings += (
        "masks_dir: masks\nnames: [none, red, blue]\n" if task == "semantic" else "names: [red, blue]\n"
    )
    (folder / "data.yaml").write_text(settings + "kpt_shape: [2, 3]\nflip_idx: [1, 0]\n" * (task == "pose"))
    return str(folder / "data.yaml")


def small_model(task):
    layers = ", ".join(
        f"[-1, 1, Conv, [{width}, 3, {step}]]" for width, step in [(8, 2), (16, 2), (16, 1), (16, 2), (32, 2)]
    )
    keypoints = "kpt_shape: [2, 3]\n" * (task == "pose")
    Path("small.yaml").write_text(f"nc: 2\n{keypoints}backbone: [{layers}]\nhead: [{HEADS[task]}]\n")
    return YOLO("small.yaml", task=task)


def scores(model, **options):
    return {key: float(value) for key, value in model.val(**QUIET, **options).results_dict.items()}


def compare(task, dest):
    """Trains from a pack with the source gone, then validates those weights on the pack and on the folder."""
    data = draw(Path("source").resolve(), task)
    lp.pack("source", dest, format=None if "." in dest else "squashfs", progress=False)
    os.rename("source", "gone")
    opened = []
    sys.addaudithook(lambda event, args: event == "open" and opened.append(str(args[0])))
    model = small_model(task)
    model.train(data=dest, epochs=14, cache=task == "detect", mosaic=0.5, close_mosaic=0, **TRAINING)
    result = {"pack": [scores(model), scores(model, split="test")]}
    result["opened"] = [path for path in opened if path.endswith((".jpg", ".npy")) or "/labels/" in path]
    os.rename("gone", "source")
    model = YOLO(model.trainer.best)
    result["folder"] = [scores(model, data=data), scores(model, data=data, split="test")]
    return result


def interrupt():
    """Trains one epoch from each format, and leaves a run of three epochs after its first."""
    draw(Path("source"), "detect")
    for format in ["zip", "hdf5", "squashfs"]:
        lp.pack("source", format, format=format, progress=False)
    shutil.rmtree("source")
    for format in ["hdf5", "squashfs"]:
        small_model("detect").train(
            data=format, epochs=1, project=os.getcwd(), name=f"from-{format}", **TRAINING
        )
    model = small_model("detect")
    model.add_callback("on_model_save", lambda _: os._exit(0))
    Path("result.json").write_text("{}")
    model.train(data="zip", epochs=3, project=os.getcwd(), name="run", **TRAINING)


def train(data):
    model = small_model("detect")
    model.train(data=data, epochs=1, **TRAINING)
    return {
        "loader": type(model.trainer.train_loader).__name__,
        "scores": scores(model),
        "names": model.names,
    }


def resume(checkpoint):
    model = YOLO(checkpoint)
    epochs = []
    model.add_callback("on_train_epoch_end", lambda trainer: epochs.append(trainer.train_loader._epoch - 1))
    model.train(resume=True)
    trainer = model.trainer
    loader = type(trainer.train_loader).__name__
    return {
        "first_epoch": trainer.start_epoch,
        "last_epoch": trainer.epoch,
        "loader": loader,
        "shuffled_as": epochs,
    }


def learn():
    """mAP50-95 for three seeds of each loader, with the default augmentation."""
    folder = draw_objects(Path("source").resolve(), "detect", [("train", 160), ("val", 100)], side=80)
    lp.pack(folder, "pack", progress=False)
    found = {"pack": [], "folder": []}
    for seed in range(3):
        for kind, data in [("pack", "pack"), ("folder", str(folder))]:
            model = small_model("detect")
            metrics = model.train(data=data, epochs=40, close_mosaic=5, seed=seed, **TRAINING)
            assert (type(model.trainer.train_loader).__name__ == "TrainLoader") == (kind == "pack")
            found[kind].append(metrics.box.map)
    return found


def launch(dest):
    """Runs the file that a multi-GPU run gives to each of its new processes."""
    from ultralytics.utils.dist import generate_ddp_file

    settings = {
        **TRAINING,
        "model": "small.yaml",
        "data": dest,
        "epochs": 1,
        "project": os.getcwd(),
        "name": "child",
    }
    trainer = small_model("detect").task_map["detect"]["trainer"](overrides={**settings, "exist_ok": True})
    subprocess.run([sys.executable, generate_ddp_file(trainer)], check=True)
    return {}


if __name__ == "__main__":
    torch.set_num_threads(1)
    Path("result.json").write_text(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
