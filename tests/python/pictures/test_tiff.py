"""TIFFs of every layout against tifffile."""

import io
import itertools

import numpy as np
import pytest
import tifffile
from crops import check_crops, whole_pictures
from test_image_formats import pack, pillow_pixels

HEIGHT, WIDTH = 37, 53
ONE_TILE = {"photometric": "minisblack", "tile": (128, 64), "compression": "zlib"}


def values(bands, bits=8):
    dtype = np.uint8 if bits <= 8 else np.uint16
    return np.random.default_rng(bands + bits).integers(0, 2**bits, (HEIGHT, WIDTH, bands), dtype)


def written(pixels, planarconfig="contig", **options):
    file = io.BytesIO()
    if pixels.shape[-1] == 1:
        pixels, planarconfig = pixels[..., 0], None
    elif planarconfig == "separate":
        pixels = np.moveaxis(pixels, -1, 0)
    tifffile.imwrite(file, pixels, planarconfig=planarconfig, **options)
    return file.getvalue()


def with_tag(content, name, value):
    file = io.BytesIO(content)
    with tifffile.TiffFile(file) as tiff:
        tiff.pages[0].tags[name].overwrite(value)
    return file.getvalue()


def packed_bits(pixels, bits, **options):
    """Grey, with `bits` bits a value. It is written as bytes, which get their true description afterwards."""
    digits = pixels >> np.arange(bits)[::-1] & 1
    content = written(np.packbits(digits.reshape(HEIGHT, -1), axis=1)[..., None], byteorder=">", **options)
    return with_tag(with_tag(content, "BitsPerSample", bits), "ImageWidth", WIDTH)


def by_tifffile(content):
    """RGB from the values that tifffile reads."""
    page = tifffile.TiffFile(io.BytesIO(content)).pages[0]
    bands = np.moveaxis(page.asarray(squeeze=False)[:, 0], 0, -1).reshape(*page.shaped[2:4], -1).astype(int)
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
        return (page.colormap.T[bands[..., 0]] >> 8).astype(np.uint8)
    bits = page.bitspersample
    levels = bands >> (bits - 8) if bits >= 8 else np.round(bands * 255 / (2**bits - 1))
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        levels = 255 - levels
    is_grey = page.photometric <= tifffile.PHOTOMETRIC.MINISBLACK
    return levels[..., [0, 0, 0] if is_grey else [0, 1, 2]].astype(np.uint8)


def check(root, files, reference=by_tifffile):
    assert pack(root, files) == {}
    expected = {name: reference(content) for name, content in files.items()}
    for name, pixels in whole_pictures(root / "pack").items():
        assert np.array_equal(pixels, expected[name]), name
    check_crops(root / "pack", expected, 19, epochs=1)


def test_every_mix_of_depth_planes_tiles_compression_and_bands_has_the_pixels_of_tifffile(tmp_path):
    colours = [("minisblack", n) for n in (1, 2, 3, 4, 13)] + [("rgb", n) for n in (3, 4, 5)]
    pieces = [{}, {"rowsperstrip": 5}, {"tile": (16, 32)}]
    compressions = [(None, None), ("lzw", True), ("zlib", None), ("zstd", True), ("packbits", None)]
    mixes = itertools.product(colours, (8, 16), ("contig", "separate"), pieces, compressions)
    random = np.random.default_rng(0)
    files = {}
    for number, ((photometric, bands), bits, planes, piece, (compression, predictor)) in enumerate(mixes):
        files[f"{number}-{photometric}-{bands}-{bits}-{planes}-{compression}"] = written(
            values(bands, bits),
            planes,
            photometric=photometric,
            compression=compression,
            predictor=predictor,
            byteorder=random.choice(["<", ">"]),
            bigtiff=random.random() < 0.3,
            **piece,
        )
    check(tmp_path, files)


def test_odd_depths_palettes_and_inverted_greys_have_the_pixels_of_tifffile(tmp_path):
    files = {}
    for bits, photometric in itertools.product((1, 2, 3, 4, 7, 8, 10, 12, 14, 16), ("black", "white")):
        options = {"photometric": f"minis{photometric}", "rowsperstrip": 9, "metadata": None}
        files[f"{photometric}-{bits}"] = packed_bits(values(1, bits), bits, **options)
    colours = np.random.default_rng(1).integers(0, 65536, (3, 256), np.uint16)
    files["palette"] = written(values(1), photometric="palette", colormap=colours, tile=(16, 16))
    files["lzma"] = written(values(3, 16), photometric="rgb", compression="lzma")
    tiles = (None if number % 3 else np.full((16, 16), 9 + number, np.uint8) for number in range(12))
    sparse = io.BytesIO()
    tifffile.imwrite(sparse, tiles, shape=(HEIGHT, WIDTH), dtype=np.uint8, tile=(16, 16))
    files["sparse"] = sparse.getvalue()
    check(tmp_path, files)


def test_jpeg_ycbcr_and_cmyk_have_the_pixels_of_pillow(tmp_path):
    files = {
        "jpeg-tiles": written(values(3), photometric="rgb", compression="jpeg", tile=(16, 16)),
        "jpeg-strips": written(values(3), photometric="rgb", compression="jpeg", rowsperstrip=16),
        "jpeg-grey": written(values(1), compression="jpeg"),
        "ycbcr": written(values(3), photometric="ycbcr", subsampling=(1, 1), compression="lzw"),
        "cmyk": written(values(4), photometric="separated"),
        "cmyk-planes": written(values(4), "separate", photometric="separated", compression="zlib"),
        "cmyk-16": written(values(4, 16), photometric="separated"),
    }
    check(tmp_path, files, lambda content: pillow_pixels(content, "RGB"))


@pytest.mark.parametrize(
    ("cause", "make"),
    [
        ("signed or floating-point", lambda: written(values(3).astype(np.int16), photometric="rgb")),
        ("neither whole numbers nor floats", lambda: written(values(1).astype(np.complex64))),
        ("more than 16 bits", lambda: written(values(1).astype(np.uint32))),
        ("compression 34712", lambda: with_tag(written(values(1)), "Compression", 34712)),
        ("interpretation 32803", lambda: with_tag(written(values(1)), "PhotometricInterpretation", 32803)),
        ("need 3 bands, not 1", lambda: with_tag(written(values(1)), "PhotometricInterpretation", 2)),
        ("is cut short", lambda: written(values(3), "separate", photometric="rgb", compression="lzw")[:-99]),
        ("cannot decode", lambda: written(values(1), compression="zlib")[:-900] + bytes(900)),
        ("limit for a TIFF", lambda: with_tag(written(values(13, 16), **ONE_TILE), "TileWidth", 999_984)),
    ],
)
def test_what_cannot_be_shown_is_refused_with_its_cause(tmp_path, cause, make):
    assert cause in pack(tmp_path, {"good": written(values(1)), "bad": make()})["bad"]
