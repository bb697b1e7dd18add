"""The two references name everything that is public, and nothing that is gone."""

import importlib
import inspect
import pkgutil
import re

import pytest

import covey
from support import ROOT

MODULES = ["covey"] + [
    f"covey.{module.name}"
    for module in pkgutil.iter_modules(covey.__path__)
    if module.name[0] != "_"
]
HEADERS = sorted(ROOT.glob("include/covey/*.h"))


def names_in(text):
    """The first word of each piece of code."""
    return {
        found[1] for code in re.findall(r"`([^`]+)`", text) if (found := re.match(r"(\w+)", code))
    }


def section(module):
    page = (ROOT / "docs/python.md").read_text()
    found = re.search(rf"(?ms)^## [^\n]*`{re.escape(module)}`(.*?)(?=^## |\Z)", page)
    assert found, f"docs/python.md has no section for {module}"
    return found[1]


def own_members(cls):
    """The public methods and properties that covey's own code gives a class."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("covey")]
    return {
        name
        for base in ours
        for name, member in vars(base).items()
        if inspect.isroutine(member) or isinstance(member, property)
        if name[0] != "_" and not re.fullmatch(r"set_\w+_request", name)
    }


@pytest.mark.parametrize("name", MODULES)
def test_the_python_reference_is_complete(name):
    module, text = importlib.import_module(name), section(name)
    public = {name: getattr(module, name) for name in module.__all__}
    public = {name: value for name, value in public.items() if not inspect.ismodule(value)}
    members = set().union(*(own_members(v) for v in public.values() if inspect.isclass(v)))
    assert not (public.keys() | members) - names_in(text)
    listed = names_in(" ".join(re.findall(r"(?m)^\|([^|]*)\|", text)))
    assert not listed - public.keys() - members
    assert all(value.__doc__ for value in public.values())


def test_the_cpp_reference_is_complete():
    page = (ROOT / "docs/cpp.md").read_text()
    rows = dict(re.findall(r"(?m)^\| \[(\w+\.h)\]\S+ \|(.*)", page))
    assert sorted(rows) == [header.name for header in HEADERS]
    for header in HEADERS:
        code = re.sub(r"//.*", "", header.read_text())
        functions = re.findall(
            r"(?m)^(?!struct|class|enum|using|template)\w[^=(\n]*?\b(\w+)\(", code
        )
        classes = re.findall(r"(?m)^class (\w+)[^;]*?\{", code)
        named = names_in(rows[header.name])
        assert not {*functions, *classes} - named, header.name
        assert not named - set(re.findall(r"\w+", code)), header.name
