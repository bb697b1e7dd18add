"""What a fit reports: warnings, and a plain object that can be pickled."""

from __future__ import annotations

import functools
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import SimpleNamespace

from sklearn.exceptions import ConvergenceWarning

from covey import _core

_PACKAGE = os.path.dirname(__file__) + os.sep
_QUIET = ContextVar("quiet", default=False)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warns at the line from which covey was called."""
    if _QUIET.get():
        return
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def quietly() -> Iterator[None]:
    """Silences ``warn`` on this thread. ``warnings.catch_warnings`` would silence all threads."""
    token = _QUIET.set(True)
    try:
        yield
    finally:
        _QUIET.reset(token)


def summarize(summary: _core.FitSummary) -> SimpleNamespace:
    """Issues the fit's warnings, and copies the summary for an estimator's ``summary_``."""
    for message in summary.warnings:
        warn(message, ConvergenceWarning)
    summary_type: type = type(summary)
    return SimpleNamespace(**{name: getattr(summary, name) for name in _fields(summary_type)})


@functools.cache
def _fields(summary_type: type) -> list[str]:
    return [name for name in dir(summary_type) if not name.startswith("_")]
