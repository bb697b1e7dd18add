"""The record of a fit's iterations."""

from __future__ import annotations

import math
import sys
from collections import deque


class ConvergenceMonitor:
    """Holds ``history``, the objective before each iteration, and their number, ``iter``.

    ``converged`` is false for a fit that only ran out of iterations. To stop by a rule of your own,
    override it in a subclass and assign an instance to the model's ``monitor_`` before ``fit``.
    """

    def __init__(self, tol: float, n_iter: int, verbose: bool) -> None:
        self.tol = tol
        self.n_iter = n_iter
        self.verbose = verbose
        self.history: deque[float] = deque()
        self._reset()

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(converged={self.converged}, iter={self.iter}, tol={self.tol})"
        )

    def _reset(self) -> None:
        self.iter = 0
        self.history.clear()
        self._verdict: bool | None = None

    def report(self, log_prob: float) -> None:
        """Records one iteration and, if ``verbose``, prints it to standard error."""
        self.iter += 1
        if self.verbose:
            gain = log_prob - self.history[-1] if self.history else math.nan
            print(f"{self.iter:10d} {log_prob:16.8f} {gain:+16.8f}", file=sys.stderr)
        self.history.append(log_prob)
        self._verdict = None

    @property
    def converged(self) -> bool:
        if self._verdict is not None:
            return self._verdict
        return len(self.history) > 1 and abs(self.history[-1] - self.history[-2]) < self.tol
