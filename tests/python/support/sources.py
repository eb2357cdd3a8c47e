"""Small sources of every layout, written from dicts of files."""

import io
import json
import zipfile

import numpy as np
from PIL import Image

import lumi_pack as lp


def encoded(image, kind="PNG", **options):
    content = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(content, kind, **options)
    return content.getvalue()


JPEG = encoded(np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8), "JPEG")


def sideways():
    """A JPEG that is stored as 64 x 48, and is 48 x 64 once upright."""
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(Image.open(io.BytesIO(JPEG)), "JPEG", exif=exif)


def pictures(*parts):
    """Every combination of the parts' space-separated words, as a path to a picture."""
    paths = [""]
    for part in parts:
        paths = [f"{path}/{word}".lstrip("/") for path in paths for word in part.split()]
    return dict.fromkeys(paths, JPEG)


def as_bytes(content):
    if isinstance(content, dict | list):
        content = json.dumps(content)
    return content.encode() if isinstance(content, str) else content


def save(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(as_bytes(content))
    return root


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, as_bytes(data))
    return content.getvalue()


def pack_files(folder, files, **options):
    """Packs `files`, or the source of the last call, into folder / "pack". Problems are returned."""
    options = {"progress": False, "overwrite": True, "strict": False, **options}
    return lp.pack(save(folder / "source", files), folder / "pack", **options)


def opened(folder, files, split=None, **options):
    assert pack_files(folder, files, **options).problems == []
    return lp.Dataset(folder / "pack", split)


def classes_by_name(pack):
    """For each split, the class of each sample's name. It is None for -1."""
    found = {}
    for split in lp.info(pack)["splits"]:
        data = lp.Dataset(pack, split["name"])
        found[data.split] = {name: None if label < 0 else data.classes[label] for name, label in data.samples}
    return found


def coco(names, first_id=10):
    """Each picture has a box in two polygons, a crowd in run lengths, and a box at the right edge."""
    images, annotations = [], []
    for id, name in enumerate(names, first_id):
        images.append({"id": id, "file_name": name, "width": 64, "height": 48})
        shapes = [
            (7, [2, 4, 28.5, 20], [[2, 4, 10, 4, 10, 24], [20, 4, 30.5, 4, 30.5, 24, 20, 24]], 0),
            (3, [5, 30, 20, 10], {"counts": [270, *[10, 38] * 19, 10, 1880], "size": [48, 64]}, 1),
            (3, [50, 10, 12, 12], [[50, 10, 62, 10, 62, 22]], 0),
        ]
        for number, (category, box, outline, crowd) in enumerate(shapes):
            keys = {"bbox": box, "segmentation": outline, "iscrowd": crowd, "area": box[2] * box[3]}
            annotations.append(
                {"id": 2**53 + 10 * id + number, "image_id": id, "category_id": category, **keys}
            )
    categories = [{"id": 7, "name": "ant"}, {"id": 3, "name": "bee"}]
    return {"images": images[::-1], "annotations": annotations, "categories": categories}


def voc(*objects, size=(64, 48), name="stale.jpg"):
    """Each object is a class, four corners and whether it is difficult."""
    text = f"<annotation>\n<filename>{name}</filename>"
    text += f"<size><width>{size[0]}</width><height>{size[1]}</height></size>\n"
    for label, *corners, difficult in objects:
        box = "".join(
            f"<{key}>{value}</{key}>"
            for key, value in zip(["xmin", "ymin", "xmax", "ymax"], corners, strict=True)
        )
        text += (
            f"<object><name>{label}</name><difficult>{difficult}</difficult><bndbox>{box}</bndbox></object>\n"
        )
    return text + "</annotation>"
