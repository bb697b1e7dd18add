"""How well labels fit data, with the interface of ``sklearn.metrics``."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array

from covey import _core
from covey._validation import (
    ParameterError,
    RandomState,
    as_data,
    as_int,
    as_labels,
    as_seed,
    as_threads,
    unmasked,
)

__all__ = [
    "calinski_harabasz_score",
    "davies_bouldin_score",
    "silhouette_samples",
    "silhouette_score",
]

_NATIVE = {**_core.SilhouetteMetric.__members__, "l2": _core.SilhouetteMetric.euclidean}


def silhouette_samples(
    X: Any,
    labels: ArrayLike,
    *,
    metric: Any = "euclidean",
    n_threads: int | None = None,
    **kwds: Any,
) -> NDArray[np.float64]:
    """Each row's silhouette, from -1 to 1.

    "euclidean" and "cosine" take memory in proportion to the rows. Any other metric of
    ``sklearn.metrics.pairwise_distances``, or one with arguments, goes through the n x n matrix.
    """
    kwds.pop("working_memory", None)
    if metric not in _NATIVE or kwds.keys() - {"n_jobs"}:
        from sklearn.metrics import pairwise_distances

        X, metric = pairwise_distances(unmasked(X), metric=metric, **kwds), "precomputed"
    return _core.silhouette_samples(
        as_data(X), as_labels(labels), _NATIVE[metric], as_threads(n_threads)
    )


def silhouette_score(
    X: Any,
    labels: ArrayLike,
    *,
    metric: Any = "euclidean",
    sample_size: int | None = None,
    random_state: RandomState = None,
    n_threads: int | None = None,
    **kwds: Any,
) -> float:
    """The mean silhouette of all rows, or of ``sample_size`` random ones. Higher is better."""
    if sample_size is not None:
        if as_int("sample_size", sample_size) < 1:
            raise ParameterError(f"sample_size is {sample_size}; expected a number of rows")
        X, labels = check_array(unmasked(X), accept_sparse="csr"), as_labels(labels)
        if len(labels) != X.shape[0]:
            raise ValueError(f"there are {len(labels)} labels for {X.shape[0]} rows")
        random = np.random.RandomState(as_seed(random_state) % 2**32)
        rows = random.permutation(len(labels))[:sample_size]
        X, labels = X[rows][:, rows] if metric == "precomputed" else X[rows], labels[rows]
    return float(silhouette_samples(X, labels, metric=metric, n_threads=n_threads, **kwds).mean())


def calinski_harabasz_score(X: Any, labels: ArrayLike, *, n_threads: int | None = None) -> float:
    """The ratio of between-cluster to within-cluster variance. Higher is better."""
    return _core.calinski_harabasz_score(as_data(X), as_labels(labels), as_threads(n_threads))


def davies_bouldin_score(X: Any, labels: ArrayLike, *, n_threads: int | None = None) -> float:
    """The mean, over clusters, of the worst ratio of spread to separation. Lower is better."""
    return _core.davies_bouldin_score(as_data(X), as_labels(labels), as_threads(n_threads))
