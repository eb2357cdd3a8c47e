"""The last step of tools/wheel: puts conda's libraries and their licences into a wheel that links to them."""

import argparse
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.hash import ELFHashTable

SYSTEM = re.compile(r"(ld-linux.*|lib(c|dl|gcc_s|m|pthread|rt|stdc\+\+))\.so")
BINUTILS = "x86_64-conda-linux-gnu-"

# Libraries that others link for a feature that lumi-pack never reaches, with the names of their functions.
# Each would cost files, megabytes or a licence. One small library stands in for all, and aborts if called.
LEFT_OUT = {
    # OpenCV's linear algebra
    "libcblas": r"cblas_\w+",
    "liblapack": r"[cdsz][a-z]+_",
    # The codecs of AVIF, JPEG XL and JPEG 2000, which lumi-pack does not hand to OpenCV
    "libaom": r"aom_\w+",
    "libdav1d": r"dav1d_\w+",
    "librav1e": r"rav1e_\w+",
    "libSvtAv1Enc": r"svt_\w+",
    "libjxl": r"Jxl\w+",
    "libjxl_threads": r"Jxl\w+",
    "libopenjp2": r"opj_\w+",
    # libarchive's xar format
    "libxml2": r"xml\w+",
    # It is GPL. With LUMI_PACK_WITHOUT_LZO, a SquashFS image that needs it is refused.
    "liblzo2": r"_*lzo\w+",
}
STAND_IN = "liblumi_pack_left_out.so"
STAND_IN_SOURCE = r"""
#include <stdio.h>
#include <stdlib.h>
#define LEFT_OUT(name) void name(void) { fputs("lumi-pack: cannot call " #name "\n", stderr); abort(); }
"""

# All that conda's libraries need from a C++ runtime newer than GCC 12's. It aborts, so the stand-in serves.
TERMINATE = "__cxa_call_terminate"

# auditwheel expects these from the system, and bundles them only under another name.
RENAMED = {"libz.so.1": "libzlib.so.1"}

# They are compiled into lumi-pack's own files.
HEADER_ONLY = {"cli11", "nlohmann_json", "pybind11"}


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def imports(binary: Path) -> dict[str, str]:
    """The symbols that `binary` takes from others, each with its version or ""."""
    return dict(line.partition("@")[::2] for line in run(BINUTILS + "nm", "-Duj", binary).split())


def take_terminate_from_stand_in(binary: Path) -> None:
    newer, older = "CXXABI_1.3.15", "CXXABI_1.3.13"
    if [name for name, version in imports(binary).items() if version == newer] != [TERMINATE]:
        return
    run("patchelf", "--clear-symbol-version", TERMINATE, binary)
    # patchelf leaves the version in the list of those that the runtime must have.
    data = bytearray(binary.read_bytes())
    elf = ELFFile(io.BytesIO(data))
    hashes = [ELFHashTable.elf_hash(version).to_bytes(4, "little") for version in (newer, older)]
    for name, (old, new) in {".dynstr": (newer.encode(), older.encode()), ".gnu.version_r": hashes}.items():
        section = elf.get_section_by_name(name)
        start = section["sh_offset"] + section.data().index(old)
        data[start : start + len(old)] = new
    binary.write_bytes(data)
    run("patchelf", "--add-needed", STAND_IN, binary)


def build_stand_in(functions: dict[str, str], stage: Path) -> None:
    source, versions = stage / "left_out.c", stage / "left_out.map"
    source.write_text(STAND_IN_SOURCE + "".join(f"LEFT_OUT({name})\n" for name in sorted(functions)))
    versions.write_text("".join(f"{version} {{}};\n" for version in sorted({*functions.values()} - {""})))
    flags = "-shared", "-fPIC", "-s", f"-Wl,-soname,{STAND_IN},--version-script,{versions}"
    run(os.environ["CC"], *flags, "-o", stage / STAND_IN, source)


def stage_libraries(binaries: list[Path], prefixes: list[Path], stage: Path) -> set[str]:
    """Copies the libraries that `binaries` need, directly or not, into `stage`. Returns their real names."""
    staged: dict[str, str] = {}
    left_out = {TERMINATE: ""}
    pending = list(binaries)
    while pending:
        user = pending.pop()
        for name in run("patchelf", "--print-needed", user).split():
            if functions := LEFT_OUT.get(name.split(".")[0]):
                left_out.update(item for item in imports(user).items() if re.fullmatch(functions, item[0]))
                run("patchelf", "--replace-needed", name, STAND_IN, user)
            if name in RENAMED:
                run("patchelf", "--replace-needed", name, RENAMED[name], user)
            if functions or SYSTEM.match(name) or name in staged or user.parent / name in binaries:
                continue
            found = [prefix / "lib" / name for prefix in prefixes if (prefix / "lib" / name).exists()]
            if not found:
                sys.exit(f"{user.name} needs {name}: add its package to tools/wheel")
            copy = stage / RENAMED.get(name, name)
            # Before patchelf, whose output strip can break.
            run(BINUTILS + "strip", "--strip-unneeded", "-o", copy, found[0])
            # A link may belong to another package than its target, as libgomp's does.
            staged[name] = found[0].resolve().name
            pending.append(copy)
        take_terminate_from_stand_in(user)
    build_stand_in(left_out, stage)
    return set(staged.values())


def licences(libraries: set[str], prefixes: list[Path]) -> str:
    """A list of the packages that `libraries` came from, then each one's licence files."""
    records = [json.loads(path.read_text()) for p in prefixes for path in p.glob("conda-meta/*.json")]
    summary = ["This wheel holds code from these conda-forge packages. Each one's recipe names its source.\n"]
    texts = []
    for record in sorted(records, key=lambda record: record["name"]):
        files = sorted(name for name in libraries if f"lib/{name}" in record["files"])
        if not files and record["name"] not in HEADER_ONLY:
            continue
        package = Path(record["extracted_package_dir"])
        # The second folder has those of the code that a package links statically.
        folders = package / "info/licenses", package / "share/licenses"
        paths = [path for folder in folders for path in sorted(folder.rglob("*")) if path.is_file()]
        if record["name"] == "libgomp":
            # It has only its exception to the GPL 3, whose text patchelf has.
            (patchelf,) = (Path(r["extracted_package_dir"]) for r in records if r["name"] == "patchelf")
            paths.append(patchelf / "info/licenses/COPYING")
        if not paths:
            sys.exit(f"{package} has no licence file")
        summary.append(f"{package.name}: {record['license']} ({', '.join(files) or 'headers'})")
        for path in paths:
            texts.append(f"\n===== {record['name']}: {path.name} =====\n\n{path.read_text(errors='replace')}")
    return "\n".join(summary + texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("dist", type=Path, help="the folder for the result")
    parser.add_argument("platform", help="a manylinux tag")
    parser.add_argument(
        "prefixes", type=Path, nargs="+", help="the conda environments that have the libraries"
    )
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        run("wheel", "unpack", "-d", work, args.wheel)
        (tree,) = work.iterdir()
        stage = work / "stage"
        stage.mkdir()

        binaries = [*tree.glob("lumi_pack/*.so*"), tree / "lumi_pack/lumi-pack"]
        libraries = stage_libraries(binaries, args.prefixes, stage)
        # auditwheel takes the libraries from where the dynamic linker would.
        for binary in binaries:
            run("patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN:{stage}", binary)
        (folder,) = tree.glob("*.dist-info/licenses")
        (folder / "BUNDLED.txt").write_text(licences(libraries, args.prefixes), encoding="utf-8")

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
