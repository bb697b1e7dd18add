"""The EM loop, for a model of your own."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import TypeVar

from covey import _core
from covey._summary import summarize
from covey._validation import as_choice, as_float, as_int

__all__ = ["run_em"]

Model = TypeVar("Model")
Statistics = TypeVar("Statistics")


def run_em(
    model: Model,
    collect: Callable[[Model], tuple[Statistics, float]],
    update: Callable[[Model, Statistics], Model],
    *,
    max_iter: int = 1000,
    tol: float = 1e-6,
    rule: str = "remaining_gain",
) -> tuple[Model, SimpleNamespace]:
    """Fits any model by EM, starting from ``model``.

    Parameters
    ----------
    collect : callable
        The E-step. ``collect(model)`` returns the expected statistics, and the model's
        log-likelihood (plus its log-prior, if it has one).
    update : callable
        The M-step. ``update(model, statistics)`` returns the next model.
    max_iter : int
    tol : float
        In the units of the objective. With 0, exactly ``max_iter`` iterations run.
    rule : {"remaining_gain", "last_gain"}
        What must fall below ``tol``: the extrapolated gain still to come, or the last change.

    Returns
    -------
    model
    summary
        With ``converged``, ``iterations`` and ``objective_history``.
    """

    def step() -> float:
        nonlocal model
        statistics, objective = collect(model)
        model = update(model, statistics)
        return float(objective)

    summary = _core.iterate_em(
        step,
        as_int("max_iter", max_iter),
        as_float("tol", tol),
        as_choice("rule", rule, _core.StoppingRule),
    )
    return model, summarize(summary)
