"""EM one step at a time, for subclasses that override hmmlearn's fitting hooks."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning

from covey import _core
from covey._summary import warn
from covey._symbols import UNKNOWN
from covey._validation import Doubles
from covey.hmm._inference import Inference
from covey.hmm._monitor import ConvergenceMonitor
from covey.hmm._sequences import Sequences, join

FIT_HOOKS = (
    "_init",
    "_compute_log_likelihood",
    "_compute_likelihood",
    "_initialize_sufficient_statistics",
    "_accumulate_sufficient_statistics",
    "_do_mstep",
)
Statistics = dict[str, Any]


class Deferred(np.lib.mixins.NDArrayOperatorsMixin):
    """An array that is computed when it is first read, since most hooks never read it."""

    def __init__(self, compute: Callable[[], Doubles]) -> None:
        self._compute = compute

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._compute(), dtype) if copy else np.asarray(self._compute(), dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        arrays = (x._compute() if isinstance(x, Deferred) else x for x in inputs)
        return getattr(ufunc, method)(*arrays, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._compute(), name)

    def __getitem__(self, index: Any) -> Any:
        return self._compute()[index]

    def __len__(self) -> int:
        return len(self._compute())


def _passes(chain: _core.HmmModel, table: Sequences, part: slice) -> tuple[Deferred, Deferred]:
    """The forward and the backward lattice of one sequence."""
    computed: list[Doubles] = []

    def lattice(which: int) -> Doubles:
        if not computed:
            densities = table.rows[part]
            if table.states is not None:
                known = table.states[part, None]
                allowed = (known == UNKNOWN) | (known == np.arange(densities.shape[1]))
                densities = np.where(allowed, densities, -np.inf)
            computed.extend(_core.hmm_forward_backward(chain, densities))
        return computed[which]

    return Deferred(functools.partial(lattice, 0)), Deferred(functools.partial(lattice, 1))


class Hooks(Inference):
    monitor_: ConvergenceMonitor

    def _options(self, params: str) -> _core.HmmOptions:
        raise NotImplementedError

    def _seeded_options(self) -> _core.HmmOptions:
        raise NotImplementedError

    def _outline(self) -> _core.HmmModel:
        raise NotImplementedError

    def _needs_init(self, code: str, name: str) -> bool:
        """For a subclass's ``_init``, as in hmmlearn."""
        return self._starts_afresh(code) or not hasattr(self, name)

    def _init(self, X: NDArray[Any], lengths: ArrayLike | None = None) -> None:
        """Sets the starting parameters."""
        data = Sequences(np.zeros((1, self.n_components)))
        if self._has_emission():
            data = join(X, lengths, False)
            if getattr(self, "n_features", None) is None:  # this is not called from fit
                self._learn_columns(data)
        options = self._seeded_options()
        options.max_iter = 0
        start = _core.hmm_fit(self._outline(), data.native(), options, self._threads())
        self._take(start.model)
        self._floor = start.min_variance

    def _initialize_sufficient_statistics(self) -> Statistics:
        """``fit`` itself fills in "nobs", "start" and "trans"."""
        return {"nobs": 0, "start": None, "trans": None, "weighted_rows": []}

    def _accumulate_sufficient_statistics(
        self,
        stats: Statistics,
        X: NDArray[Any],
        lattice: Doubles,
        posteriors: Doubles,
        fwdlattice: Deferred,
        bwdlattice: Deferred,
    ) -> None:
        """Takes one sequence, whose ``posteriors`` are multiplied by its weight.

        The three lattices hold logarithms: of the densities, and of the two passes.
        """
        if self._has_emission():
            stats["weighted_rows"].append((X, posteriors))

    def _do_mstep(self, stats: Statistics) -> None:
        """Updates the parameters."""
        gathered = stats["weighted_rows"]
        model = self._model() if gathered else self._chain()
        rows, posteriors = map(np.concatenate, zip(*gathered or [([[0.0]], [[0.0]])], strict=True))
        _, targets, firsts = model.sparse_transitions()
        sources = np.repeat(np.arange(self.n_components), np.diff(firsts))
        arcs = np.ravel(stats["trans"][sources, targets]).astype(np.float64)
        options = self._options(self.params)
        options.default_floor(getattr(self, "_floor", []))
        _core.hmm_update(model, stats["start"], arcs, Sequences(rows).native(), posteriors, options)
        self._take(model)

    def _emission_sums(self, gathered: list[tuple[Any, Doubles]]) -> dict[str, Doubles]:
        """hmmlearn's sums, for a subclass to read. covey's own M-step goes by the rows."""
        rows, posteriors = map(np.concatenate, zip(*gathered, strict=True))
        sums = self._sums_of(rows, posteriors)
        for values in sums.values():
            values.flags.writeable = False
        return sums

    def _sums_of(self, rows: NDArray[Any], posteriors: Doubles) -> dict[str, Doubles]:
        return {"post": posteriors.sum(axis=0), "obs": posteriors.T @ rows}

    def _get_n_fit_scalars_per_param(self) -> dict[str, int]:
        """The number of parameters behind each letter of ``params``, for ``aic`` and ``bic``."""
        if (
            self._has_own_densities()
            and not self._has_emission()
            and not self._overrides("_get_n_fit_scalars_per_param")
        ):
            raise NotImplementedError("aic and bic need _get_n_fit_scalars_per_param")
        model = self._model()
        return {c: _core.hmm_count_parameters(model, self._options(c)) for c in self._attributes}

    def _fits_by_hooks(self) -> bool:
        return self._overrides(*FIT_HOOKS) or type(self.monitor_) is not ConvergenceMonitor

    def _fit_by_hooks(self, data: Sequences, limits: ConvergenceMonitor) -> None:
        training = self._options(self.params).training
        rows = data.for_hooks()
        parts = list(data.slices())
        self.__dict__.pop("_online", None)
        self._init(rows, [part.stop - part.start for part in parts])
        self._check_hook()
        self.monitor_._reset()
        for _ in range(limits.n_iter):
            table = self._tabulated(data)
            chain, posteriors = self._chain(), np.empty_like(table.rows)
            objective, starts, arcs = _core.hmm_collect(
                chain, table.native(), training, posteriors, self._threads()
            )
            stats = self._initialize_sufficient_statistics()
            stats.update(nobs=len(parts), start=starts, trans=self._like_transitions(chain, arcs))
            for i, part in enumerate(parts):
                weighted = posteriors[part] * (1 if data.weights is None else data.weights[i])
                self._accumulate_sufficient_statistics(
                    stats, rows[part], table.rows[part], weighted, *_passes(chain, table, part)
                )
            if self._overrides("_do_mstep") and stats.get("weighted_rows"):
                stats = self._emission_sums(stats["weighted_rows"]) | stats
            self._do_mstep(stats)
            self.monitor_.report(objective)
            if self.monitor_.converged:
                break
        converged, history = self.monitor_.converged, list(self.monitor_.history)
        self.n_features_in_ = rows.shape[1]
        self.summary_ = SimpleNamespace(
            converged=converged, iterations=len(history), objective_history=history
        )
        if not converged and limits.tol > 0 and history:
            message = f"the fit had not converged after {len(history)} iterations"
            warn(message, ConvergenceWarning)
