"""Hierarchical clustering as an estimator."""

from __future__ import annotations

import math
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.validation import check_is_fitted, check_memory

from covey import _core
from covey._summary import summarize
from covey._validation import (
    Floats,
    ParameterError,
    as_choice,
    as_dense,
    as_float,
    as_int,
    as_threads,
    is_auto,
    unchanged_on_error,
)
from covey.cluster._linkage import (
    Metric,
    check_metric_suits,
    condensed_distances,
    cut,
    native_distance,
)

_NOT_IN_SCIPY = ("haversine", "nan_euclidean")


class AgglomerativeClustering(ClusterMixin, BaseEstimator):
    """Hierarchical clustering, with the interface of scikit-learn's class of this name.

    Parameters
    ----------
    n_clusters : int or None
        None if ``distance_threshold`` is given.
    metric : str or callable
        "euclidean", "sqeuclidean", "manhattan", "chebyshev", "cosine" and "correlation" are native.
        With "precomputed", ``X`` is a square matrix of distances. A callable takes ``X`` and
        returns that matrix.
    memory : str or joblib.Memory, optional
        A cache for the tree.
    connectivity : square matrix or callable, optional
        Only clusters that it links can merge. A callable takes ``X`` and returns the matrix.
    compute_full_tree : "auto" or bool
        The whole tree is always built.
    linkage : {"ward", "complete", "average", "single", "weighted", "centroid", "median"}
    distance_threshold : float, optional
        No cluster holds a merge at or above this height.
    compute_distances : bool
        ``distances_`` is always set.
    n_threads : int, optional

    Attributes
    ----------
    labels_ : array of shape (n,)
        Clusters are numbered by first row.
    linkage_matrix_ : array of shape (n - 1, 4)
        The tree, as SciPy's ``dendrogram`` and ``covey.cluster.cut`` take it.
    children_, distances_, n_clusters_, n_leaves_, n_connected_components_
        As in scikit-learn.
    summary_
        The algorithm, threads and instruction set used.
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: Metric = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: str | bool = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances
        self.n_threads = n_threads

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Builds the tree and cuts it."""
        with unchanged_on_error(self):
            self._fit(X)
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.intp]:
        """The cluster of each row's nearest training row.

        With ``metric="precomputed"``, ``X`` holds the distances to the training rows.
        """
        check_is_fitted(self, "labels_")
        rows = as_dense(X, self)
        if self._rows is None:
            assert_all_finite(rows, input_name="X")
            return self.labels_[rows.argmin(axis=1)]
        if (distance := native_distance(self.metric)) is not None:
            nearest = _core.nearest_rows(self._rows, rows, distance, as_threads(self.n_threads))
            return self.labels_[nearest[:, 0]]
        if callable(self.metric):
            distances = self.metric(np.vstack([self._rows, rows]))
            return self.labels_[distances[self.n_leaves_ :, : self.n_leaves_].argmin(axis=1)]
        from sklearn.metrics import pairwise_distances_argmin

        spread = _spread_for(self.metric, self._rows)
        return self.labels_[
            pairwise_distances_argmin(rows, self._rows, metric=self.metric, metric_kwargs=spread)
        ]

    def _fit(self, X: Any) -> None:
        check_metric_suits(as_choice("linkage", self.linkage, _core.Linkage), self.metric)
        rows = as_dense(X, self, reset=True)
        if len(rows) < 2:
            raise ValueError("X has 1 sample; expected at least 2")
        height = self._checked_cut(len(rows))
        build = _build_tree if self.memory is None else check_memory(self.memory).cache(_build_tree)
        pairs = None if self.connectivity is None else _linked_pairs(self.connectivity, rows)
        tree, summary = build(rows, self.linkage, self.metric, pairs, as_threads(self.n_threads))
        labels = cut(tree, self.n_clusters, height=height)
        self._set_fitted(tree, labels, None if self.metric == "precomputed" else rows.copy())
        self.n_connected_components_ = summary.n_components
        self.summary_ = summary

    def _checked_cut(self, n_rows: int) -> float | None:
        """The greatest height that a cluster may hold, or None for a cut by count."""
        if not is_auto(self.compute_full_tree) and self.compute_full_tree not in (True, False):
            raise ParameterError(
                f"compute_full_tree is {self.compute_full_tree!r}; expected 'auto' or a bool"
            )
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ParameterError(
                "Exactly one of n_clusters and distance_threshold has to be set, the other to None"
            )
        if self.n_clusters is not None:
            if not 1 <= as_int("n_clusters", self.n_clusters) <= n_rows:
                raise ParameterError(
                    f"n_clusters is {self.n_clusters}; expected 1 to the {n_rows} samples in X"
                )
            return None
        threshold = as_float("distance_threshold", self.distance_threshold)
        if not threshold >= 0:
            raise ParameterError(f"distance_threshold is {threshold}; expected 0 or more")
        return math.nextafter(threshold, -math.inf)

    def _set_fitted(
        self, tree: NDArray[np.float64], labels: ArrayLike, rows: Floats | None
    ) -> None:
        self.linkage_matrix_ = tree
        self.children_ = tree[:, :2].astype(np.intp)
        self.distances_ = tree[:, 2].copy()
        self.labels_ = np.asarray(labels, dtype=np.intp)
        self.n_clusters_ = int(self.labels_.max()) + 1
        self.n_leaves_ = len(self.labels_)
        self._rows = rows

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags


def _build_tree(
    rows: Floats, linkage: str, metric: Metric, pairs: NDArray[np.int32] | None, n_threads: int
) -> tuple[NDArray[np.float64], SimpleNamespace]:
    rule = _core.Linkage[linkage]
    if (distance := native_distance(metric)) is not None:
        tree, summary = _core.linkage_of_rows(rows, rule, distance, pairs, n_threads)
    else:
        distances = np.ascontiguousarray(_distances(rows, metric), dtype=np.float64)
        tree, summary = _core.linkage_of_distances(distances, rule, pairs, n_threads)
    return tree, summarize(summary)


def _distances(rows: Floats, metric: Metric) -> ArrayLike:
    if metric == "precomputed":
        return rows
    assert_all_finite(rows, allow_nan=metric == "nan_euclidean", input_name="X")
    if isinstance(metric, str) and metric not in _NOT_IN_SCIPY:
        return condensed_distances(rows, metric)
    from sklearn.metrics import pairwise_distances

    _core.check_distances_fit(len(rows))
    square = metric(rows) if callable(metric) else pairwise_distances(rows, metric=metric)
    if np.shape(square) != (len(rows), len(rows)):
        raise ValueError(
            f"metric returned shape {np.shape(square)}; expected ({len(rows)}, {len(rows)})"
        )
    return square


def _spread_for(metric: str, rows: Floats) -> dict[str, Any]:
    """What two of SciPy's metrics derived from the training rows."""
    if metric == "seuclidean":
        return {"V": rows.var(axis=0, ddof=1, dtype=np.float64)}
    if metric == "mahalanobis":
        return {"VI": np.linalg.inv(np.atleast_2d(np.cov(rows.T)))}
    return {}


def _linked_pairs(connectivity: Any, rows: Floats) -> NDArray[np.int32]:
    graph = scipy.sparse.coo_array(connectivity(rows) if callable(connectivity) else connectivity)
    if graph.shape != (len(rows), len(rows)):
        raise ValueError(
            f"connectivity has shape {graph.shape}; expected ({len(rows)}, {len(rows)})"
        )
    assert_all_finite(graph.data, input_name="connectivity")
    return np.column_stack(graph.nonzero()).astype(np.int32, copy=False)
