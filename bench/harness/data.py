"""The benchmarks' datasets, each made once from the folder given as --data."""

import hashlib
import io
import json
import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from .cache import made
from .timing import peer_command


def _find(folder: Path, pattern: str) -> list[Path]:
    return sorted(folder.glob(pattern)) or sys.exit(f"{folder}: has no {pattern}; see bench/README.md")


def _copy_into_classes(pictures: Iterable[tuple[str, Path]], copies: int, folder: Path) -> None:
    for label, source in pictures:
        content = source.read_bytes()
        (folder / label).mkdir(parents=True, exist_ok=True)
        for copy in range(copies):
            # A JPEG comment tells the copies apart, or mksquashfs would store each picture only once.
            comment = b"\xff\xfe\x00\x04%02d" % copy
            target = folder / label / f"{source.stem}_{copy:02d}.JPEG"
            target.write_bytes(content[:2] + comment + content[2:])


def photos(data: Path, copies: int = 20) -> Path:
    """Copies of each ImageNet photo, in class folders."""
    sources = _find(data, "imagenet-photos/*.JPEG")
    pictures = [(source.name.split("_")[0], source) for source in sources]
    name = "data/photos" if copies == 20 else f"data/photos-{copies}"
    return made(name, lambda folder: _copy_into_classes(pictures, copies, folder))


def camera_photos(data: Path) -> Path:
    """Copies of the JPEGs of 8 to 12 megapixels. Progressive ones are saved anew, as cameras would."""

    def make(folder: Path) -> None:
        large = [source for source in _find(data, "**/*.jpg") if source.stat().st_size > 500_000]
        for label, source in enumerate(large):
            with Image.open(source) as image:
                if not 8 <= round(image.width * image.height / 1e6) <= 12:
                    continue
                content = io.BytesIO(source.read_bytes())
                if image.info.get("progressive"):
                    image.save(content := io.BytesIO(), "jpeg", quality="keep")
            (folder / f"class{label}").mkdir(parents=True)
            for copy in range(128):
                (folder / f"class{label}/{source.stem}_{copy}.JPEG").write_bytes(content.getvalue())

    return made("data/camera", make)


def photos_as(data: Path, kind: str) -> Path:
    """4 copies of each ImageNet photo in class folders, saved by Pillow in another format."""
    formats: dict[str, tuple[str, dict[str, object]]] = {
        "PNG": ("png", {}),
        "progressive JPEG": ("jpeg", {"progressive": True, "quality": "keep"}),
        "WebP": ("webp", {"quality": 90}),
        "TIFF": ("tiff", {"compression": "tiff_lzw"}),
    }
    ending, options = formats[kind]

    def convert(folder: Path) -> None:
        for source in _find(data, "imagenet-photos/*.JPEG"):
            content = io.BytesIO()
            Image.open(source).save(content, ending, **options)
            label = folder / source.name.split("_")[0]
            label.mkdir(parents=True, exist_ok=True)
            for copy in range(4):
                (label / f"{source.stem}_{copy}.{ending}").write_bytes(content.getvalue())

    return made(f"data/photos-as-{ending}", convert)


def tiny(data: Path) -> Path:
    """10 copies of each Tiny ImageNet training picture, in class folders."""
    sources = _find(data, "tiny-imagenet-200/train/*/images/*.JPEG")
    pictures = [(source.parents[1].name, source) for source in sources]
    return made("data/tiny", lambda folder: _copy_into_classes(pictures, 10, folder))


def _variant(source: Path, kind: str, options: dict[str, object]) -> str:
    return "-".join([f"data/{source.name}", kind, *(f"{name}={value}" for name, value in options.items())])


def packed(source: Path, build: Path | None = None, **options: object) -> Path:
    """`source` as this build of lumi-pack, or another `build`, packs it, with `options` as flags."""
    kind, build = ("other-pack", build) if build else ("pack", Path(os.environ["LUMI_PACK_BUILD"]))
    library = build / "src/liblumi_pack.so"
    flags = [f"--{name}={value}" for name, value in options.items()]

    def pack(folder: Path) -> None:
        command = [build / "bin/lumi-pack", "pack", source, folder, *flags]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    return made(_variant(source, kind, options), pack, hashlib.sha256(library.read_bytes()).hexdigest())


def converted(source: Path, peer: str, **options: object) -> Path:
    """A folder with `source` in the format of `peer`, written by that peer's `convert`."""

    def convert(folder: Path) -> None:
        folder.mkdir()
        command, variables = peer_command(peer)
        arguments = json.dumps({"source": str(source), "folder": str(folder), **options})
        subprocess.run([*command, "convert", arguments], env=variables, check=True)

    return made(_variant(source, peer, options), convert)


def squashed(source: Path) -> Path:
    """A folder with data.sqfs, as `mksquashfs` makes it by default."""

    def squash(folder: Path) -> None:
        folder.mkdir()
        subprocess.run(["mksquashfs", source, folder / "data.sqfs"], check=True, stdout=subprocess.DEVNULL)

    return made(_variant(source, "squashfs", {}), squash)


def stored_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
