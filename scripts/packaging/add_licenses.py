"""Adds the licences of the libraries in an unpacked wheel, from Debian's packages of them."""

import re
import shutil
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

# These are compiled in, so they leave no file to find them by.
COMPILED_IN = [
    "libcli11-dev",
    "libeigen3-dev",
    "libfast-float-dev",
    "libhwy-dev",
    "nlohmann-json3-dev",
]
COMMON_LICENSES = Path("/usr/share/common-licenses")

PREFACE = """\
covey itself is under the MIT licence. This wheel also holds the libraries below, unchanged, each
under the terms in the file of its name. Those in covey.libs are loaded at run time, and may be
replaced by other builds. The source of each is at https://snapshot.debian.org/package/SOURCE/.

"""


def query(*arguments: str) -> str:
    return subprocess.check_output(["dpkg-query", *arguments], text=True)


def package_of(library: Path) -> str:
    original = re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name)  # auditwheel adds a hash
    folder = sysconfig.get_config_var("MULTIARCH")  # not a cross-compiler's copy
    return query("--search", f"*/{folder}/{original}").split(":")[0]


def main(wheel: Path) -> None:
    [info] = wheel.glob("*.dist-info")
    folder = info / "licenses" / "bundled"
    folder.mkdir(parents=True)
    packages = {package_of(library) for library in (wheel / "covey.libs").iterdir()}
    lines = []
    for package in sorted(packages.union(COMPILED_IN)):
        terms = Path("/usr/share/doc", package, "copyright").read_text()
        (folder / f"{package}.txt").write_text(terms)
        for text in COMMON_LICENSES.iterdir():
            if re.search(rf"common-licenses/{re.escape(text.name)}(?![-\w]|\.\d)", terms):
                shutil.copy(text, folder)
        lines.append(query("-Wf", f"{package}: ${{source:Package}}/${{source:Version}}\n", package))
    files = {file.name: file for file in metadata.files("nanobind") or []}
    robin_map = files["robin_map.h"].read_text().partition("*/")[0]  # nanobind's hash table
    (folder / "nanobind.txt").write_text(files["LICENSE"].read_text() + robin_map)
    lines.append("nanobind: https://pypi.org/project/nanobind/\n")
    (folder / "README.txt").write_text(PREFACE + "".join(lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
