"""Every kind of picture file against Pillow."""

import ctypes
import io
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import lumi_pack as lp

# Once imported, Ultralytics replaces Image.open with one that tries to install a package when it fails.
pillow_open = Image.open

MODES = {
    "JPEG": ["L", "RGB", "CMYK"],
    "PNG": ["1", "L", "LA", "P", "RGB", "RGBA", "I;16"],
    "BMP": ["1", "L", "P", "RGB", "RGBA"],
    "TIFF": ["1", "L", "LA", "P", "PA", "RGB", "RGBA", "RGBX", "CMYK", "I;16", "I;16B"],
    "WEBP": ["RGB", "RGBA"],
    "PPM": ["1", "L", "RGB"],
    "GIF": ["1", "L", "P"],
}


def drawn(mode, seed=0, size=(22, 37)):
    levels = np.random.default_rng(seed).integers(0, 256, (*size, 4), np.uint8)
    if mode.startswith("I;16"):
        return Image.frombytes(mode, size[::-1], levels[..., :2].tobytes())
    return Image.fromarray(levels[..., :3] if mode.startswith("P") else levels).convert(mode)


def saved(picture, format, **options):
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def pillow_pixels(content, mode, upright=False):
    """None if Pillow refuses the file."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            picture = pillow_open(io.BytesIO(content))
            picture.load()
        except OSError:
            return None
        if upright:
            picture = ImageOps.exif_transpose(picture)
        if picture.mode.startswith("I;16"):  # The documented difference: scaled, not clipped.
            picture = Image.fromarray((np.array(picture) >> 8).astype(np.uint8))
        return np.array(picture.convert(mode))


def pack(root, files, folder="class"):
    """Gives the cause for each file that was refused. All are named .jpg, since content decides."""
    (root / "source" / folder).mkdir(parents=True)
    for name, content in files.items():
        (root / "source" / folder / f"{name}.jpg").write_bytes(content)
    layout = "folders" if folder == "class" else "auto"
    result = lp.pack(root / "source", root / "pack", layout=layout, strict=False, progress=False)
    return {Path(problem.file).stem: problem.cause for problem in result.problems}


def check_pixels(root, files, upright=False):
    """Gives the names of the samples."""
    for mode in "RGB", "L":
        data = lp.Dataset(root / "pack", split="train", mode=mode)
        names = [Path(data.name(index)).stem for index in range(len(data))]
        for index, name in enumerate(names):
            assert np.array_equal(data[index][0], pillow_pixels(files[name], mode, upright)), (name, mode)
    return set(names)


def needs_newer_opencv(content, cause):
    """Before 4.11, OpenCV reads neither GIF nor animated WebP."""
    return "this build of OpenCV" in cause and (content.startswith(b"GIF8") or b"ANIM" in content[:64])


def every_format_and_mode():
    files = {f"{kind}-{mode}": saved(drawn(mode), kind) for kind, modes in MODES.items() for mode in modes}
    for bits in 1, 2, 4:
        files[f"palette-{bits}"] = saved(drawn("RGB").quantize(2**bits), "PNG", bits=bits)
    for mode, clear in [("1", 0), ("L", 7), ("P", bytes(range(200))), ("RGB", (1, 2, 3)), ("I;16", 300)]:
        files[f"clear-PNG-{mode}"] = saved(drawn(mode), "PNG", transparency=clear)
    for mode in "L", "P":
        files[f"clear-GIF-{mode}"] = saved(drawn(mode), "GIF", transparency=drawn(mode).getpixel((3, 3)))
    for name in "GIF-P", "clear-GIF-P":  # The picture is made larger than its frame.
        files[f"framed-{name}"] = files[name][:6] + bytes([50, 0, 30, 0]) + files[name][10:]
    files["lossless"] = saved(drawn("RGBA"), "WEBP", lossless=True, exact=True)
    for compression in "group3", "group4":
        files[compression] = saved(drawn("1"), "TIFF", compression=compression)
    for compression in "tiff_lzw", "tiff_adobe_deflate", "packbits":
        files[compression] = saved(drawn("RGBA"), "TIFF", compression=compression)
    files["pages"] = saved(drawn("RGB"), "TIFF", save_all=True, append_images=[drawn("L")])
    files["frames"] = saved(drawn("RGB"), "PNG", save_all=True, append_images=[drawn("RGB").rotate(90)])
    files["progressive"] = saved(drawn("RGB"), "JPEG", progressive=True)
    files["not-ycbcr"] = saved(drawn("RGB"), "JPEG", keep_rgb=True)
    files["up-to-100"] = b"P5 4 1 100\n\x00\x20\x40\x64"
    files["text"] = b"P3\r\n# 9 9\r\n2 1\r\n15\r\n0 3 7  8 14 15"
    files["text-bits"] = b"P1 3 2 010\n1 1 0"
    return files


def test_every_format_and_mode_decodes_as_in_pillow_whatever_the_buffers_held(tmp_path):
    files = every_format_and_mode()
    causes = pack(tmp_path, files)
    assert all(needs_newer_opencv(files[name], cause) for name, cause in causes.items()), causes
    assert check_pixels(tmp_path, files) == set(files) - set(causes)

    # A thread keeps its buffers from picture to picture, so large noise dirties them. glibc dirties the rest.
    def after_noise(seed):
        noise = {kind: saved(drawn("RGB", seed, (99, 99)), kind) for kind in ("JPEG", "TIFF", "PNG")}
        pack(tmp_path / str(seed), noise)
        dirt, data = lp.Dataset(tmp_path / str(seed) / "pack"), lp.Dataset(tmp_path / "pack")
        for index in range(len(data)):
            list(dirt)
            name = Path(data.name(index)).stem
            assert np.array_equal(data[index][0], pillow_pixels(files[name], "RGB")), name

    perturb = -6
    try:
        for seed in 0x35, 0xCA:
            ctypes.CDLL(None).mallopt(perturb, seed)
            with ThreadPoolExecutor(1) as thread:
                thread.submit(after_noise, seed).result()
    finally:
        ctypes.CDLL(None).mallopt(perturb, 0)


def test_yolo_pictures_are_turned_upright_and_others_are_not(tmp_path):
    files = {}
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[274] = orientation
        for kind in "JPEG", "PNG", "WEBP", "TIFF":
            files[f"{kind}-{orientation}"] = saved(drawn("RGB"), kind, exif=exif)
    pack(tmp_path / "folders", files)
    assert check_pixels(tmp_path / "folders", files) == set(files)

    source = tmp_path / "yolo/source"
    (source / "labels/train").mkdir(parents=True)
    (source / "labels/train/JPEG-1.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    (source / "data.yaml").write_text("train: images/train\nnames: [thing]\n")
    pack(tmp_path / "yolo", files, "images/train")
    assert check_pixels(tmp_path / "yolo", files, upright=True) == set(files)


def test_unusable_pictures_are_reported_and_no_library_prints(tmp_path, capfd):
    whole = {kind: saved(drawn("RGB"), kind) for kind in MODES}
    bad = {f"half-{kind}": content[: len(content) // 2] for kind, content in whole.items()}
    bad["empty"] = b""
    bad["float"] = saved(drawn("L").convert("F"), "TIFF")
    bad["checksum"] = whole["PNG"][:100] + b"\0\0\0\0" + whole["PNG"][104:]
    good = {"stray-bytes": whole["JPEG"].replace(b"\xff\xc0", b"\0\0\xff\xc0", 1)}
    good["bad-profile"] = saved(drawn("RGB"), "PNG", icc_profile=b"no profile")
    causes = pack(tmp_path, bad | good)
    assert set(causes) == set(bad)
    assert all("cut short" in causes[f"half-{kind}"] for kind in whole)
    assert check_pixels(tmp_path, good) == set(good)
    assert all(line.startswith("lumi-pack: ") for line in capfd.readouterr().err.splitlines())


def test_real_pictures_decode_or_are_refused_as_in_pillow(real_data, tmp_path):
    files = {f"{path.parent.name}-{path.name}": path.read_bytes() for path in real_data.glob("formats/*/*")}
    causes = pack(tmp_path, files)
    samples = check_pixels(tmp_path, files)
    assert len(samples) > 250
    for name in set(files) - samples:
        assert pillow_pixels(files[name], "RGB") is None or needs_newer_opencv(files[name], causes[name]), (
            name
        )
