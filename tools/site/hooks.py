"""MkDocs' hooks. They add what lies outside docs/, and the references of the command and of C++."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
# The site has the repository's own folders, so that one link works in both.
SHOWN = ["*.md", "LICENSE", "docs/**/*.*", "bench/README.md", "examples/**/*.*", "tools/site/site.css"]


def on_files(files, config):
    themes = [file for file in files if file.src_dir != config.docs_dir]
    paths = sorted(path.relative_to(ROOT) for pattern in SHOWN for path in ROOT.glob(pattern))
    own = [File(str(path), str(ROOT), config.site_dir, False) for path in paths if path.suffix != ".pyc"]
    return Files([*themes, *own, *doxygen_files(config)])


def doxygen_files(config):
    with tempfile.TemporaryDirectory() as folder:
        settings = f'@INCLUDE = tools/site/Doxyfile\nOUTPUT_DIRECTORY = "{folder}"\n'
        subprocess.run(["doxygen", "-"], input=settings, text=True, cwd=ROOT, check=True)
        return [
            File.generated(config, str(path.relative_to(folder)), content=path.read_bytes())
            for path in Path(folder).rglob("*.*")
        ]


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri == "docs/api/command.md":
        listed = re.search(r"subcommands:\n(.*?)\n\n", help_of("lumi-pack").lower(), re.DOTALL)[1]
        commands = re.findall(r"^  (\w+) ", listed, re.MULTILINE)
        markdown += section("lumi-pack", help_of("lumi-pack"))
        markdown += "".join(section(command, help_of("lumi-pack", command)) for command in commands)
        return markdown + section("The doctor", help_of(sys.executable, "-m", "lumi_pack.doctor"))
    if page.file.src_uri == "docs/api/cpp.md":
        return markdown + "\nSee [all classes and functions](../../cpp/namespacelumi__pack.html).\n"
    return markdown


def help_of(*command):
    return subprocess.check_output([*command, "--help"], text=True)


def section(title, text):
    return f"\n## {title}\n\n```text\n{text.strip()}\n```\n"
