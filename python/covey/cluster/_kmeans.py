from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

import covey
from covey import _core
from covey._summary import summarize
from covey._validation import (
    Csr,
    Floats,
    ParameterError,
    RandomState,
    as_data,
    as_int,
    as_seed,
    as_threads,
    as_weights,
    is_too_large,
)
from covey.cluster._centers import CenterEstimator, Init, check_algorithm


class KMeans(CenterEstimator):
    """K-means: Lloyd's algorithm, and by default a search for a better local minimum.

    The parameters are those of ``sklearn.cluster.KMeans``, and three more.

    Parameters
    ----------
    init : "auto", "k-means++", "random", array or callable
        "auto" is k-means++. Any other value turns refinement off, unless ``effort`` is given.
    n_init : "auto" or int
        "auto" is 1 start, or 10 with ``init="random"``. A number turns refinement off, unless
        ``effort`` is given.
    copy_x, algorithm
        Accepted and without effect: ``X`` is never changed, and the method is chosen by its shape.
    metric : "euclidean" or "cosine"
        With "cosine", rows count by their direction alone and the centres have length 1.
    effort : "auto" or float
        The work spent on refinement: 0 is none, 1 is the default, 100 is high.
    n_threads : int or None
        None means every CPU that the process may use, capped by ``OMP_NUM_THREADS``.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, n_features_in_, feature_names_in_
        As in scikit-learn.
    summary_
        Why the fit stopped, the SSE of each iteration, the method and instruction set used.
    """

    _model_type = _core.KMeansModel

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "auto",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: RandomState = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        metric: str = "euclidean",
        effort: float | str = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.effort = effort
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Clusters the rows of ``X``, which is dense or sparse, and is never changed."""
        if is_too_large(X) and not callable(self.init):
            return covey.outofcore._fit_with_labels(self, X, sample_weight)
        return super().fit(X, y, sample_weight)

    def _options(self, data: Any) -> Iterator[_core.KMeansOptions]:
        check_algorithm(self.algorithm)
        return self._runs(_core.KMeansOptions, self.effort, data, random_starts=10)

    def _fit(self, data: Floats | Csr, weights: NDArray[np.float64] | None) -> None:
        fits = (
            _core.fit_kmeans(data, options, weights, as_threads(self.n_threads))
            for options in self._options(data)
        )
        self.labels_, sse, model, summary = min(fits, key=lambda fit: fit[1])
        self._take_fit(sse, model, summary, data.dtype)

    def _take_fit(
        self, sse: float, model: _core.KMeansModel, summary: _core.KMeansSummary, dtype: DTypeLike
    ) -> None:
        self.inertia_ = sse
        self.cluster_centers_ = model.centers.astype(dtype, copy=False)
        self.n_iter_ = summary.iterations
        self.summary_ = summarize(summary)

    def _take_interrupted(self, model: _core.KMeansModel) -> None:
        self.cluster_centers_ = model.centers


def kmeans_plusplus(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    x_squared_norms: ArrayLike | None = None,
    random_state: RandomState = None,
    n_local_trials: int | None = None,
    n_threads: int | None = None,
) -> tuple[Floats, NDArray[np.int64]]:
    """The rows that greedy k-means++ picks, and their indices. ``x_squared_norms`` is unused."""
    data = as_data(X)
    if n_local_trials == 0:
        raise ParameterError("n_local_trials is 0; expected at least 1")
    indices = _core.kmeans_plus_plus(
        data,
        as_int("n_clusters", n_clusters),
        as_seed(random_state),
        0 if n_local_trials is None else as_int("n_local_trials", n_local_trials),
        as_weights(sample_weight, data.shape[0]),
        as_threads(n_threads),
    )
    if isinstance(data, Csr):
        return data.to_scipy()[indices].toarray(), indices
    return data[indices], indices
