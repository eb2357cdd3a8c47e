"""Draws and writes the packs that record.py stores: a small one for each thing that the format can hold.

Each function writes the pack `dest`, and may use the empty folder `source`. It returns expressions that
read the pack, with `{}` for its path, and the items that each must give. Those come from what was drawn,
and never from lumi-pack.
"""

import json
import os
import shutil
import struct
from unittest import mock

import numpy as np
import torch
from deep import tiff, values
from drawn import draw_picture
from PIL import Image
from places import TESTS
from pycocotools import mask as coco_masks
from sources import encoded, save

import lumi_pack as lp

DATA = "lp.Dataset({})"
CLASSES = "lp.Dataset({}).classes"


def photo(seed, width=12, height=9):
    return draw_picture(np.random.default_rng(seed), width, height)


def numbers(seed, choices, dtype=np.uint8):
    """A mask for a `photo`."""
    return np.random.default_rng(seed).choice(choices, (9, 12)).astype(dtype)


def floats(rows):
    return torch.tensor(rows, dtype=torch.float32)


def pack(source, files, dest, **options):
    lp.pack(save(source, files), dest, progress=False, **options)


def fields(source, dest):
    """Every type of field, in the index and beside the picture."""
    samples = [
        {
            "image": photo(n),
            "label": ["käärme", "cat"][n % 2],
            "flag": n == 1,
            "count": n - 2**40,
            "age": n + 0.1,
            "flags": [True, n == 2],
            "tokens": [n, 2**33],
            "embedding": [n, 0.5, -2.25],
            "place": [n, 0.1],
            "caption": f"yö {n}",
            "essay": f"{n} word " * 1000,
            "notes": {"n": [n, None], "by": "å"},
            "blob": bytes([0, n, 255]),
            "weights": np.arange(10, dtype=np.float16).reshape(2, 5) + n,
            "sketch": photo(10 + n, 24, 18).convert("L"),
            "road_mask": Image.fromarray(numbers(n, [0, 1, 7])),
            "late": "here" if n else None,
        }
        for n in range(3)
    ]
    lp.write(dest, {"train": samples, "val": samples[1:2]}, progress=False)
    as_tensors = {
        "flags": torch.bool,
        "tokens": torch.int64,
        "embedding": torch.float32,
        "place": torch.float64,
        "weights": torch.float16,
    }
    given = [
        sample
        | {name: torch.tensor(sample[name], dtype=dtype) for name, dtype in as_tensors.items()}
        | {"label": 1 - n % 2, "late": sample["late"] or ""}
        for n, sample in enumerate(samples)
    ]
    return {
        CLASSES: ["cat", "käärme"],
        "lp.Dataset({}, 'val')": [(photo(1), 0)],
        **{
            f"lp.Dataset({{}}, label_field='{name}')": [(each["image"], each[name]) for each in given]
            for name in list(samples[0])[1:]
        },
    }


def arrays(source, dest):
    """No picture at all."""
    samples = [{"latent": values("float16", 4, 3, 2, n), "text": f"picture {n}"} for n in range(3)]
    lp.write(dest, {"train": samples}, progress=False)
    return {DATA: [(torch.tensor(each["latent"]), each["text"]) for each in samples]}


def deep(source, dest):
    """Several pictures in a sample: one of each pixel type, and one that is stacked from three files."""
    formats = {
        "image": ("uint16", 13),
        "drone": ("uint8", 5),
        "height": ("int16", 1),
        "radar": ("float32", 2),
    }
    files, samples = {}, []
    for n in range(2):
        sample = {name: values(dtype, bands, 10, 12, n) for name, (dtype, bands) in formats.items()}
        sample["height"][0, 2, 3], sample["radar"][1, 4, 5] = -9999, np.nan
        for name, array in sample.items():
            files[f"{name}/{n}.tif"] = tiff(array, nodata=-9999 if name == "height" else None)
        sample["stack"] = values("uint16", 3, 10, 12, 10 + n)
        files |= {f"stack/{n}_B{band}.tif": tiff(sample["stack"][[band]]) for band in range(3)}
        samples.append({name: torch.tensor(array) for name, array in sample.items()})
    match = {name: f"{name}/{{id}}.tif" for name in formats} | {"stack": "stack/{id}_{band}.tif"}
    pack(source, files, dest, match=match, format="hdf5")
    return {
        f"[x for x, _ in lp.Dataset({{}}, image_field={list(samples[0])})]": samples,
        "[x for x, _ in lp.Dataset({}, bands=[12, 0])]": [
            torch.tensor(each["image"].numpy()[[12, 0]]) for each in samples
        ],
    }


def seekable(source, dest):
    """Pictures of four tiles each: as words, and as tiles that lie beside the first picture."""
    y, x = np.mgrid[:66, :70]
    slope = np.stack([x + y, 2 * x, 3 * y]) + np.random.default_rng(0).integers(0, 2, (3, 66, 70))
    sample = {
        "image": (slope[:2] * 5 + 40000).astype(np.uint16),
        "height": (slope[:1] - 60).astype(np.int16),
        "radar": (slope[:1] / 4).astype(np.float32),
        "drone": np.concatenate([slope, slope[:2]]).astype(np.uint8),
    }
    files = {f"{name}/0.tif": tiff(array) for name, array in sample.items()}
    picture = Image.fromarray(np.dstack(slope).astype(np.uint8))
    match = {name: f"{name}/{{id}}.tif" for name in sample} | {"photo": "photo/{id}.png"}
    pack(source, files | {"photo/0.png": encoded(picture)}, dest, match=match, encode="seekable")
    assert (dest.read_bytes().count(b"LUMIWORD"), dest.read_bytes().count(b"LUMITILE")) == (3, 2)
    given = {name: torch.tensor(array) for name, array in sample.items()} | {
        "photo": torch.tensor(np.uint8(slope))
    }
    return {f"[lp.Dataset({{}}, image_field={list(given)})[0][0]]": [given]}


def scenes(source, dest):
    """Two scenes and their masks, each cut into six squares."""
    pictures = [values("uint16", 4, 14, 20, n) for n in range(2)]
    masks = [(picture[0] % 5).astype(np.uint8) for picture in pictures]
    files = {f"images/{n}.tif": tiff(pictures[n]) for n in range(2)}
    files |= {f"masks/{n}.png": encoded(Image.fromarray(masks[n])) for n in range(2)}
    match = {"image": "images/{id}.tif", "mask": "masks/{id}.png"}
    pack(source, files, dest, match=match, tile=8, overlap=2, format="squashfs")
    squares = [(n, top, left) for n in range(2) for top in (0, 6) for left in (0, 6, 12)]
    return {
        DATA: [
            (
                torch.tensor(pictures[n][:, y : y + 8, x : x + 8]),
                Image.fromarray(masks[n][y : y + 8, x : x + 8]),
            )
            for n, y, x in squares
        ],
        "lp.Dataset({}).column('scene')": [f"images/{n}.tif" for n, _, _ in squares],
        "lp.Dataset({}).column('origin').tolist()": [[y, x] for _, y, x in squares],
    }


def masks(source, dest):
    """Masks that are black and white, and masks of 32 bits."""
    binary = [numbers(n, [0, 1]) for n in range(2)]
    wide = [numbers(n, [0, 255, 65535, 70000], np.int32) for n in range(2)]
    samples = [{"image": photo(n), "mask": binary[n] * 255, "cell_mask": wide[n]} for n in range(2)]
    lp.write(dest, {"train": samples}, kinds={"cell_mask": "mask"}, progress=False)
    return {
        DATA: [(photo(n), Image.fromarray(binary[n])) for n in range(2)],
        "lp.Dataset({}, label_field='cell_mask')": [(photo(n), Image.fromarray(wide[n])) for n in range(2)],
    }


def colour_masks(source, dest):
    colours = np.uint8([[0, 0, 0], [0, 0, 255], [0, 200, 0], [255, 0, 0]])
    mask = numbers(0, range(4))
    files = {"images/0.png": encoded(photo(0)), "masks/0.png": encoded(Image.fromarray(colours[mask]))}
    names, classes = ["ground", "water", "forest", "roof"], source / "classes.txt"
    classes.write_text(
        "".join(f"{name} {r} {g} {b}\n" for name, (r, g, b) in zip(names, colours, strict=True))
    )
    pack(source, files, dest, match={"image": "images/{id}.png", "mask": "masks/{id}.png"}, classes=classes)
    return {CLASSES: names, DATA: [(photo(0), Image.fromarray(mask))]}


def coco(source, dest):
    """An outline in two parts, run lengths, a crowd and keypoints. The last picture lies on its side."""
    files, images, annotations, samples = {}, [], [], []
    for n in range(3):
        picture, exif = photo(n, 32, 24), Image.Exif()
        exif[0x0112] = 6 if n == 2 else 1
        stored = picture.transpose(Image.ROTATE_90) if n == 2 else picture
        files[f"train/{n}.png"] = encoded(stored, exif=exif)
        images.append({"id": 10 + n, "file_name": f"{n}.png", "width": 32, "height": 24})
        outline = [[2, 2, 9 + n, 3, 4, 10], [12, 4, 18, 4, 18, 11, 12, 9]]
        planes = np.zeros((3, 24, 32), np.uint8)
        planes[0] = coco_masks.decode(coco_masks.merge(coco_masks.frPyObjects(outline, 24, 32)))
        planes[1, 13:22, 3 : 14 + n], planes[1, 16:18, 6:9] = 1, 0
        planes[2, 5 + n : 20, 22:30] = 1
        counts = [coco_masks.encode(np.asfortranarray(plane))["counts"].decode() for plane in planes[1:]]
        shapes = [outline, *({"size": [24, 32], "counts": each} for each in counts)]
        boxes = [[2, 2, 18, 11], [3, 13, 14 + n, 22], [22, 5 + n, 30, 20]]
        keypoints = [[[left + 1, top + 1, 2], [right - 1, top + 2, 1]] for left, top, right, _ in boxes]
        areas, labels, crowds = [50.5, 90 + n, 110], [1, 0, 1], [0, 0, 1]
        annotations += [
            {
                "id": 100 + 3 * n + k,
                "image_id": 10 + n,
                "category_id": [3, 7][labels[k]],
                "bbox": [left, top, right - left, bottom - top],
                "area": areas[k],
                "iscrowd": crowds[k],
                "segmentation": shapes[k],
                "keypoints": np.ravel(keypoints[k]).tolist(),
            }
            for k, (left, top, right, bottom) in enumerate(boxes)
        ]
        label = {
            "boxes": floats(boxes),
            "labels": torch.tensor(labels),
            "keypoints": floats(keypoints),
            "masks": torch.tensor(planes),
            "area": floats(areas),
            "iscrowd": torch.tensor(crowds),
            "annotation_ids": torch.arange(3) + 100 + 3 * n,
            "image_id": 10 + n,
        }
        samples.append((picture, label, floats([*outline[0], *outline[1]]).reshape(-1, 2)))
    points = ["left_eye", "right_eye"]
    categories = [{"id": id, "name": name, "keypoints": points} for id, name in [(3, "cat"), (7, "dog")]]
    content = {"images": images, "annotations": annotations, "categories": categories}
    pack(source, files | {"annotations/instances_train.json": json.dumps(content)}, dest)
    return {
        CLASSES: ["cat", "dog"],
        "lp.Dataset({}).category_ids": [3, 7],
        "lp.Dataset({}).schema.flip_idx": [1, 0],
        "[x for x, _ in lp.Dataset({})]": [picture for picture, _, _ in samples],
        **{
            f"[y['{key}'] for _, y in lp.Dataset({{}})]": [label[key] for _, label, _ in samples]
            for key in samples[0][1]
        },
        "[y['polygons'][0] for _, y in lp.Dataset({})]": [outline for _, _, outline in samples],
        "[y['polygon_parts'][0].tolist() for _, y in lp.Dataset({})]": [[3, 4]] * 3,
        "[y['masks'] for _, y in lp.Dataset({}, crowds=False)]": [y["masks"][:2] for _, y, _ in samples],
    }


def written_objects(source, dest):
    """Objects from `lp.write`, with a key of their own and a text as the picture's id, beside a caption."""
    objects = {"boxes": [[1, 2, 8.5, 7]], "labels": ["ant"], "track_id": [2**35], "image_id": "first"}
    lp.write(dest, {"train": [{"image": photo(0), "objects": objects, "text": "an ant"}]}, progress=False)
    return {
        "[lp.Dataset({})[0][1][key] for key in ('boxes', 'labels', 'track_id', 'image_id')]": [
            floats(objects["boxes"]),
            torch.tensor([0]),
            torch.tensor([2**35]),
            "first",
        ],
        "lp.Dataset({}, label_field='text')": [(photo(0), "an ant")],
    }


def yolo(source, dest):
    """YOLO's rows, for a picture that is resized to bare pixels."""
    files = {
        "images/train/0.png": encoded(Image.new("RGB", (32, 16), (9, 80, 200))),
        "labels/train/0.txt": "1 0.5 0.25 0.25 0.5",
        "data.yaml": "train: images/train\nnames: [ant, bee]\n",
    }
    pack(source, files, dest, resize=8, encode="zstd")
    label = {"boxes": floats([[6, 0, 10, 4]]), "labels": torch.tensor([1])}
    return {
        DATA: [(Image.new("RGB", (16, 8), (9, 80, 200)), label)],
        "lp.Dataset({}).label_rows(0)": [[1.0, 0.5, 0.25, 0.25, 0.5]],
        "[batch.original_sizes.tolist() for batch in lp.Loader({})]": [[[16, 32]]],
    }


def pieces(source, dest):
    """Two tasks with two pieces each. Their classes and the types of a field differ, and are joined."""
    names, scores = "mzzmbaab", [True, False, 2, 3, 0.5, 1, 1, 4]
    samples = [{"image": photo(n), "label": names[n], "score": scores[n]} for n in range(8)]
    with mock.patch.dict(os.environ, LUMI_PACK_PIECE_MEMORY="1K"):
        for task in (1, 0):
            lp.write(dest, {"train": samples[4 * task : 4 * task + 4]}, task=(task, 2), progress=False)
    assert any(dest.glob("train-task1-piece1-*.zip"))
    assert any(dest.glob("*-joined*"))
    return {
        CLASSES: list("abmz"),
        DATA: [(photo(n), "abmz".index(names[n])) for n in range(8)],
        "lp.Dataset({}).column('score').tolist()": list(map(float, scores)),
    }


def appended(source, dest):
    """The append brings a class and a split."""
    first = {f"train/cat/{n}.png": encoded(photo(n)) for n in range(3)}
    pack(source / "first", first, dest, layout="folders")
    more = {"train/ant/3.png": photo(3), "train/cat/4.png": photo(4), "val/ant/5.png": photo(5)}
    lp.append(
        dest, save(source / "more", {name: encoded(each) for name, each in more.items()}), progress=False
    )
    return {
        CLASSES: ["cat", "ant"],
        DATA: [(photo(n), int(n == 3)) for n in range(5)],
        "lp.Dataset({}, 'val')": [(photo(5), 1)],
    }


def appended_to_older(source, dest):
    """Shards and tables of two versions."""
    shutil.copytree(TESTS / "packs/v2/appended-tiles", dest)
    lp.append(dest, save(source, {"train/bee/new.png": encoded(photo(0))}), layout="folders", progress=False)
    y, x = np.mgrid[:70, :90]
    older = [Image.fromarray(np.uint8(np.dstack([x, y, np.full_like(x, 40 * n)]))) for n in (0, 1, 3, 2)]
    return {CLASSES: ["cat", "ant", "bee"], DATA: list(zip([*older, photo(0)], [0, 0, 1, 0, 2], strict=True))}


def pages(source, dest):
    """An index of 17 pages and two id pages. The held-out split has another shape, and is not shuffled."""
    ids = np.arange(8200)
    labels, levels = np.uint8(ids % 5 // 2), np.uint8(ids % 7 * 30)
    files = {}
    for split, count, shape in [("train", 8200, (2, 2)), ("t10k", 1025, (1, 4))]:
        head = struct.pack(">4I", 0x803, count, *shape)
        files[f"{split}-images-idx3-ubyte"] = head + levels[:count].repeat(4).tobytes()
        files[f"{split}-labels-idx1-ubyte"] = struct.pack(">2I", 0x801, count) + labels[:count].tobytes()
    pack(source, files, dest, format="hdf5")
    chosen = [0, 511, 512, 1024]
    whole = "lp.Loader({}, 8200, shuffle=False, output='numpy')"
    return {
        f"[(batch.images, batch.labels) for batch in {whole}]": [
            (levels.repeat(4).reshape(-1, 1, 2, 2), np.int64(labels))
        ],
        f"lp.Subset(lp.Dataset({{}}, 'test'), {chosen})": [
            (Image.new("L", (4, 1), int(levels[id])), int(labels[id])) for id in chosen
        ],
    }


def chapters(source, dest):
    """An index of two chapters. The absent keypoints of a sample fill a page, and take no room on disk."""
    count, points = 258, 7300
    files = {f"train/{n:03}.pgm": b"P5 4 4 255\n" + bytes([n % 3] * 16) for n in range(count)}
    annotations = [{"image_id": n, "category_id": 1, "bbox": [0, 0, 1 + n % 4, 2]} for n in range(count)] * 3
    annotations = [{"id": id} | each for id, each in enumerate(annotations)]
    annotations[0]["keypoints"] = [1, 1, 2] + [0] * (3 * points - 3)
    content = {
        "images": [{"id": n, "file_name": f"{n:03}.pgm", "width": 4, "height": 4} for n in range(count)],
        "annotations": annotations,
        "categories": [{"id": 1, "name": "dot"}],
    }
    pack(source, files | {"annotations/instances_train.json": json.dumps(content, separators=",:")}, dest)
    return {
        "[[(y['image_id'], y['boxes']) for _, y in lp.Dataset({})]]": [
            [(n, floats([[0, 0, 1 + n % 4, 2]] * 3)) for n in range(count)]
        ]
    }


PACKS = {
    "fields": fields,
    "arrays.h5": arrays,
    "deep": deep,
    "seekable.zip": seekable,
    "scenes": scenes,
    "masks.sqfs": masks,
    "colour-masks.zip": colour_masks,
    "coco.zip": coco,
    "written-objects.zip": written_objects,
    "yolo.zip": yolo,
    "pieces": pieces,
    "appended": appended,
    "appended-to-older": appended_to_older,
    "pages": pages,
    "chapters.zip": chapters,
}
