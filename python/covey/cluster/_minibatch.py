from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from covey import _core
from covey._summary import summarize, warn
from covey._validation import (
    Csr,
    Floats,
    RandomState,
    as_data,
    as_float,
    as_int,
    as_threads,
    as_weights,
    unchanged_on_error,
)
from covey.cluster._centers import CenterEstimator, Init


class MiniBatchKMeans(CenterEstimator):
    """K-means from random batches, or from a stream through ``partial_fit``.

    The parameters are those of ``sklearn.cluster.MiniBatchKMeans``, with ``metric``, ``effort`` and
    ``n_threads`` as in ``KMeans``. By default the start is a refined k-means fit of ``init_size``
    rows; passing ``init`` or ``n_init`` makes it the seeding alone, unless ``effort`` is given.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, n_steps_, n_features_in_, feature_names_in_
        As in scikit-learn.
    cluster_weights_
        The weight of the rows that each centre has absorbed.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "auto",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: RandomState = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
        metric: str = "euclidean",
        effort: float | str = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.metric = metric
        self.effort = effort
        self.n_threads = n_threads

    def partial_fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learns from all of ``X`` as one batch. The first batch also gives the start."""
        started = hasattr(self, "cluster_centers_")
        threads = as_threads(self.n_threads)
        with unchanged_on_error(self):
            data = as_data(X, self, reset=not started)
            weights = as_weights(sample_weight, data.shape[0])
            state = self._state() if started else _core.MiniBatchState()
            options = (
                self._common_options(self._options()) if started else next(self._batch_runs(data))
            )
            state = _core.minibatch_step(state, data, options, weights, threads)
            self._set_state(state, data.dtype)
            if self.compute_labels:
                self.labels_, self.inertia_ = state.model.assign(data, weights, threads)
        return self

    def _fit(self, data: Floats | Csr, weights: NDArray[np.float64] | None) -> None:
        fits = (
            _core.fit_minibatch(data, options, weights, as_threads(self.n_threads))
            for options in self._batch_runs(data)
        )
        labels, self.inertia_, state, summary = min(fits, key=lambda fit: fit[1])
        self.__dict__.pop("labels_", None)
        if self.compute_labels:
            self.labels_ = labels
        self._set_state(state, data.dtype)
        self.n_iter_ = summary.iterations
        self.summary_ = summarize(summary)

    def _why_converged(self) -> str:
        reasons = ["small centers change"] if self.tol > 0 else []
        if self.max_no_improvement is not None:
            reasons.append("lack of improvement in inertia")
        return " or ".join(reasons)

    def _batch_runs(self, data: Floats | Csr) -> Iterator[_core.MiniBatchOptions]:
        if self.init_size and as_int("init_size", self.init_size) < as_int(
            "n_clusters", self.n_clusters
        ):
            message = f"init_size is {self.init_size}, but should be larger than n_clusters"
            warn(f"{message}, which is {self.n_clusters}; more rows are used", RuntimeWarning)
        return self._runs(self._options, self.effort, data, random_starts=3)

    def _options(self) -> _core.MiniBatchOptions:
        options = _core.MiniBatchOptions()
        options.batch_size = as_int("batch_size", self.batch_size)
        options.init_size = 0 if self.init_size is None else as_int("init_size", self.init_size)
        patience = self.max_no_improvement
        options.max_no_improvement = (
            None if patience is None else as_int("max_no_improvement", patience)
        )
        options.reassignment_ratio = as_float("reassignment_ratio", self.reassignment_ratio)
        options.compute_labels = bool(self.compute_labels)
        return options

    def _state(self) -> _core.MiniBatchState:
        return _core.MiniBatchState(
            self._flat_model(), self.cluster_weights_.tolist(), self.n_steps_
        )

    def _set_state(self, state: _core.MiniBatchState, dtype: np.dtype[Any]) -> None:
        self.cluster_centers_ = state.model.centers.astype(dtype, copy=False)
        self.cluster_weights_ = np.array(state.weights)
        self.n_steps_ = state.steps
