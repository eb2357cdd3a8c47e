"""The last step of tools/wheel: puts conda's libraries and their licences into a wheel that links to them."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

SYSTEM = re.compile(r"(ld-linux.*|lib(c|dl|gcc_s|m|pthread|resolv|rt|stdc\+\+))\.so")

# The wheel's libraries link these, but a stand-in takes their place, all of whose functions fail. LZO is GPL,
# and our SquashFS reader names the cause. The others are libavif's encoders; it decodes with dav1d.
LEFT_OUT = re.compile(r"lib(lzo2|aom|rav1e|SvtAv1Enc)\.so")
STAND_IN = "liblumi_pack_left_out.so"

# auditwheel expects zlib from the system, and bundles it only under another name.
RENAMED = {"libz.so.1": "libzlib.so.1"}

# Lustre counts files and is slow to open them, so the modules of these packages share one zip. Those that
# hold public classes stay outside, for editors and type checkers.
ZIPPED_PACKAGES = ["_loading", "_translate", "_workers"]
NOT_ZIPPED = {"__init__.py", "loader.py", "samplers.py"}
MODULES = "_modules.zip"

# They are compiled into lumi-pack's own files.
LINKED_IN = {"cli11", "libarchive", "libhwy", "libstdcxx", "nlohmann_json", "pybind11", "yaml-cpp-static"}


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def symbols(library: Path, which: str) -> set[str]:
    return set(run("x86_64-conda-linux-gnu-nm", "--dynamic", "--format=just-symbols", which, library).split())


def stage_libraries(binaries: list[Path], prefix: Path, stage: Path) -> set[str]:
    """Copies the libraries that `binaries` need, directly or not, into `stage`. Returns their real names."""
    staged = set()
    lacking: set[str] = set()
    pending = list(binaries)
    while pending:
        user = pending.pop()
        for name in run("patchelf", "--print-needed", user).split():
            if LEFT_OUT.match(name):
                lacking |= symbols(user, "--undefined-only") & symbols(
                    prefix / "lib" / name, "--defined-only"
                )
                run("patchelf", "--replace-needed", name, STAND_IN, user)
                continue
            copy = stage / RENAMED.get(name, name)
            if copy.name != name:
                run("patchelf", "--replace-needed", name, copy.name, user)
            if SYSTEM.match(copy.name) or copy.exists():
                continue
            original = (prefix / "lib" / name).resolve(strict=True)
            # Before patchelf, whose output strip can break.
            run("x86_64-conda-linux-gnu-strip", "--strip-unneeded", "-o", copy, original)
            staged.add(original.name)
            pending.append(copy)
    source = "".join(f"int {name}(void) {{ return -1; }}\n" for name in sorted(lacking))
    compile_c = [os.environ["CC"], "-shared", "-fPIC", "-s", f"-Wl,-soname,{STAND_IN}", "-xc", "-"]
    subprocess.run([*compile_c, "-o", stage / STAND_IN], input=source, text=True, check=True)
    return staged


def zip_modules(package: Path, python: Path) -> None:
    """Python caches no bytecode for a zip, so that of the wheel's `python` goes in beside the sources."""
    folders = [package / name for name in ZIPPED_PACKAGES]
    sources = sorted(
        path for folder in folders for path in folder.glob("*.py") if path.name not in NOT_ZIPPED
    )
    options = "-q", "-b", "--invalidation-mode=unchecked-hash", "-s", package.parent
    run(python, "-m", "compileall", *options, *sources)
    with zipfile.ZipFile(package / MODULES, "w") as archive:
        for path in sources + [source.with_suffix(".pyc") for source in sources]:
            archive.write(path, path.relative_to(package))
            path.unlink()
    for folder in folders:
        with (folder / "__init__.py").open("a") as file:
            file.write(
                f'\n__path__.append(__path__[0].removesuffix("{folder.name}") + "{MODULES}/{folder.name}")\n'
            )


def licences(libraries: set[str], prefix: Path, opencv: Path) -> str:
    """A list of the packages that the wheel has code from, then each one's licence files."""
    records = {r["name"]: r for r in (json.loads(p.read_text()) for p in prefix.glob("conda-meta/*.json"))}
    summary = [
        "This wheel holds code from OpenCV, and from conda-forge packages whose recipes name the source.\n",
        f"opencv-{opencv_version(opencv)}-source: Apache-2.0 (linked in)",
    ]
    texts = [("opencv", path) for path in sorted(opencv.glob("share/licenses/*/*"))]
    for name, record in sorted(records.items()):
        files = sorted(file for file in libraries if f"lib/{file}" in record["files"])
        if not files and name not in LINKED_IN:
            continue
        package = Path(record["extracted_package_dir"])
        # The second folder has those of the code that a package links statically.
        folders = package / "info/licenses", package / "share/licenses"
        paths = [path for folder in folders for path in sorted(folder.rglob("*")) if path.is_file()]
        if name == "libstdcxx":
            # It has only its exception to the GPL 3, whose text patchelf has.
            paths.append(Path(records["patchelf"]["extracted_package_dir"], "info/licenses/COPYING"))
        if not paths:
            sys.exit(f"{package} has no licence file")
        summary.append(f"{package.name}: {record['license']} ({', '.join(files) or 'linked in'})")
        texts += [(name, path) for path in paths]
    summary += [
        f"\n===== {name}: {path.name} =====\n\n{path.read_text(errors='replace')}" for name, path in texts
    ]
    return "\n".join(summary)


def opencv_version(prefix: Path) -> str:
    header = (prefix / "include/opencv4/opencv2/core/version.hpp").read_text()
    return ".".join(re.findall(r"#define CV_VERSION_(?:MAJOR|MINOR|REVISION) +(\d+)", header))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("dist", type=Path, help="the folder for the result")
    parser.add_argument("platform", help="a manylinux tag")
    parser.add_argument("libraries", type=Path, help="the conda environment that has the libraries")
    parser.add_argument("opencv", type=Path, help="where OpenCV is installed")
    parser.add_argument("python", type=Path, help="the interpreter that the wheel is for")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        run("wheel", "unpack", "-d", work, args.wheel)
        (tree,) = work.iterdir()
        stage = work / "stage"
        stage.mkdir()

        binaries = [*tree.glob("lumi_pack/*.so*"), tree / "lumi_pack/lumi-pack"]
        libraries = stage_libraries(binaries, args.libraries, stage)
        # auditwheel takes the libraries from where the dynamic linker would.
        for binary in binaries:
            run("patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN:{stage}", binary)
        (folder,) = tree.glob("*.dist-info/licenses")
        (folder / "BUNDLED.txt").write_text(
            licences(libraries, args.libraries, args.opencv), encoding="utf-8"
        )

        zip_modules(tree / "lumi_pack", args.python)

        run("wheel", "pack", "-d", work, tree)
        run(
            "auditwheel",
            "repair",
            "--plat",
            args.platform,
            "--only-plat",
            "-w",
            work / "repaired",
            work / args.wheel.name,
        )
        (wheel,) = (work / "repaired").iterdir()
        args.dist.mkdir(exist_ok=True)
        print(shutil.move(wheel, args.dist / wheel.name))


if __name__ == "__main__":
    main()
