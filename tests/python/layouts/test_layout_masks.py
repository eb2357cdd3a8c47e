import subprocess

import numpy as np
import pytest
import torch
from PIL import Image
from sources import JPEG, encoded, opened, pack_files, pictures, save, zipped
from torchvision.datasets import VOCSegmentation
from torchvision.transforms import v2

import lumi_pack as lp
from lumi_pack import transforms as T


def blocks(seed, values=(0, 1, 2, 5)):
    return np.kron(np.random.default_rng(seed).choice(values, (6, 8)), np.ones((8, 8))).astype(np.uint8)


def with_palette(mask):
    image = Image.fromarray(mask)
    image.putpalette(np.random.default_rng(1).integers(0, 256, 768).tolist())
    return encoded(image)


def telling_files(count=5):
    """Each picture is 40 times its mask, so one shows whether the other moved alike."""
    files = {f"images/{i}.png": encoded(np.dstack([blocks(i) * 40] * 3)) for i in range(count)}
    return files | {f"masks/{i}.png": encoded(blocks(i)) for i in range(count)}


def masks_of(data):
    return [np.asarray(mask).tolist() for mask in data.targets]


def test_splits_and_masks_are_those_of_torchvision(tmp_path):
    root = "VOCdevkit/VOC2012"
    files = pictures(f"{root}/JPEGImages", "0.jpg 1.jpg 2.jpg")
    for i in range(3):
        files[f"{root}/SegmentationClass/{i}.png"] = with_palette(blocks(i, (0, 3, 20, 255)))
        files[f"{root}/SegmentationObject/{i}.png"] = with_palette(blocks(9))
    pack_files(
        tmp_path,
        files
        | {
            f"{root}/ImageSets/Segmentation/{name}.txt": text
            for name, text in [("train", "2\n0\n"), ("val", "1\n")]
        },
    )
    for split in ("train", "val"):
        data, truth = (
            lp.Dataset(tmp_path / "pack", split),
            VOCSegmentation(tmp_path / "source", image_set=split),
        )
        assert [np.asarray(mask).tolist() for _, mask in data] == [
            np.asarray(mask).tolist() for _, mask in truth
        ]
    assert len(data.classes) == 21


@pytest.mark.parametrize(
    ("picture", "mask"),
    [
        ("images/{}.jpg", "masks/{}.png"),
        ("train/{}.jpg", "train/{}_mask.png"),
        ("train/{}.jpg", "train_masks/{}_mask.png"),
        ("train/x{}.jpg", "trainannot/x{}.png"),
        ("images/training/{}.jpg", "annotations/training/{}.png"),
        ("leftImg8bit/train/ulm/ulm_{}_leftImg8bit.jpg", "gtFine/train/ulm/ulm_{}_gtFine_labelIds.png"),
        ("img/image_{}.jpg", "gt/mask_{}.png"),
        ("case{}/image.jpg", "case{}/mask.png"),
        ("Input/ISIC_{}.jpg", "GroundTruth/ISIC_{}_Segmentation.png"),
        ("segmentation/data/{}_sat.jpg", "segmentation/data/{}_mask.png"),
    ],
)
def test_masks_find_their_pictures_as_datasets_name_them(picture, mask, tmp_path):
    files = {picture.format(i): JPEG for i in range(3)} | {
        mask.format(i): encoded(blocks(i)) for i in range(3)
    }
    assert masks_of(opened(tmp_path, files)) == [blocks(i).tolist() for i in range(3)]


@pytest.mark.parametrize(
    ("name", "picture", "mask"),
    [("masks-labelme", "JPEGImages", "SegmentationClass"), ("masks-roboflow", "", "")],
)
def test_real_masks_are_what_pillow_reads(name, picture, mask, real_data, tmp_path):
    source = real_data / "annotated" / name
    lp.pack(source, tmp_path, progress=False, strict=bool(picture))  # One mask has another size.
    data = lp.Dataset(tmp_path, "train" if picture else "val")
    assert data.classes[1] == ("aeroplane" if picture else "Road")
    for name, found in data.samples:
        file = name.replace(picture, mask).replace(".jpg", ".png" if picture else "_mask.png")
        assert np.array_equal(found, Image.open(source / file))


BINARY = blocks(0, (0, 1))
COLOURS = np.array([[0, 0, 0], [128, 64, 128], [9, 9, 200]], np.uint8)


@pytest.mark.parametrize(
    ("content", "expected", "more"),
    [
        (encoded(BINARY * 255), BINARY, {}),
        (encoded(BINARY.astype(bool)), BINARY, {}),
        (encoded(BINARY * 255, "JPEG"), BINARY, {}),
        (encoded(BINARY * 255, "TIFF"), BINARY, {}),
        (encoded(blocks(0).astype(np.uint16)), blocks(0), {}),
        (encoded(BINARY.astype(np.uint16) * 65535), BINARY, {}),
        (encoded(np.dstack([blocks(0)] * 3)), blocks(0), {}),
        (encoded(blocks(0, (0, 1, 255))), blocks(0, (0, 1, 255)), {}),
        (
            encoded(COLOURS[BINARY + 1]),
            BINARY + 1,
            {"class_dict.csv": "name,r,g,b\nvoid,0,0,0\nroad,128,64,128\nsky,9,9,200"},
        ),
        (
            encoded(COLOURS[BINARY]),
            BINARY,
            {"labelmap.txt": "# label:color_rgb:parts\nvoid:0,0,0::\nroad:128,64,128::"},
        ),
    ],
    ids=[
        "0 and 255",
        "1 bit",
        "jpeg",
        "tiff",
        "16 bits",
        "0 and 65535",
        "grey as RGB",
        "ignored",
        "colours",
        "CVAT's colours",
    ],
)
def test_a_mask_holds_class_numbers_however_it_was_saved(content, expected, more, tmp_path):
    files = pictures("images/a.jpg") | {"masks/a.png": content} | more
    assert masks_of(opened(tmp_path, files, layout="masks")) == [expected.tolist()]
    assert masks_of(opened(tmp_path, {}, layout="masks", resize=24, encode="jpeg")) == [
        expected[1::2, 1::2].tolist()
    ]


@pytest.mark.parametrize("numbers", [(0, 1, 255, 65535), (0, 65535)])
def test_65535_stays_among_masks_that_are_not_black_and_white(numbers, tmp_path):
    masks = {
        "a": np.array(numbers, np.uint16)[blocks(0, range(len(numbers)))],
        "b": blocks(1).astype(np.uint16),
    }
    files = pictures("images", "a.jpg b.jpg") | {f"masks/{name}.png": encoded(masks[name]) for name in masks}
    assert masks_of(opened(tmp_path, files, layout="masks")) == [mask.tolist() for mask in masks.values()]


def test_colours_without_a_table_are_a_question_that_classes_answers(tmp_path):
    with pytest.raises(lp.UsageError, match="--classes FILE"):
        pack_files(tmp_path, pictures("images/a.jpg") | {"masks/a.png": encoded(COLOURS[BINARY + 1])})
    save(tmp_path, {"legend": "blue sky 9 9 200\nroad 128 64 128\n"})
    data = opened(tmp_path, {}, classes=tmp_path / "legend")
    assert (data.classes, masks_of(data)) == (["blue sky", "road"], [(1 - BINARY).tolist()])


def test_two_kinds_of_mask_are_a_question_that_labels_answers(tmp_path):
    files = pictures("images", "a.jpg") | {
        "masks/road/a.png": encoded(blocks(0)),
        "masks/car/a.png": encoded(blocks(1)),
    }
    with pytest.raises(lp.UsageError, match=r"(?s)mask=masks/car/.*mask=masks/road/"):
        pack_files(tmp_path, files)
    assert masks_of(opened(tmp_path, {}, labels="masks/car")) == [blocks(1).tolist()]


@pytest.mark.parametrize(("first", "second"), [("_mask", "_mask_1"), ("_0", "_1")])
def test_a_mask_for_each_object_is_not_taken_for_the_whole_pictures(first, second, tmp_path):
    files = pictures("images", "a.jpg b.jpg c.jpg d.jpg e.jpg")
    files |= {f"masks/{name}{first}.png": encoded(blocks(0, (0, 255))) for name in "abcde"}
    with pytest.raises(lp.UsageError, match=f"such as masks/c{second}.png"):
        pack_files(tmp_path, files | {f"masks/c{second}.png": encoded(blocks(1, (0, 255)))})


def test_a_mask_of_another_size_is_reported_and_nothing_is_lost(tmp_path):
    files = telling_files() | {"masks/1.png": encoded(blocks(1)[:40])}
    assert pack_files(tmp_path, files).problems == [("images/1.png", "is 64 x 48, but its mask is 64 x 40")]
    lp.unpack(tmp_path / "pack", tmp_path / "back", progress=False)
    assert {name: (tmp_path / "back" / name).read_bytes() for name in files} == files


def as_it_is(image, mask):
    return image, mask


@pytest.mark.parametrize("source", ["zip", "hdf5", "squashfs", "in place"])
@pytest.mark.parametrize(
    "before", [[], [as_it_is], [as_it_is, v2.RandomVerticalFlip()]], ids=["native", "python", "v2"]
)
def test_a_mask_moves_with_its_picture_and_padding_is_255(source, before, tmp_path):
    path = save(tmp_path, {"own.zip": zipped(telling_files())}) / "own.zip"
    if source != "in place":
        lp.pack(path, path := tmp_path / "pack", format=source, progress=False)
    data = lp.Dataset(
        path, transform=[*before, T.RandomCrop(56, padding=12, fill=255), T.RandomHorizontalFlip()]
    )
    [(images, masks)] = lp.Loader(data, 5, threads=1)
    assert (masks.dtype, masks.shape) == (torch.int64, (5, 56, 56))
    assert torch.equal(images[:, 0].long(), torch.where(masks == 255, 255, masks * 40))
    assert (masks == 255).any()
    image, mask = data[0]
    assert np.array_equal(np.asarray(image)[..., 0], np.minimum(np.asarray(mask, int) * 40, 255))


def test_a_step_that_cannot_move_a_mask_is_refused(tmp_path):
    opened(tmp_path, telling_files())
    with pytest.raises(lp.UsageError, match="not its mask"):
        lp.Loader(tmp_path / "pack", transform=[lambda image: image.rotate(5)])


def test_one_read_fetches_pictures_and_masks_and_damage_to_a_mask_is_named(tmp_path):
    files = telling_files()
    loader = lp.Loader(opened(tmp_path, files), 5, shuffle="stored")
    list(loader)
    assert loader.stats()["reads"] == 1
    shard = tmp_path / "pack/train-00000.zip"
    shard.write_bytes(shard.read_bytes().replace(files["masks/3.png"], files["masks/3.png"][::-1]))
    with pytest.raises(lp.DataError, match=r"images/3\.png has a mask that fails its checksum"):
        lp.Dataset(tmp_path / "pack")[3]
    assert [problem.file for problem in lp.verify(tmp_path / "pack", progress=False).problems] == [
        "masks/3.png"
    ]


def test_a_preview_tints_the_classes_of_a_mask(tmp_path):
    opened(tmp_path, telling_files(1))
    subprocess.run(["lumi-pack", "preview", tmp_path / "pack", "-o", tmp_path / "sheet.png"], check=True)
    tile = np.asarray(Image.open(tmp_path / "sheet.png"))[46:286, 6:326][20::40, 20::40]
    assert np.array_equal(np.ptp(tile, axis=2) > 0, blocks(0)[::8, ::8] > 0)
