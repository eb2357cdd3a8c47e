"""Pictures of 16 bits, floats and many bands load with the values that tifffile and NumPy read."""

import io
import itertools
import pickle
import zipfile

import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile
from deep import batches, delivered, npy, packed, same, save, tiff, values

import lumi_pack as lp
from lumi_pack import transforms as T

HEIGHT, WIDTH = 70, 83


def check(pack, array, bands=None):
    """Every picture is `array`: whole, in a crop, and in some of its bands."""
    expected = delivered(array)
    data = lp.Dataset(pack)
    bands = bands or [len(array) - 1, 0]
    crops = lp.Dataset(pack, bands=bands, transform=T.CenterCrop((20, 23)))
    top, left = round((array.shape[1] - 20) / 2), round((array.shape[2] - 23) / 2)
    for id in range(len(data)):
        assert same(data[id][0], expected), data.name(id)
        assert same(crops[id][0], expected[bands, top : top + 20, left : left + 23]), data.name(id)


@pytest.mark.parametrize(
    ("dtype", "bands"),
    [
        ("uint16", 13),
        ("uint16", 1),
        ("int16", 3),
        ("float32", 5),
        ("float64", 2),
        ("uint8", 19),
        ("int32", 2),
    ],
)
def test_every_layout_of_a_tiff_gives_its_values(tmp_path, dtype, bands):
    array = values(dtype, bands, HEIGHT, WIDTH)
    if array.dtype.kind == "f":
        array[0, 30:33, 40] = np.nan
    pieces = [{}, {"rowsperstrip": 6}, {"tile": (32, 48)}]
    compressions = [
        (None, None),
        ("lzw", None),
        ("lzw", True),
        ("zlib", True),
        ("zlib", None),
        ("zstd", True),
    ]
    mixes = itertools.product(("contig", "separate", "pages"), pieces, compressions, "<>")
    files = {
        f"{number}-{layout}-{compression}.tif": tiff(
            array,
            layout,
            compression=compression,
            predictor=predictor,
            byteorder=order,
            bigtiff=number % 5 == 0,
            **piece,
        )
        for number, (layout, piece, (compression, predictor), order) in enumerate(mixes)
    }
    check(packed(tmp_path, files), array)


def test_lzw_with_long_runs_and_full_tables_gives_its_values(tmp_path):
    random = np.random.default_rng(0)
    runs = np.repeat(random.integers(0, 4, 400), random.geometric(0.01, 400))
    array = np.resize(
        np.concatenate([np.zeros(70_000), runs, random.integers(0, 2**16, 30_000)]), (1, 400, 400)
    )
    array = array.astype(np.uint16)
    check(packed(tmp_path, {"a.tif": tiff(array, compression="lzw", rowsperstrip=400)}), array)


def test_a_picture_may_have_1024_bands_and_no_more(tmp_path):
    array = values("int16", 1025, 20, 23)
    files = {"a.tif": tiff(array[:1024], "separate"), "b.tif": tiff(array[:1024]), "c.tif": tiff(array)}
    result = lp.pack(
        save(tmp_path / "source/all", files).parent, tmp_path / "pack", strict=False, progress=False
    )
    assert [(problem.file, "1,024 bands" in problem.cause) for problem in result.problems] == [
        ("all/c.tif", True)
    ]
    check(tmp_path / "pack", array[:1024])


def test_png_pgm_and_jpeg_2000_give_their_16_bits(tmp_path):
    grey, colour = values("uint16", 1), values("uint16", 3)
    files = {
        "a.png": imagecodecs.png_encode(grey[0]),
        "b.pgm": b"P5 53 37 65535\n" + grey.astype(">u2").tobytes(),
        "c.pgm": b"P2 53 37 65535\n" + " ".join(map(str, grey.ravel())).encode(),
        "d.jp2": imagecodecs.jpeg2k_encode(grey[0], level=0, codecformat="jp2"),
    }
    check(packed(tmp_path / "grey", files), grey)
    interleaved = np.ascontiguousarray(colour.transpose(1, 2, 0))
    check(packed(tmp_path / "colour", {"a.png": imagecodecs.png_encode(interleaved)}), colour)


@pytest.mark.parametrize("dtype", ["uint16", "float16", "float64"])
def test_an_array_named_image_is_a_picture_whichever_way_its_axes_lie(tmp_path, dtype):
    array = values(dtype, 6)
    last = array.transpose(1, 2, 0)
    forms = [array, last.copy(), np.asfortranarray(last), array.astype(array.dtype.newbyteorder(">"))]
    files = {f"{number}.npy": npy(form) for number, form in enumerate(forms)}
    check(packed(tmp_path, files, match="image={id}.npy"), array)


@pytest.mark.parametrize("dtype", ["uint16", "int16", "float64", "uint8"])
@pytest.mark.parametrize("encode", ["seekable", "raw", "zstd"])
def test_encoding_anew_keeps_type_bands_and_values(tmp_path, dtype, encode):
    array = values(dtype, 9, HEIGHT, 140)
    files = {"a.tif": tiff(array, compression="lzw"), "b.tif": tiff(array, "separate", byteorder=">")}
    pack = packed(tmp_path, files, encode=encode)
    check(pack, array)
    lp.unpack(pack, tmp_path / "back", progress=False)
    for path in (tmp_path / "back").rglob("*.tif"):
        back = tifffile.imread(path)
        assert np.array_equal(back if len(back) == 9 else back.transpose(2, 0, 1), array)
        assert back.dtype.name == dtype
    if encode == "seekable":
        assert lp.Dataset(pack).read(0).startswith(b"LUMITILE" if dtype == "uint8" else b"LUMIWORD")
        assert lp.verify(pack, source=tmp_path / "source", progress=False).problems == []


def test_resizing_when_packing_keeps_type_and_bands_and_lossy_forms_are_refused(tmp_path):
    array = values("int16", 7, 64, 96)
    small = np.asarray(lp.Dataset(packed(tmp_path / "small", {"a.tif": tiff(array)}, resize=32))[0][0])
    by_pillow = [PIL.Image.fromarray(band.astype(np.float32)).resize((48, 32), 2) for band in array]
    assert small.dtype == np.int16
    assert np.abs(small - np.stack(by_pillow)).max() <= 0.51
    for encode in ("jpeg", "png"):
        with pytest.raises(lp.UsageError, match="cannot keep 7 bands of int16"):
            packed(tmp_path / encode, {"a.tif": tiff(array)}, encode=encode)
    words = values("uint16", 3)
    check(packed(tmp_path / "words", {"a.tif": tiff(words)}, encode="png"), words)


def test_a_mode_asks_for_8_bits_and_photos_with_a_stray_deep_file_stay_photos(tmp_path):
    array = values("uint16", 5)
    pack = packed(tmp_path / "deep", {"a.tif": tiff(array)})
    assert (lp.Dataset(pack).mode, lp.info(pack)["pixels"]) == ("stored", {"dtype": "uint16", "bands": 5})
    assert np.array_equal(lp.Dataset(pack, mode="L")[0][0], array[0] >> 8)
    picked = pickle.loads(pickle.dumps(lp.Dataset(pack, mode="RGB", bands=[3, 2, 1])))
    assert np.array_equal(picked[0][0], (array[[3, 2, 1]] >> 8).transpose(1, 2, 0))
    with pytest.raises(lp.UsageError, match="no band 5: image has 5 bands"):
        lp.Dataset(pack, bands=[5])
    photo = imagecodecs.png_encode(values("uint8", 1)[0])
    photos = packed(tmp_path / "photos", {"a.png": photo, "b.png": photo, "c.tif": tiff(array[:1])})
    assert [lp.Dataset(photos)[id][0].mode for id in range(3)] == ["RGB"] * 3
    with pytest.raises(lp.UsageError, match='mode="RGB"'):
        lp.concat([lp.Dataset(photos), lp.Dataset(pack)])


def test_a_picture_with_other_bands_is_named_when_it_is_loaded(tmp_path):
    files = {
        name: tiff(values("uint16", bands)) for name, bands in [("a.tif", 4), ("b.tif", 4), ("c.tif", 2)]
    }
    pack = packed(tmp_path, files)
    with pytest.raises(lp.DataError, match=r"c\.tif has 2 bands of uint16, where most"):
        list(batches(pack))
    assert next(iter(batches(lp.Dataset(pack, bands=[0, 1]))))[0].shape == (3, 2, 37, 53)


def test_written_arrays_and_an_archive_in_place_keep_their_values(tmp_path):
    array = values("float32", 11)
    lp.write(tmp_path / "pack", {"train": [(array.transpose(1, 2, 0), 0)]}, progress=False)
    check(tmp_path / "pack", array)
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name in ("one/a.tif", "two/b.tif"):
            archive.writestr(name, tiff(array))
    check(tmp_path / "all.zip", array)


def test_band_files_are_stacked_in_natural_order_at_the_largest_size(tmp_path):
    sides = {"B1": 8, "B2": 48, "B8": 48, "B8A": 24, "B10": 48}
    bands = {name: values("uint16", 1, side, side, side + len(name)) for name, side in sides.items()}
    files = {f"{id}/{id}_{name}.tif": tiff(band) for id in "ab" for name, band in bands.items()}
    files |= {f"{id}/{id}_mask.tif": tiff(np.full((1, 48, 48), 3, np.uint8)) for id in "ab"}
    match = {"image": "{id}/{id}_{band}.tif", "mask": "{id}/{id}_mask.tif"}
    pack = packed(tmp_path, files, match=match)
    data = lp.Dataset(pack)
    stacked = np.asarray(data[0][0])
    by_pillow = [
        PIL.Image.fromarray(band[0].astype(np.float32)).resize((48, 48), 2) for band in bands.values()
    ]
    assert (len(data), data.fields, data.sizes.tolist()) == (2, {}, [[48, 48]] * 2)
    assert np.abs(stacked - np.stack(by_pillow)).max() <= 0.51
    check(pack, stacked)
    assert lp.verify(pack, source=tmp_path / "source", progress=False).problems == []
    with pytest.raises(lp.UsageError, match="stacked"):
        packed(tmp_path / "small", files, match=match, resize=16)


def test_the_channels_of_a_yolo_dataset_are_its_bands(tmp_path):
    array = values("uint8", 4)
    files = {
        "data.yaml": b"train: images/train\nnames: [a]\nchannels: 4\n",
        "images/train/a.png": imagecodecs.png_encode(np.ascontiguousarray(array.transpose(1, 2, 0))),
        "images/train/b.tiff": tiff(array, "pages"),
        "labels/train/a.txt": b"0 0.5 0.5 0.2 0.2\n",
    }
    lp.pack(save(tmp_path / "source", files), tmp_path / "pack", progress=False)
    check(tmp_path / "pack", array)


def test_statistics_are_those_of_the_values_that_are_data(tmp_path):
    arrays = [values("int16", 3, 20 + seed, 31, seed) for seed in range(6)]
    for array in arrays:
        array[1, 3:9] = -9999
    pack = packed(tmp_path, {f"{i}.tif": tiff(array, nodata=-9999) for i, array in enumerate(arrays)})
    found = lp.statistics(lp.Dataset(pack, transform=T.CenterCrop(4)))
    every = np.ma.masked_equal(np.concatenate([array.reshape(3, -1) for array in arrays], 1), -9999)
    for name in ("mean", "std", "min", "max"):
        assert np.allclose(getattr(found, name), getattr(every, name)(1), rtol=1e-9), name
    assert lp.statistics(lp.Dataset(pack, mode="L"), samples=2).max <= 1


def by_reference(content):
    """conda-forge's Pillow lacks AVIF. Pillow's own wheels use libavif, as imagecodecs does."""
    if content[4:8] != b"ftyp":
        picture = PIL.Image.open(io.BytesIO(content))
        if picture.mode == "I;16":  # Its own conversion makes nearly all of such a picture white.
            picture = PIL.Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        return np.asarray(picture.convert("RGB"), int)
    pixels = imagecodecs.avif_decode(content)
    return np.asarray(PIL.Image.fromarray(pixels).convert("RGB"), int) if pixels.dtype == np.uint8 else None


@pytest.mark.parametrize("ending", ["avif", "jp2", "j2k"])
def test_avif_and_jpeg_2000_have_the_pixels_of_pillow(tmp_path, ending):
    files = {}
    for bands in (1, 3, 4):
        pixels = np.ascontiguousarray(values("uint8", bands).transpose(1, 2, 0).squeeze())
        file = io.BytesIO()
        PIL.Image.fromarray(pixels).save(file, "JPEG2000", no_jp2=ending == "j2k")
        files[f"{bands}.{ending}"] = (
            imagecodecs.avif_encode(pixels, speed=10) if ending == "avif" else file.getvalue()
        )
    data = lp.Dataset(packed(tmp_path, files))
    crops = lp.Dataset(data.root, transform=T.CenterCrop(11))
    for id in range(3):
        assert np.array_equal(data[id][0], by_reference(data.read(id))), data.name(id)
        assert np.array_equal(crops[id][0], T.CenterCrop(11)(data[id][0]))
    cut = {name: content[: len(content) // 2] for name, content in files.items()}
    with pytest.raises(lp.DataError, match=r"cut short|cannot decode"):
        packed(tmp_path / "cut", cut)


@pytest.mark.slow
def test_real_avif_and_jpeg_2000_files_have_the_pixels_of_pillow(real_data, tmp_path):
    paths = [path for path in real_data.glob("more-formats/*/*") if path.suffix in (".avif", ".jp2", ".j2k")]
    data = lp.Dataset(packed(tmp_path, {path.name: path.read_bytes() for path in paths}, strict=False))
    assert len(data) >= len(paths) - 1  # Pillow refuses one of them too.
    for id in range(len(data)):
        if "kimono." not in data.name(id) and (expected := by_reference(data.read(id))) is not None:
            assert np.abs(data[id][0] - expected).max() <= 2, data.name(id)


@pytest.mark.slow
def test_real_tiffs_have_the_values_of_tifffile(real_data, tmp_path):
    paths = [path for path in real_data.glob("science/m*/**/*") if path.suffix.lower() in (".tif", ".tiff")]
    for number, path in enumerate(paths):
        with tifffile.TiffFile(path) as file:
            array, axes = file.asarray(), file.series[0].axes
        array = array[None] if array.ndim == 2 else np.moveaxis(array, -1, 0) if axes[-1] == "S" else array
        if array.dtype != np.uint8:
            check(packed(tmp_path / str(number), {"a.tif": path.read_bytes()}), array)
            check(packed(tmp_path / f"s{number}", {"a.tif": path.read_bytes()}, encode="seekable"), array)


def as_tifffile_writes(array, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, array, **options)
    return file.getvalue()


@pytest.mark.parametrize("encode", ["keep", "seekable"])
@pytest.mark.parametrize(
    ("dtype", "shape"), [("uint16", (13, 32, 32)), ("float32", (2, 1030, 20)), ("uint8", (50, 24, 24))]
)
def test_an_array_with_its_bands_last_is_no_stack_of_pages(tmp_path, dtype, shape, encode):
    array = values(dtype, *shape)
    files = {"a.tif": as_tifffile_writes(array.transpose(1, 2, 0), compression="zlib")}
    if shape[1] == shape[2]:
        files["b.tif"] = as_tifffile_writes(array)
    pack = packed(tmp_path, files, encode=encode)
    assert all(same(picture, array) for picture, _ in lp.Dataset(pack))
    top, left = (shape[1] - 8) // 2, (shape[2] - 8) // 2
    [(crops, _)] = batches(lp.Dataset(pack, bands=[1]), [T.CenterCrop(8)])
    assert same(crops[0], array[1:2, top : top + 8, left : left + 8])


@pytest.mark.parametrize("options", [{}, {"encode": "seekable"}, {"tile": 64}])
def test_a_fourth_band_that_is_marked_as_alpha_can_be_asked_for(tmp_path, options):
    array = values("uint8", 4)
    pack = packed(tmp_path, {"a.tif": as_tifffile_writes(array.transpose(1, 2, 0))}, **options)
    assert lp.Dataset(pack).mode == "RGB"
    for bands in ([0, 1, 2, 3], [3, 0, 1], [3]):
        [(pictures, _)] = batches(lp.Dataset(pack, bands=bands))
        assert same(pictures[0], array[bands])


def test_the_size_of_a_split_counts_every_band(tmp_path):
    band = tiff(values("uint16", 1, 64, 64))
    pack = packed(tmp_path, {f"a_B{number}.tif": band for number in range(3)}, match="{id}_{band}.tif")
    info = lp.info(pack)
    assert 3 * len(band) <= info["splits"][0]["bytes"] < info["bytes"]


def test_stacks_of_other_bands_are_not_joined(tmp_path):
    def files(name, bands):
        return {f"{name}_B{band}.tif": tiff(np.full((1, 4, 4), band, np.uint16)) for band in bands}

    match = "{id}_{band}.tif"
    pack = packed(tmp_path / "a", files("a", [2, 3]), match=match)
    other = packed(tmp_path / "b", files("b", [1, 3]), match=match)
    with pytest.raises(lp.UsageError, match="different bands"):
        lp.concat([lp.Dataset(pack), lp.Dataset(other)])
    with pytest.raises(lp.UsageError, match="different bands"):
        lp.append(pack, tmp_path / "b" / "source", match=match, progress=False)
    lp.append(pack, save(tmp_path / "c", files("c", [2, 3])), match=match, progress=False)
    assert [picture[:, 0, 0].tolist() for picture, _ in lp.Dataset(pack)] == [[2, 3]] * 2
