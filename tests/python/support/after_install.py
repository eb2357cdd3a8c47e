"""What a user does with an installed lumi-pack, in the current folder. It needs only NumPy and Pillow.

The arguments are modules to import first, in that order. Those that it knows are then used beside lumi-pack.
"""

import importlib
import importlib.util
import subprocess
import sys
import tarfile
from pathlib import Path

MODULES = {name: importlib.import_module(name) for name in sys.argv[1:]}

import numpy as np  # noqa: E402
from PIL import Image, ImageOps, features  # noqa: E402

import lumi_pack as lp  # noqa: E402

SUFFIXES = ["bmp", "jpg", "png", "tif", "webp"]
OUTPUT = "torch" if "torch" in MODULES else "numpy"


def command(*arguments):
    return subprocess.run(["lumi-pack", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def draw():
    """Returns the pixels as Pillow reads them, in the order of the ids."""
    random = np.random.default_rng(0)
    for number in range(20):
        path = Path(f"photos/{number % 2}/{number}.{SUFFIXES[number % 5]}")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(0, 256, (80, 96, 3), np.uint8)).save(path)
    return np.stack([Image.open(path).convert("RGB") for path in sorted(Path("photos").glob("*/*"))])


def check_stream(pack, expected, transform=None):
    seen = []
    for batch in lp.Loader(pack, batch_size=4, transform=transform, output=OUTPUT):
        assert type(batch.images).__module__ == OUTPUT
        ids = batch.ids.tolist()
        assert np.array_equal(np.asarray(batch.images).transpose(0, 2, 3, 1), expected[ids]), pack
        assert batch.labels.tolist() == [id // 10 for id in ids]
        seen += ids
    assert sorted(seen) == list(range(20))


def main():
    pixels = draw()
    assert lp.__version__ in command("--version")
    for format in ("zip", "hdf5", "squashfs"):
        command("pack", "photos", format, "--format", format)
        command("verify", format)
        check_stream(format, pixels)
    command("preview", "zip", "-o", "sheet.png")
    Image.open("sheet.png").load()

    with tarfile.open("photos.tar.xz", "w:xz") as tar:
        tar.add("photos", "train")
    lp.pack("photos.tar.xz", "one.h5", progress=False)
    check_stream("one.h5", pixels)
    check_stream("one.h5", 255 - pixels, [ImageOps.invert])  # In worker processes.

    Path("photos/0/0.bmp").rename("kept.bmp")
    Path("photos/0/0.bmp").write_bytes(Path("kept.bmp").read_bytes()[:99])
    try:  # An exception must find its way through our C++ runtime, whichever other is loaded.
        lp.pack("photos", "damaged", strict=True, progress=False)
        sys.exit("a damaged picture was packed")
    except lp.DataError:
        Path("kept.bmp").replace("photos/0/0.bmp")

    if "avif" in features.get_supported_modules():  # The wheel's libavif has only a part of its libraries.
        Path("avif/a").mkdir(parents=True)
        Image.fromarray(pixels[0]).save("avif/a/0.avif", subsampling="4:4:4")
        lp.pack("avif", "avif.zip", layout="folders", progress=False)
        found = np.asarray(lp.Dataset("avif.zip")[0][0], int)
        assert abs(found - Image.open("avif/a/0.avif")).max() <= 2

    if h5py := MODULES.get("h5py"):
        with h5py.File("one.h5") as ours, h5py.File("theirs.h5", "w") as theirs:
            assert ours.keys()
            theirs["images"], theirs["labels"] = pixels, np.arange(20) // 10
            lp.pack("photos", "two.h5", progress=False)
            check_stream("one.h5", pixels)
        check_stream("two.h5", pixels)
        check_stream("theirs.h5", pixels)
    if cv2 := MODULES.get("cv2"):
        assert np.array_equal(cv2.imread("photos/0/0.bmp")[..., ::-1], pixels[0])
        assert np.array_equal(lp.Dataset("zip")[0][0], pixels[0])
    if torchvision := MODULES.get("torchvision"):
        assert np.array_equal(torchvision.io.read_image("photos/0/12.png").permute(1, 2, 0), pixels[2])
        check_stream("zip", pixels[:, :, ::-1], torchvision.transforms.RandomHorizontalFlip(1))
    print("ok, torch is", "installed" if importlib.util.find_spec("torch") else "absent")


if __name__ == "__main__":
    main()
