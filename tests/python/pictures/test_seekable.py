"""--encode seekable, against Pillow and tifffile reading the originals."""

import io
import subprocess
import zipfile

import numpy as np
import pytest
import tifffile
from crops import check_crops, whole_pictures
from PIL import Image, PngImagePlugin
from test_image_formats import every_format_and_mode, pillow_open, pillow_pixels, saved
from test_tiff import by_tifffile, written

import lumi_pack as lp

GEO_SCALE = 33550


def photo(bands, dtype=np.uint8, size=(150, 203)):
    """Smooth, with a little noise, in several tiles each way."""
    y, x, band = np.ogrid[: size[0], : size[1], :bands]
    waves = np.sin(x / 17 + band) * np.cos(y / 23) * 0.45 + 0.5
    noise = np.random.default_rng(bands).random(waves.shape) / 60
    return ((waves + noise) * np.iinfo(dtype).max).astype(dtype)


def picture(mode):
    return Image.fromarray(photo(4 if "A" in mode else 3)).convert(mode)


def turned():
    exif = Image.Exif()
    exif[274], exif[271] = 6, "a maker of cameras"
    exif.get_ifd(0x8769)[0x9003] = "2020:01:02 03:04:05"
    return exif.tobytes()


def pack(root, files, **options):
    (root / "source/class").mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (root / "source/class" / name).write_bytes(content)
    return lp.pack(
        root / "source",
        root / "pack",
        **{"layout": "folders", "encode": "seekable", "progress": False} | options,
    )


def members(pack):
    """The size of each picture in the shards."""
    listed = [member for shard in pack.glob("*.zip") for member in zipfile.ZipFile(shard).infolist()]
    return {each.filename[6:]: each.file_size for each in listed if each.filename.startswith("class/")}


def unpacked(root, pack="pack"):
    assert lp.unpack(root / pack, root / f"{pack}-files", progress=False).problems == []
    return {path.name: path.read_bytes() for path in (root / f"{pack}-files/class").iterdir()}


def stem(name):
    return name.rpartition(".")[0]


@pytest.fixture(scope="module")
def ordinary(tmp_path_factory):
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Comment", "kept")
    files = {f"{mode}.png": saved(picture(mode), "PNG") for mode in ("L", "LA", "RGB", "RGBA")}
    files["palette.png"] = saved(picture("RGB").quantize(200), "PNG", transparency=bytes(range(200)))
    files["deep.png"] = saved(Image.fromarray(photo(1, np.uint16)[..., 0]), "PNG")
    files["noted.png"] = saved(picture("RGB"), "PNG", exif=turned(), pnginfo=notes, icc_profile=b"profile")
    files["lossy.webp"] = saved(picture("RGBA"), "WEBP", exif=turned(), icc_profile=b"profile")
    files["colour.bmp"], files["grey.bmp"] = saved(picture("RGB"), "BMP"), saved(picture("L"), "BMP")
    files["plain.ppm"] = saved(picture("RGB"), "PPM")
    files["turned.tif"] = saved(picture("RGBA"), "TIFF", exif=turned())
    files["mapped.tif"] = saved(picture("RGB").quantize(99), "TIFF", compression="tiff_lzw")
    root = tmp_path_factory.mktemp("ordinary")
    return root, files, pack(root, files)


def test_tiles_load_as_their_originals_do_in_crops_too(ordinary):
    root, files, _ = ordinary
    assert set(members(root / "pack")) == {f"{name}.tiles" for name in files}
    expected = {stem(name): pillow_pixels(content, "RGB") for name, content in files.items()}
    for name, pixels in whole_pictures(root / "pack").items():
        assert np.array_equal(pixels, expected[name]), name
    check_crops(root / "pack", expected, 70, epochs=6)
    assert lp.verify(root / "pack", progress=False).problems == []


def test_unpacked_tiles_have_the_depth_alpha_palette_and_notes_of_their_originals(ordinary):
    root, files, _ = ordinary
    lp.pack(root / "pack", root / "again", format="squashfs", progress=False)
    for pack in "pack", "again":
        back = unpacked(root, pack)
        assert back["plain.ppm"] == files["plain.ppm"]
        assert len(back["RGB.png"]) < 1.1 * len(files["RGB.png"])
        for name, content in files.items():
            ours, theirs = pillow_open(io.BytesIO(back[name])), pillow_open(io.BytesIO(content))
            for tag in 271, 274:
                assert ours.getexif().get(tag) == theirs.getexif().get(tag), name
            assert ours.getexif().get_ifd(0x8769) == theirs.getexif().get_ifd(0x8769), name
            assert (ours.mode, ours.getpalette(), ours.tobytes()) == (
                theirs.mode,
                theirs.getpalette(),
                theirs.tobytes(),
            )
            for key in "transparency", "icc_profile", "Comment":
                assert ours.info.get(key) == theirs.info.get(key), name
    assert lp.unpack(root / "pack", root / "pack-files", progress=False).problems == []


def test_tiles_are_at_most_a_fifth_larger_than_their_png(ordinary):
    root, files, _ = ordinary
    sizes = members(root / "pack")
    assert all(sizes[f"{name}.tiles"] <= 1.2 * len(files[name]) for name in files if name.endswith(".png"))


def test_a_scientific_tiff_keeps_every_band_bit_and_tag(tmp_path):
    options = {"photometric": "minisblack", "extratags": [(GEO_SCALE, "d", 3, (10.0, 10.0, 0.0))]}
    bands = photo(13, np.uint16, (70, 90))
    files = {
        "planes.tif": written(
            bands, "separate", tile=(32, 32), compression="zlib", predictor=True, **options
        ),
        "motorola.tif": written(bands[..., :2], byteorder=">", bigtiff=True, rowsperstrip=7, **options),
        "infrared.tif": written(bands[..., :5], photometric="rgb", compression="lzw"),
        "white.tif": written(bands[..., :1], photometric="miniswhite"),
    }
    pack(tmp_path, files)
    assert set(members(tmp_path / "pack")) == {f"{name}.tiles" for name in files}
    loaded = whole_pictures(tmp_path / "pack")
    for name, content in unpacked(tmp_path).items():
        assert np.array_equal(loaded[stem(name)], by_tifffile(files[name])), name
        ours, theirs = tifffile.TiffFile(io.BytesIO(content)), tifffile.TiffFile(io.BytesIO(files[name]))
        assert np.array_equal(ours.asarray(), theirs.asarray()), name
        for tag in GEO_SCALE, "ImageDescription", "PhotometricInterpretation", "ExtraSamples":
            assert ours.pages[0].tags.valueof(tag) == theirs.pages[0].tags.valueof(tag), name


def test_what_would_lose_something_or_grow_is_stored_as_it_is(tmp_path):
    more = {"save_all": True, "append_images": [picture("RGB").rotate(90)]}
    wallpaper = np.tile(np.random.default_rng(0).integers(0, 256, (9, 900, 3), np.uint8), (130, 1, 1))
    files = {
        f"frames.{kind.lower()}": saved(picture("RGB"), kind, **more) for kind in ("PNG", "TIFF", "WEBP")
    }
    files["views.jpg"] = saved(picture("RGB"), "MPO", progressive=True, **more)
    # Its rewriting is given up after libjpeg has enlarged its output, as with a phone's EXIF and thumbnail.
    files["phone.jpg"] = saved(picture("RGB"), "MPO", progressive=True, exif=turned() + bytes(30_000), **more)
    files["baseline.jpg"] = saved(picture("RGB"), "JPEG")
    files["inks.tif"] = saved(picture("CMYK"), "TIFF")
    files["palette.bmp"] = saved(picture("P"), "BMP")
    files["wallpaper.png"] = saved(Image.fromarray(wallpaper), "PNG")
    pack(tmp_path, files)
    assert unpacked(tmp_path) == files
    assert set(members(tmp_path / "pack")) == set(files)


def test_a_progressive_jpeg_becomes_the_baseline_one_with_the_same_coefficients(tmp_path):
    options = {"exif": turned(), "comment": "kept", "quality": 93, "optimize": True}
    kinds = {
        f"{mode}-{sampling}.jpg": (picture(mode), sampling)
        for mode in ("L", "RGB", "CMYK")
        for sampling in (0, 2)
    }
    files = {
        name: saved(image, "JPEG", subsampling=sampling, progressive=True, **options) + b"more"
        for name, (image, sampling) in kinds.items()
    }
    whole = files["RGB-0.jpg"]
    files["unfinished.jpg"] = whole[: whole.index(b"\xff\xc4", whole.index(b"\xff\xda"))] + b"\xff\xd9"
    pack(tmp_path, files)
    back = unpacked(tmp_path)
    assert back["unfinished.jpg"] == files["unfinished.jpg"]
    for name, (image, sampling) in kinds.items():
        # libjpeg finds the same coefficients for both kinds, and so writes these very bytes.
        assert back[name] == saved(image, "JPEG", subsampling=sampling, **options) + b"more", name


@pytest.mark.parametrize("source", ["drawn", "real"])
def test_every_kind_of_file_loads_and_unpacks_with_its_pixels(source, tmp_path, request):
    files = every_format_and_mode()
    if source == "real":
        paths = request.getfixturevalue("real_data").glob("formats/*/*")
        files = {f"{path.parent.name}-{path.name}": path.read_bytes() for path in paths}
    files = {f"{name}.png": content for name, content in files.items()}
    problems = pack(tmp_path, files, strict=False).problems
    assert (
        problems
        == lp.pack(
            tmp_path / "source", tmp_path / "kept", layout="folders", strict=False, progress=False
        ).problems
    )
    loaded, back = whole_pictures(tmp_path / "pack"), unpacked(tmp_path)
    for name, expected in whole_pictures(tmp_path / "kept").items():
        assert np.array_equal(loaded[name], expected), name
        for mode in "RGB", "RGBA":
            assert np.array_equal(*(pillow_pixels(each[f"{name}.png"], mode) for each in (back, files))), name


def test_exif_turns_tiles_for_yolo_as_it_turns_their_original(tmp_path):
    for folder in "images/train", "labels/train":
        (tmp_path / "source" / folder).mkdir(parents=True)
    content = saved(picture("RGB"), "PNG", exif=turned())
    (tmp_path / "source/images/train/a.png").write_bytes(content)
    (tmp_path / "source/labels/train/a.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    (tmp_path / "source/data.yaml").write_text("train: images/train\nnames: [thing]\n")
    lp.pack(tmp_path / "source", tmp_path / "pack.zip", encode="seekable", progress=False)
    assert lp.Dataset(tmp_path / "pack.zip").read(0) != content
    assert np.array_equal(
        lp.Dataset(tmp_path / "pack.zip")[0][0], pillow_pixels(content, "RGB", upright=True)
    )


def test_tiles_in_only_one_shard_or_in_an_appended_part_load(tmp_path):
    jpegs = {f"{number}.jpg": saved(picture("RGB"), "JPEG") for number in range(6)}
    png = {"tiled.png": saved(picture("RGB"), "PNG")}
    pack(tmp_path / "mixed", jpegs | png, shard_size="8K")
    pack(tmp_path / "grown", jpegs)
    (tmp_path / "grown/source/class/tiled.png").write_bytes(png["tiled.png"])
    lp.append(tmp_path / "grown/pack", tmp_path / "grown/source", layout="folders", progress=False)
    for root in tmp_path / "mixed", tmp_path / "grown":
        for _ in range(2):
            assert np.array_equal(whole_pictures(root / "pack")["tiled"], picture("RGB"))
            (root / "pack/manifest.json").unlink()
            subprocess.run(["lumi-pack", "index", root / "pack"], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("slow", "encode", "advised"), [(3, "keep", True), (1, "keep", False), (3, "seekable", False)]
)
def test_the_summary_advises_seekable_when_many_pictures_would_gain(tmp_path, capfd, slow, encode, advised):
    files = {f"{number}.jpg": saved(picture("L"), "JPEG", progressive=number < slow) for number in range(12)}
    pack(tmp_path, files, encode=encode, progress=True, shard_size="8K")
    assert (
        "3 pictures would load faster if packed with --encode seekable" in capfd.readouterr().err
    ) == advised


def test_packing_warns_of_dropped_bands_and_pages_and_of_dark_deep_pictures(tmp_path, capfd):
    deep = photo(4, np.uint16)
    twelve_bits = deep[..., :1] >> 4
    twelve_bits[0, 0] = 65535
    files = {
        "a-bands.tif": written(deep[..., :3], photometric="minisblack"),
        "b-bands.tif": written(deep, photometric="rgb", extrasamples=["unspecified"]),
        "alpha.tif": written(deep, photometric="rgb", extrasamples=["unassalpha"]),
        "stack.tif": saved(picture("RGB"), "TIFF", save_all=True, append_images=[picture("RGB")]),
        "dark.png": saved(Image.fromarray(twelve_bits[..., 0]), "PNG"),
        "dark.tif": written(twelve_bits),
        "dark.pgm": saved(Image.fromarray(twelve_bits[..., 0]), "PPM"),
        **{f"black-{number}.png": saved(Image.new("L", (9, 9)), "PNG") for number in range(9)},
    }
    assert pack(tmp_path, files, encode="png", strict=True, shard_size="64K").problems == []
    warnings = [line for line in capfd.readouterr().err.splitlines() if "warning" in line]
    assert len(warnings) == 3
    assert "class/a-bands.tif and 2 other pictures: further bands" in warnings[0]
    assert "class/stack.tif: further pages" in warnings[1]
    assert "class/dark.pgm and 2 other pictures: scaling to 8 bits" in warnings[2]
