"""PNGs written row by row, so that every filter meets every kind of pixel, against Pillow."""

import itertools
import struct
import zlib

import numpy as np
from crops import check_crops, whole_pictures
from test_image_formats import pack, pillow_pixels

BANDS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
DEPTHS = {0: (1, 2, 4, 8, 16), 2: (8, 16), 3: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}


def chunk(name, content):
    return struct.pack(">I", len(content)) + name + content + struct.pack(">I", zlib.crc32(name + content))


def png(kind, bits, filters, size=(41, 67), level=6, spread=256, chunk_bytes=999, change=lambda rows: rows):
    """Any bytes are valid differences. Few distinct ones give matches, and ties in Paeth's filter."""
    random = np.random.default_rng([kind, bits, *filters])
    height, width = size
    rows = random.integers(0, spread, (height, 1 + (width * BANDS[kind] * bits + 7) // 8), np.uint8)
    rows[:, 0] = random.choice(filters, height)
    stream = zlib.compress(change(rows.tobytes()), level)
    chunks = [chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, bits, kind, 0, 0, 0))]
    if kind == 3:
        chunks.append(chunk(b"PLTE", random.bytes(3 << bits)))
    chunks += [chunk(b"IDAT", stream[at : at + chunk_bytes]) for at in range(0, len(stream), chunk_bytes)]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks) + chunk(b"IEND", b"")


def test_every_filter_depth_and_kind_of_block_has_the_pixels_of_pillow_in_crops_too(tmp_path):
    files = {}
    kinds = [(kind, bits) for kind, depths in DEPTHS.items() for bits in depths]
    for (kind, bits), filters in itertools.product(kinds, ([1], [2], [3], [4], [0, 1, 2, 3, 4])):
        name = f"{kind}-{bits}-{sum(filters)}"
        files[f"{name}-noise"] = png(kind, bits, filters)
        files[f"{name}-ties"] = png(kind, bits, filters, spread=3, chunk_bytes=7)
    files["stored"] = png(2, 8, [4], (300, 200), level=0)
    files["flat"] = png(2, 8, [0], (300, 200), spread=1)
    files["more-rows"] = png(2, 8, [4], change=lambda rows: rows + bytes(500))
    files["no-end"] = png(2, 8, [3])[:-12]
    assert pack(tmp_path, files) == {}
    expected = {name: pillow_pixels(content, "RGB") for name, content in files.items()}
    for name, pixels in whole_pictures(tmp_path / "pack").items():
        assert np.array_equal(pixels, expected[name]), name
    check_crops(tmp_path / "pack", expected, 9)


def test_the_thinnest_pictures_have_the_pixels_of_pillow(tmp_path):
    sizes = [(1, 1), (9, 1), (1, 9), (9, 2), (9, 11)]
    files = {f"{kind}-{size}": png(kind, 8, [2, 3, 4], size) for kind in BANDS for size in sizes}
    assert pack(tmp_path, files) == {}
    for name, pixels in whole_pictures(tmp_path / "pack").items():
        assert np.array_equal(pixels, pillow_pixels(files[name], "RGB")), name


def test_damage_under_intact_checksums_is_refused(tmp_path):
    bad = {
        "filter": png(2, 8, [4, 5]),
        "few-rows": png(2, 8, [1], change=lambda rows: rows[:-1]),
        "no-palette": png(3, 8, [0]).replace(b"PLTE", b"pLTE"),
    }
    causes = pack(tmp_path, bad | {"good": png(0, 8, [0])})
    assert set(causes) == set(bad)
    assert all("damaged PNG" in cause for cause in causes.values())
