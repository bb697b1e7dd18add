"""What a suite is written with."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Data = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    """``run`` is timed. ``objective`` judges its result afterwards, the same way for everyone."""

    run: Callable[[], Any]
    objective: Callable[[Any], float]


@dataclass(frozen=True)
class Case:
    """One row of a suite's ``CASES``.

    ``make_data`` runs once. Each contender then sets up its trial in a process of its own, so it
    imports its library inside the function. Contenders whose names start with "covey" are not
    peers.
    """

    name: str
    description: str
    make_data: Callable[[], Data]
    contenders: Mapping[str, Callable[[Data], Trial]]
    target: float = 2.0


class Unavailable(Exception):
    """Raised to skip a case or a contender, with the reason."""


def threads() -> int:
    return int(os.environ["OMP_NUM_THREADS"])


def data_folder() -> Path:
    """The folder of public data sets given by ``--data``."""
    if not os.environ.get("COVEY_DATA"):
        raise Unavailable("needs --data")
    return Path(os.environ["COVEY_DATA"])
