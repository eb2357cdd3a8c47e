"""Large scenes: cut into tiles when packing, and shown."""

import subprocess

import imagecodecs
import numpy as np
import PIL.Image
import pytest
from deep import packed, same, tiff, values

import lumi_pack as lp

MATCH = {"image": "{split}/{id}.*", "mask": "{split}/masks/{id}.png"}


def scene_files(image, mask):
    return {
        f"{split}/{name}": content
        for split in ("train", "val")
        for name, content in [image, ("masks/a.png", imagecodecs.png_encode(mask))]
    }


@pytest.mark.parametrize("kind", ["deep", "photo", "tiled photo"])
def test_tiles_show_their_place_in_the_scene_and_stay_in_its_split(tmp_path, kind):
    array = values("int16", 4, 100, 150) if kind == "deep" else values("uint8", 3, 100, 150)
    interleaved = np.ascontiguousarray(array.transpose(1, 2, 0))
    image = {
        "deep": lambda: ("a.tif", tiff(array, compression="lzw", rowsperstrip=7)),
        "photo": lambda: ("a.png", imagecodecs.png_encode(interleaved)),
        "tiled photo": lambda: ("a.tif", imagecodecs.tiff_encode(interleaved, tile=(32, 32))),
    }[kind]()
    mask = np.random.default_rng(0).integers(0, 5, (50, 75), np.uint8)
    pack = packed(tmp_path, scene_files(image, mask), match=MATCH, tile=64, overlap=16)
    assert not lp.info(pack)["originals"]
    for split in ("train", "val"):
        data = lp.Dataset(pack, split, label_field=["mask", "scene", "origin"])
        assert data.column("origin").tolist() == [[top, left] for top in (0, 36) for left in (0, 48, 86)]
        for picture, label in data:
            top, left = label["origin"].tolist()
            found = np.asarray(picture) if kind == "deep" else np.asarray(picture).transpose(2, 0, 1)
            assert label["scene"] == f"{split}/{image[0]}"
            assert same(found, array[:, top : top + 64, left : left + 64])
            assert np.array_equal(label["mask"], mask[top // 2 : top // 2 + 32, left // 2 : left // 2 + 32])


def test_a_stack_of_band_files_is_cut_into_tiles_with_all_its_bands(tmp_path):
    files = {
        f"a_B{band}.tif": tiff(values("uint16", 1, side, side)) for band, side in enumerate((20, 120, 60))
    }
    whole = np.asarray(lp.Dataset(packed(tmp_path / "whole", files, match="{id}_{band}.tif"))[0][0])
    tiles = lp.Dataset(packed(tmp_path, files, match="{id}_{band}.tif", tile=50), label_field="origin")
    assert len(tiles) == 9
    assert all(same(tile, whole[:, top : top + 50, left : left + 50]) for tile, (top, left) in tiles)


def test_tiles_that_would_not_line_up_are_refused(tmp_path):
    files = scene_files(("a.tif", tiff(values("uint16", 1, 60, 90))), np.eye(20, 30, dtype=np.uint8))
    with pytest.raises(lp.UsageError, match="3 times coarser"):
        packed(tmp_path / "a", files, match=MATCH, tile=32)
    with pytest.raises(lp.UsageError, match="--overlap"):
        packed(tmp_path / "b", files, match=MATCH, tile=30, overlap=30)


def test_a_preview_stretches_the_chosen_bands_and_shows_fields_side_by_side(tmp_path):
    array = np.zeros((5, 32, 32), np.uint16)
    array[4] = 900 + np.arange(32) * 3  # Almost black in 16 bits.
    files = {"a/x.tif": tiff(array), "b/x.png": imagecodecs.png_encode(np.full((8, 8), 200, np.uint8))}
    pack = packed(tmp_path, files, match={"optical": "a/{id}.tif", "photo": "b/{id}.png"})
    subprocess.run(
        ["lumi-pack", "preview", pack, "--bands", "4,0,0", "-o", tmp_path / "sheet.png"], check=True
    )
    row = np.asarray(PIL.Image.open(tmp_path / "sheet.png"))[100]
    assert [row[x].tolist() for x in (7, 324, 500)] == [[0, 0, 0], [255, 0, 0], [200, 200, 200]]
    described = subprocess.run(["lumi-pack", "info", pack], check=True, capture_output=True, text=True).stdout
    assert "optical (picture, 5 bands of uint16), photo (picture, RGB)" in described


def test_a_random_split_keeps_the_tiles_of_a_scene_together(tmp_path):
    files = {f"{scene}.tif": tiff(values("uint16", 1, 16, 24)) for scene in range(5)}
    data = lp.Dataset(packed(tmp_path, files, match="*.tif", tile=8))
    learn, held_out = lp.random_split(data, [0.8, 0.2])
    assert sorted([*learn.indices, *held_out.indices]) == list(range(30))
    scenes = np.array(data.column("scene"))
    assert (len(set(scenes[learn.indices])), len(set(scenes[held_out.indices]))) == (4, 1)
    assert [len(part) for part in lp.random_split(learn, [0.5, 0.5])] == [12, 12]
    for lengths in ([24, 6], [0.99, 0.01]):
        with pytest.raises(lp.UsageError, match="whole scenes"):
            lp.random_split(data, lengths)
