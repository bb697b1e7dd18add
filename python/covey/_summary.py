"""What a fit reports, as a plain object that can be pickled."""

from __future__ import annotations

import warnings
from types import SimpleNamespace

from sklearn.exceptions import ConvergenceWarning

from covey import _core


def summarize(summary: _core.FitSummary) -> SimpleNamespace:
    """Issues the fit's warnings, and copies the summary for an estimator's ``summary_``."""
    for message in summary.warnings:
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    names = (name for name in dir(summary) if not name.startswith("_"))
    return SimpleNamespace(**{name: getattr(summary, name) for name in names})
