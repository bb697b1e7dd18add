"""What a suite is written with."""

from __future__ import annotations

import ctypes
import math
import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
BUILD = Path(os.environ.get("COVEY_BUILD", ROOT / "build/dev"))

#: A case's inputs. The harness adds "scratch", a folder that lasts as long as they do.
Data = dict[str, Any]


def no_objective(_: Any) -> float:
    return math.nan


@dataclass(frozen=True)
class Trial:
    """``run`` is timed. ``objective`` judges its result afterwards, the same way for everyone."""

    run: Callable[[], Any]
    objective: Callable[[Any], float] = no_objective


@dataclass(frozen=True)
class Command:
    """A program, timed from its start to its end. ``objective`` judges its standard output."""

    arguments: Sequence[object]
    objective: Callable[[str], float] = no_objective


@dataclass(frozen=True)
class SelfTimed:
    """A program that takes the case's patience as a last argument, and prints a result as JSON."""

    arguments: Sequence[object]


Contender = Callable[[Data], Trial | Command | SelfTimed]


@dataclass(frozen=True)
class Case:
    """One row of a suite's ``CASES``.

    ``make_data`` runs once. Each contender has a process of its own, so it imports its library
    inside the function. Contenders whose names start with "covey" are not peers.
    """

    name: str
    description: str
    make_data: Callable[[], Data]
    contenders: Mapping[str, Contender]
    target: float = 2.0
    #: Cases that give the same text here share one call of ``make_data``.
    inputs: str = ""
    #: Runs go on for a twentieth of these seconds, and until there are three or all are spent.
    patience: float = 2.0


class Unavailable(Exception):
    """Raised to skip a case or a contender, with the reason."""


def threads() -> int:
    return int(os.environ["OMP_NUM_THREADS"])


def data_folder() -> Path:
    """The folder of public data sets given by ``--data``."""
    if not os.environ.get("COVEY_DATA"):
        raise Unavailable("needs --data")
    return Path(os.environ["COVEY_DATA"])


def native_library(name: str, *flags: str) -> ctypes.CDLL:
    """``native/NAME.cxx``, built for this very machine."""
    source, library = ROOT / f"benchmarks/native/{name}.cxx", ROOT / f"build/{name}.so"
    if not library.exists() or library.stat().st_mtime < source.stat().st_mtime:
        library.parent.mkdir(exist_ok=True)
        command = [os.environ.get("CXX", "c++"), "-std=c++20", "-O3", "-march=native", "-fopenmp"]
        command += ["-shared", "-fPIC", str(source), *flags, "-o", str(library)]
        if (built := subprocess.run(command, capture_output=True, text=True)).returncode != 0:
            raise Unavailable(f"{source.name} does not build: {built.stderr.strip()[:200]}")
    return ctypes.CDLL(str(library))
