"""Runs the examples of README, CONTRIBUTING and docs/, and the programs in examples/.

A page's fenced blocks run in order, in a scratch folder that holds a copy of examples/:

- ``python`` blocks share one namespace.
- ``sh`` blocks run in bash. So do the ``$`` lines of a ``console`` block, whose output must be what
  the block shows: ``...`` stands for any text, and numbers must agree to four digits.
- A ``cpp`` block is ``#include`` lines and statements, and stands alone.
- A ``json`` block must parse and, if it is a model file, load.
- ``text`` and ``cmake`` blocks are not programs.

The one exception is a shell command that installs, builds, tests or measures, as `SET_UP` lists
them: this test cannot run inside itself. Of those, only the paths that they name are checked.
"""

import json
import math
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import covey
from support import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")])
SET_UP = re.compile(
    r"(\w+=\S* +)*(\S*/bin/)?((python3? )?(scripts|benchmarks|tests|\.ci)/"
    r"|python3? -m (venv|build|pip) "
    r"|(pip|pytest|cmake|ctest|git|sudo|apt-get|brew|source|auditwheel) )"
)
CHECKOUT_PATH = re.compile(r"(?<![\w/.])(?:scripts|benchmarks|tests|examples|\.ci)/[\w./-]*")
NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")


class Block(NamedTuple):
    page: Path
    line: int  # of the opening fence
    language: str
    code: str

    @property
    def place(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    for found in re.finditer(r"^( *)```(\S*)\n(.*?)^\1```$", text, re.MULTILINE | re.DOTALL):
        code = re.sub(f"(?m)^{found[1]}", "", found[3])
        yield Block(page, text.count("\n", 0, found.start()) + 1, found[2], code)


def run(command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", input="", **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def run_shell(script):
    lines = re.sub(r"\\\n", "", script).splitlines()
    for line in filter(SET_UP.match, lines):
        for path in CHECKOUT_PATH.findall(line):
            assert (ROOT / path).exists(), f"{line!r} names {path}, which does not exist"
    kept = "\n".join(line for line in lines if not SET_UP.match(line))
    return run(["bash", "-e", "-o", "pipefail", "-c", kept])


def shows(shown, output):
    """Whether `output` is as `shown`, apart from white space, `...` and late digits."""
    parts = [NUMBER.split(" ".join(part.split())) for part in shown.split("...")]
    pattern = ".*?".join(NUMBER.pattern.join(map(re.escape, part[::2])) for part in parts)
    found = re.fullmatch(pattern, " ".join(output.split()))
    numbers = [float(number) for part in parts for number in part[1::2]]
    return found is not None and all(
        math.isclose(float(got), number, rel_tol=5e-4)
        for got, number in zip(found.groups(), numbers, strict=True)
    )


def run_console(transcript):
    before, *steps = re.split(r"(?m)^\$ ((?:.*\\\n)*.*)\n", transcript)
    assert steps and not before, "a console block starts with '$ '"
    for command, shown in zip(steps[::2], steps[1::2], strict=True):
        output = run_shell(command)
        if shown and not SET_UP.match(command):
            assert shows(shown, output), f"{command} printed\n{output}"


def check_json(text):
    if "format_version" in json.loads(text):
        Path("block.json").write_text(text, encoding="utf-8")
        covey.load("block.json")


def cpp_source(blocks):
    """One program for all blocks, since the headers take the time. Its argument picks one."""
    includes, branches = ["#include <string_view>"], []
    for block in blocks:
        includes += re.findall(r"(?m)^#include.*", block.code)
        body = re.sub(r"(?m)^#include.*", "", block.code)
        branches.append(
            f'if (argv[1] == std::string_view("{block.place}")) {{\n'
            f'#line {block.line + 1} "{block.page}"\n{body}return 0;\n}}'
        )
    return "\n".join([*includes, "int main(int, char** argv) {", *branches, "return 1;\n}\n"])


@pytest.fixture(scope="session")
def cpp_build(request, program, tmp_path_factory):
    """A function that builds a target against the installed library, and gives its folder."""
    folder = tmp_path_factory.mktemp("cpp")
    tests = [item for item in request.session.items if item.originalname == "test_a_page_runs"]
    pages = [test.callspec.params["page"] for test in tests]
    blocks = [block for page in pages for block in blocks_of(page) if block.language == "cpp"]
    (folder / "blocks.cpp").write_text(cpp_source(blocks), encoding="utf-8")
    (folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\n"
        "project(docs LANGUAGES CXX)\n"
        "find_package(covey REQUIRED)\n"
        "add_executable(blocks blocks.cpp)\n"
        "target_link_libraries(blocks PRIVATE covey::covey)\n"
        f'add_subdirectory("{ROOT}/examples/cpp" examples)\n'
    )
    prefix, build = folder / "prefix", folder / "build"

    def make(target):
        if not build.exists():
            run(["cmake", "--install", Path(program).parents[1], "--prefix", prefix])
            run(["cmake", "-S", folder, "-B", build, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}"])
        run(["cmake", "--build", build, "--target", target])
        return build

    return make


@pytest.fixture
def scratch(program, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for folder in (Path(sys.executable).parent, Path(program).parent):
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(Path(covey.__file__).parents[1]))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_runs(page, scratch, cpp_build):
    namespace = {"__name__": "__main__"}
    for block in blocks_of(page):
        print(block.place)
        match block.language:
            case "python":
                exec(compile("\n" * block.line + block.code, page, "exec"), namespace)
            case "sh":
                run_shell(block.code)
            case "console":
                run_console(block.code)
            case "cpp":
                run([cpp_build("blocks") / "blocks", block.place])
            case "json":
                check_json(block.code)
            case language:
                assert language in ("text", "cmake"), f"{block.place} needs a known language"


@pytest.mark.parametrize("name", sorted(path.name for path in ROOT.glob("examples/*.py")))
def test_a_python_program_runs(name, scratch, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(f"examples/{name}", run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("examples/cpp/*.cpp")))
def test_a_cpp_program_runs(name, scratch, cpp_build):
    assert run([cpp_build(name) / "examples" / name])


def test_links_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
        return {re.sub(r"[^\w -]", "", heading).replace(" ", "-").lower() for heading in headings}

    broken = []
    for page in PAGES:
        prose = re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
    assert not broken


def test_shown_output_is_compared():
    assert shows("SSE  1.2346\n...\nk 3\n", "SSE 1.23456\nrows 7\nk 3\n")
    assert not shows("SSE 1.24", "SSE 1.23")
    assert not shows("SSE 1.23", "SSE 1.23\nk 3")
