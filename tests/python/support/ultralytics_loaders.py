"""Measures the trainer's loaders against Ultralytics' own, for test_ultralytics_loader.py.

It runs in a process of its own, since importing Ultralytics changes Pillow, OpenCV and torch.
"""

import contextlib
import functools
import io
import json
import os
import pickle
import random
import sys
from pathlib import Path
from unittest import mock

import albumentations
import cv2
import numpy as np
import torch
import ultralytics
from drawn import draw_class_folders
from PIL import Image
from ultralytics.cfg import get_cfg
from ultralytics.data import YOLODataset, augment, build
from ultralytics.models.rtdetr.val import RTDETRDataset
from yolo_draws import draw_objects, partners

import lumi_pack as lp
import lumi_pack.ultralytics
from lumi_pack.ultralytics import _comparison, _datasets, _draws, _hooks, _recipe

TRAINERS = lumi_pack.ultralytics._TRAINERS
SIZE = 256


@functools.cache
def source(task, path):
    """The folder's description and the pack, of drawn pictures or of a real YAML file."""
    if task == "classify":
        path = Path("classes").resolve()
        for split, count in [("train", 30), ("val", 9)]:
            draw_class_folders(path / split, count)
            exif = Image.Exif()
            exif[0x112] = 6
            turned = Image.new("RGB", (80, 60), "black")
            turned.paste("white", (0, 0, 40, 60))  # Upright, its top half is white.
            turned.save(path / split / "ant/-turned.jpg", exif=exif)
    path = Path(path or draw_objects(Path(task).resolve(), task))
    pack = f"pack-of-{path.parent.name}-{path.stem}"
    lp.pack(path, pack, progress=False)
    return {"folder": str(path), "pack": pack}


def loader_of(data, task, mode="train", batch=8, rank=-1, edit=None, **settings):
    """What the trainer's `get_dataloader` gives. Only the model, which it hardly needs, is left out."""
    trainer = object.__new__(TRAINERS[task])
    trainer.args = get_cfg(overrides={"task": task, "data": data, "imgsz": SIZE, "workers": 0, **settings})
    trainer.device, trainer.model = torch.device("cpu"), torch.nn.Identity()
    trainer.model.stride = torch.tensor([32])
    trainer.data = trainer.get_dataset()
    if edit:
        dataset = trainer.build_dataset(trainer.data[mode], mode, batch)
        edit(dataset)
        trainer.build_dataset = lambda *_: dataset
    return trainer.get_dataloader(trainer.data[mode], batch, rank, mode)


def only_filters(*filters):
    def edit(dataset):
        [stage] = [each for each in dataset.transforms.transforms if type(each) is augment.Albumentations]
        stage.transform = albumentations.Compose(list(filters)) if filters else None

    return edit


@contextlib.contextmanager
def same_draws(settings, epoch, id, others, filters):
    """Gives Ultralytics' steps the numbers and the partners that the native ones take."""
    mosaic = settings.get("mosaic", 1)
    draws = _draws.native_draws(5, epoch, id, mosaic, settings.get("mixup", 0), filters)
    first_is_tiled = draws["Mosaic"][0] < mosaic
    with (
        _draws.replayed(draws),
        mock.patch.object(
            augment.Mosaic, "get_indexes", side_effect=[others[:3]] * first_is_tiled + [others[4:]]
        ),
        mock.patch.object(augment.MixUp, "get_indexes", return_value=others[3 if mosaic else 0]),
    ):
        yield


def objects_of(batch, index, overlap):
    own = batch["batch_idx"] == index
    found = {key: batch[key][own].numpy() for key in ("cls", "bboxes", "keypoints") if key in batch}
    if "masks" in batch:
        ranks = torch.arange(1, own.sum() + 1)[:, None, None]
        found["masks"] = (batch["masks"][index] == ranks if overlap else batch["masks"][own] > 0).numpy()
    return found


def corners(boxes, size):
    """Of upright or oriented boxes, in pixels."""
    rows = [
        ((x, y), (w, h), np.degrees(sum(turn)))
        for x, y, w, h, *turn in boxes * [size, size, size, size, 1][: boxes.shape[1]]
    ]
    return np.array([cv2.boxPoints(row) for row in rows]).reshape(-1, 4, 2)


def compare_objects(ours, theirs, size, found):
    a, b = corners(ours["bboxes"], size), corners(theirs["bboxes"], size)
    apart = np.abs(a[:, None, :, None] - b[None, :, None]).max(-1).min(-1).max(-1)
    apart[ours["cls"] != theirs["cls"].T] = size
    found["unmatched"] += abs(len(a) - len(b))
    for _ in range(min(apart.shape)):
        i, j = np.unravel_index(apart.argmin(), apart.shape)
        found["box_error"].append(float(apart[i, j]))
        found["cut"].append(bool(b[j].min() < 3 or b[j].max() > size - 3))
        apart[i], apart[:, j] = np.inf, np.inf
        if "masks" in ours and theirs["masks"][j].mean() >= (32 / size) ** 2:
            mine, other = ours["masks"][i], theirs["masks"][j]
            found["iou"].append((mine & other).sum() / (mine | other).sum())
        if "keypoints" in ours:
            mine, other = ours["keypoints"][i], theirs["keypoints"][j]
            found["visibility"] += (mine[:, 2] == other[:, 2]).tolist()
            found["keypoint_error"] += (
                np.abs(mine - other)[mine[:, 2] * other[:, 2] > 0, :2].max(1) * size
            ).tolist()


def fixed_draws(task, settings, path=None, filters=(), epochs=1):
    ours, stock = (
        loader_of(source(task, path)[kind], task, edit=only_filters(*filters), seed=5, **settings)
        for kind in ("pack", "folder")
    )
    size, overlap = ours.dataset.imgsz, settings.get("overlap_mask", True)
    names = [Path(file).name for file in stock.dataset.im_files]
    ids = {file: file.id for file in ours.dataset.im_files}
    index_of = {id: names.index(Path(file).name) for file, id in ids.items()}
    keys = ["box_error", "cut", "iou", "keypoint_error", "visibility", "pixel_error", "same_classes"]
    found = {key: [] for key in keys} | {
        "exact": not hasattr(stock.dataset.transforms[0][2], "pre_transform"),
        "unmatched": 0,
        "native": type(ours).__name__ == "TrainLoader",
    }
    for epoch in range(epochs):
        places = [(batch, index) for batch in ours for index in range(len(batch["img"]))]
        order = [ids[batch["im_file"][index]] for batch, index in places]
        for place, (batch, index) in enumerate(places):
            others = [index_of[id] for id in partners(order, place, 5, epoch)]
            with same_draws(settings, epoch, order[place], others, len(filters)):
                theirs = stock.collate_fn([stock.dataset[index_of[order[place]]]])
            compare_objects(objects_of(batch, index, overlap), objects_of(theirs, 0, overlap), size, found)
            found["pixel_error"].append((batch["img"][index].float() - theirs["img"][0]).abs().mean().item())
            if "sem_masks" in batch:
                # Without an object the loss sees no class, and some versions leave any class there.
                outside = (theirs["masks"][0] if overlap else theirs["masks"].sum(0)) == 0
                same = batch["sem_masks"][index] == theirs["sem_masks"][0]
                found["same_classes"].append((same | outside).float().mean().item())

    def form(batch):
        return {
            key: f"{value.dtype} {value.shape[1:]}" if torch.is_tensor(value) else type(value).__name__
            for key, value in batch.items()
        }

    return found | {"form": [form(places[0][0]), form(max(stock, key=lambda batch: len(batch["cls"])))]}


def agreement():
    slanted = {"degrees": 30, "shear": 5, "perspective": 0.0005, "flipud": 0.5}
    cases = {task: (task, {}) for task in ("detect", "segment", "pose", "obb")} | {
        "slanted": ("detect", slanted | {"mixup": 0.5, "mosaic": 0.7, "scale": 0.9, "translate": 0.3}),
        "closed": ("pose", {"mosaic": 0, "flipud": 0.5, "bgr": 1.0, "mixup": 0.3}),
        "apart": ("segment", slanted | {"overlap_mask": False, "mask_ratio": 2, "classes": [0, 2]}),
        "single": ("segment", {"single_cls": True, "classes": [1, 2], "mask_ratio": 3}),
    }
    return {name: fixed_draws(*case) for name, case in cases.items()}


def real(task, path):
    return fixed_draws(task, {"imgsz": 640}, path, epochs=1 if task == "detect" else 12)


def filters():
    """Without a warp both sides filter the same pixels."""
    still = {"mosaic": 0, "scale": 0, "translate": 0, "imgsz": 160}
    folder = Path("squares").resolve()
    path = draw_objects(folder, "detect", [("train", 3), ("val", 1)])
    for file in folder.rglob("*.jpg"):
        Image.open(file).resize((160, 160)).save(file)
    steps = [
        albumentations.Blur((5, 5), p=1),
        albumentations.MedianBlur((7, 7), p=1),
        albumentations.ToGray(p=1),
        albumentations.CLAHE((3, 3), p=1),
    ]
    found = {type(step).__name__: fixed_draws("detect", still, path, [step]) for step in steps}
    return {name: each["native"] and max(each["pixel_error"]) for name, each in found.items()}


def distributions(task, path=None):
    """Per picture: objects, their mean size, and the colours' means and spread."""
    found = {}
    for kind, data in source(task, path).items():
        ultralytics.utils.torch_utils.init_seeds(0)
        loader, rows = loader_of(data, task, imgsz=96), []
        while len(rows) < 2400:
            for batch in loader:
                for index, image in enumerate(batch["img"].float()):
                    sizes = batch["bboxes"][batch["batch_idx"] == index][:, 2:].prod(1).sqrt().tolist()
                    colours = [*image.mean((1, 2)), image.std(), (image.amax(0) - image.amin(0)).mean()]
                    rows.append([len(sizes), np.mean(sizes or 0), *map(float, colours)])
        found[kind] = rows
    return found


def same_batches(ours, theirs):
    return len(ours) == len(theirs) and all(
        a.keys() == b.keys()
        and all(
            torch.equal(a[key], b[key]) if torch.is_tensor(a[key]) else repr(a[key]) == repr(b[key])
            for key in a.keys() - {"im_file"}
        )
        for a, b in zip(ours, theirs, strict=True)
    )


def validation():
    found = {}
    for task in TRAINERS.keys() - {"semantic"}:
        ours, stock = (
            loader_of(source(task, None)[kind], task, "val", 4, imgsz=96, workers=2 * (kind == "pack"))
            for kind in ("pack", "folder")
        )
        with mock.patch.object(lp.Dataset, "read", None), mock.patch.object(lp._core.Dataset, "sample", None):
            batches = [list(ours), list(ours)]
        theirs = list(torch.utils.data.DataLoader(stock.dataset, 4, collate_fn=stock.collate_fn))
        found[task] = same_batches(batches[0], theirs) and same_batches(batches[1], theirs)
    return found


def classification():
    plain = {"imgsz": 32, "scale": 0, "auto_augment": None, "erasing": 0, "hsv_h": 0, "hsv_s": 0, "hsv_v": 0}
    loader = loader_of(source("classify", None)["pack"], "classify", **plain)
    batches = list(loader)
    images, classes = (torch.cat([batch[key] for batch in batches]) for key in ("img", "cls"))
    upright = (images[:, :, :12].amin((1, 2, 3)) > 0.9) & (images[:, :, 20:].amax((1, 2, 3)) < 0.1)
    default = loader_of(source("classify", None)["pack"], "classify", imgsz=32)
    return {
        "kinds": [type(each).__name__ for each in (loader, default)],
        "form": [str(images.dtype), *next(iter(default))["img"].shape],
        "counts": classes.bincount().tolist(),
        "upright": classes[upright].tolist(),
    }


def settings():
    def epoch(**settings):
        return list(loader_of(source("detect", None)["pack"], "detect", imgsz=64, **settings))

    loader = loader_of(source("detect", None)["pack"], "detect", imgsz=64, mixup=1.0)
    before = sum(len(batch["cls"]) for batch in loader)
    begun = iter(loader)  # As the trainer does.
    loader.dataset.close_mosaic(hyp=get_cfg(overrides={"imgsz": 64}))
    loader.reset()
    return {
        "same_seed": same_batches(epoch(seed=1), epoch(seed=1, workers=2)),
        "other_seed": same_batches(epoch(seed=1), epoch(seed=2)),
        "fraction": len({name for batch in epoch(fraction=0.5) for name in batch["im_file"]}),
        "objects": [
            before,
            sum(len(batch["cls"]) for batch in begun),
            sum(len(label["cls"]) for label in loader.dataset.labels),
        ],
    }


def coco():
    """A pack of a COCO file: two squares, a crowd, an object with only a box, and a ring in run lengths."""
    squares = [[x, 8, x + 16, 8, x + 16, 24, x, 24] for x in (8, 40)]
    ring = np.zeros((64, 64), int)
    ring[28:60, 4:28], ring[36:52, 12:20] = 1, 0
    runs = np.diff(np.flatnonzero(np.diff(ring.ravel("F"), prepend=0, append=2)), prepend=0).tolist()
    annotations = [
        {"category_id": 7, "bbox": [8, 8, 48, 16], "segmentation": squares},
        {
            "category_id": 7,
            "bbox": [0, 32, 20, 20],
            "segmentation": {"counts": [], "size": [64, 64]},
            "iscrowd": 1,
        },
        {"category_id": 9, "bbox": [32, 40, 24, 16], "segmentation": []},
        {"category_id": 9, "bbox": [4, 28, 24, 32], "segmentation": {"counts": runs, "size": [64, 64]}},
    ]
    content = {
        "images": [{"id": 1, "file_name": "1.png", "width": 64, "height": 64}],
        "annotations": [
            {"id": id, "image_id": 1, "iscrowd": 0, **each} for id, each in enumerate(annotations)
        ],
        "categories": [{"id": 7, "name": "pair"}, {"id": 9, "name": "plain"}],
    }
    for split in ("train", "valid"):
        Path("coco", split).mkdir(parents=True)
        Image.new("RGB", (64, 64)).save(f"coco/{split}/1.png")
        Path("coco", split, "_annotations.coco.json").write_text(json.dumps(content))
    lp.pack("coco", "pack-of-coco", progress=False)
    [batch] = loader_of("pack-of-coco", "segment", imgsz=64, mosaic=0, scale=0, translate=0, fliplr=0)
    return {key: batch[key].tolist() for key in ("cls", "masks")}


def fallbacks():
    """For each case: whether Ultralytics made the training pictures, and the notices of two epochs."""

    def relabel(dataset):
        dataset.labels[0]["cls"][:] += 1

    def add_step(dataset):
        dataset.transforms.insert(-1, lambda labels: labels)

    def read(*given):
        made.append(given)
        return read_bgr(*given)

    made, read_bgr = [], _hooks.read_bgr
    _hooks.read_bgr = _datasets.read_bgr = read
    call = augment.RandomHSV.__call__
    cases = {
        "none": {},
        "rect": {"rect": True},
        "cutmix": {"cutmix": 0.5},
        "copy_paste": {"task": "segment", "copy_paste": 0.5},
        "augmix": {"task": "classify", "auto_augment": "augmix"},
        "albumentations": {"edit": only_filters(albumentations.Sharpen())},
        "labels": {"edit": relabel},
        "later": {"later": add_step},
        "patched": {"patch": mock.patch.object(augment.RandomHSV, "__call__", lambda *given: call(*given))},
        "version": {"patch": mock.patch.object(ultralytics, "__version__", "8.3.100")},
        "forced": {"patch": mock.patch.dict(os.environ, LUMI_PACK_AUGMENT="ultralytics")},
        "rtdetr": {"patch": mock.patch.object(build, "YOLODataset", RTDETRDataset)},
        "attribute": {"later": lambda dataset: setattr(dataset.transforms[-1], "sharpen", True)},
        "ram": {"cache": True},
        "disk": {"cache": "disk"},
    }
    found = {}
    for name, case in cases.items():
        task, later = case.pop("task", "detect"), case.pop("later", lambda _: None)
        data = source(task, None)["pack"]
        made.clear()
        _recipe._told.clear()
        with (
            case.pop("patch", contextlib.nullcontext()),
            contextlib.redirect_stderr(io.StringIO()) as said,
        ):
            loader = loader_of(data, task, imgsz=64, **case)
            later(loader.dataset)
            assert len([*loader, *loader]) == 2 * len(loader)
        found[name] = [bool(made), [line for line in said.getvalue().splitlines() if "lumi-pack:" in line]]
    return found


def later_versions():
    """For each change that a release might bring: the notices, which are none while the loader is native."""

    def after(kind, change, method="__call__"):
        usual = getattr(kind, method)

        @functools.wraps(usual)  # So it looks like Ultralytics' own.
        def changed(self, *args, **options):
            result = usual(self, *args, **options)
            change(self, result)
            return result

        return mock.patch.object(kind, method, changed)

    def rarely_invert(self, sample):
        if random.random() < 0.001:
            sample["img"] = 255 - sample["img"]

    def with_step(p):
        step = type("Fog", (), {"__module__": augment.__name__, "p": p, "__call__": print})
        step.__call__ = functools.wraps(augment.Format.__call__)(lambda _, sample: sample)
        return after(YOLODataset, lambda _, steps: steps.insert(-1, step()), "build_transforms")

    changes = {
        "number": mock.patch.object(ultralytics, "__version__", "9.0.0.dev1"),
        "attribute": after(augment.RandomHSV, lambda self, _: setattr(self, "fast", True), "__init__"),
        "idle_step": with_step(0),
        "step": with_step(0.1),
        "rare": after(augment.RandomHSV, rarely_invert),
        "boxes": after(augment.Format, lambda _, sample: sample["bboxes"][:, :2].add_(0.02)),
        "key": after(augment.Format, lambda _, sample: sample.update(weight=torch.ones(1))),
        "renamed": after(augment.Mosaic, lambda self, _: delattr(self, "n"), "__init__"),
    }
    found = {}
    for name, change in changes.items():
        data = source("detect", None)["pack"]
        _comparison._verdicts.clear()
        _recipe._told.clear()
        with change, contextlib.redirect_stderr(io.StringIO()) as said:
            loader = loader_of(data, "detect", imgsz=64)
        found[name] = [type(loader).__name__, said.getvalue().splitlines()]
    _comparison._verdicts.clear()
    states = random.getstate(), np.random.get_state()[1].tolist()
    _comparison.check_agreement("detect", get_cfg())
    return found | {"same_states": states == (random.getstate(), np.random.get_state()[1].tolist())}


class OwnDataset(YOLODataset):
    def get_labels(self):
        return [label | {"cls": label["cls"] * 0} for label in super().get_labels()]


def own_classes():
    """A user's dataset class as a spawned worker gets it, and a user's sampler."""
    data = source("detect", None)["pack"]
    with mock.patch.object(build, "YOLODataset", OwnDataset):
        loader = loader_of(data, "detect", imgsz=64)
    copied = pickle.loads(pickle.dumps(loader.dataset))
    plain = loader_of(data, "detect", imgsz=64).dataset
    [batch] = build.InfiniteDataLoader(plain, 2, sampler=[3, 3], collate_fn=plain.collate_fn)
    return {
        "classes": sorted({int(each) for batch in loader for each in batch["cls"]}),
        "copied": isinstance(copied, OwnDataset) and list(copied[0]["img"].shape),
        "sampled": batch["im_file"] == (plain.im_files[3],) * 2,
    }


def voc():
    """A picture with a difficult dog and a plain cat, and an EXIF rotation that its labels ignore."""
    objects = "".join(
        f"<object><name>{name}</name><difficult>{hard}</difficult><bndbox><xmin>{x}</xmin><ymin>9</ymin>"
        f"<xmax>{x + 20}</xmax><ymax>30</ymax></bndbox></object>"
        for name, hard, x in [("dog", 1, 5), ("cat", 0, 35)]
    )
    exif = Image.Exif()
    exif[0x112] = 6
    for part in ("JPEGImages", "Annotations", "ImageSets/Main"):
        Path("voc", part).mkdir(parents=True)
    for split in ("train", "val"):
        Image.new("RGB", (64, 32), "white" if split == "val" else "red").save(
            f"voc/JPEGImages/{split}1.jpg", exif=exif
        )
        Path(f"voc/Annotations/{split}1.xml").write_text(f"<annotation>{objects}</annotation>")
        Path(f"voc/ImageSets/Main/{split}.txt").write_text(f"{split}1\n")
    lp.pack("voc", "pack-of-voc", progress=False)
    names, still = lp.Dataset("pack-of-voc").classes, {"imgsz": 64, "mosaic": 0, "scale": 0, "translate": 0}
    found = {}
    for name, more in {"native": {}, "stock": {"rect": True}, "val": {"mode": "val"}}.items():
        [batch] = loader_of("pack-of-voc", "detect", **still, **more)
        found[name] = [[names[int(each)] for each in batch["cls"]], list(batch["ori_shape"][0])]
    return found


def quick():
    return {
        each.__name__: each()
        for each in (
            agreement,
            filters,
            validation,
            classification,
            settings,
            coco,
            voc,
            fallbacks,
            later_versions,
            own_classes,
        )
    }


def on_rank(pack):
    torch.distributed.init_process_group(
        "gloo", f"file://{Path(pack).parent}/store", rank=int(os.environ["RANK"]), world_size=2
    )
    train, val = (
        loader_of(pack, "segment", mode, 4, int(os.environ["RANK"]), imgsz=64) for mode in ("train", "val")
    )
    found = {"kind": type(train).__name__, "length": [len(train), len(train.sampler)], "epochs": []}
    for epoch in (3, 4, 3):
        train.sampler.set_epoch(epoch)
        found["epochs"].append([])
        for batch in train:
            torch.distributed.barrier()
            found["epochs"][-1] += batch["im_file"]
    return found | {"val": [name for batch in val for name in batch["im_file"]]}


if __name__ == "__main__":
    torch.set_num_threads(1)
    ultralytics.data.utils.check_font = lambda _: None  # It would download one.
    Path("result.json").write_text(json.dumps(globals()[sys.argv[1]](*sys.argv[2:]), default=float))
