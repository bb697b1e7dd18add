"""SciPy's linkage matrix, and what can be read from one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from covey import _core
from covey._summary import warn
from covey._validation import (
    ParameterError,
    as_choice,
    as_dense,
    as_float,
    as_int,
    as_threads,
    unmasked,
)

Metric = str | Callable[..., Any]

_DISTANCES = dict(_core.Distance.__members__) | {
    "l2": _core.Distance.euclidean,
    "l1": _core.Distance.manhattan,
    "cityblock": _core.Distance.manhattan,
}
_OF_CENTERS = (_core.Linkage.ward, _core.Linkage.centroid, _core.Linkage.median)


def native_distance(metric: Metric) -> _core.Distance | None:
    """The extension's name for ``metric``, or None if it must go through a matrix."""
    if callable(metric):
        return None
    if not isinstance(metric, str):
        raise ParameterError(f"metric is {metric!r}; expected a name or a callable")
    return _DISTANCES.get(metric)


def check_metric_suits(method: _core.Linkage, metric: Metric) -> None:
    if metric not in ("euclidean", "l2") and method in _OF_CENTERS:
        raise ParameterError(
            f"metric is {metric!r}, but {method.name} linkage works only with euclidean distances"
        )


def linkage(
    y: ArrayLike,
    method: str = "single",
    metric: Metric = "euclidean",
    optimal_ordering: bool = False,
    *,
    n_threads: int | None = None,
) -> NDArray[np.float64]:
    """Hierarchical clustering, as ``scipy.cluster.hierarchy.linkage``.

    Parameters
    ----------
    y : array of shape (n, d) or (n * (n - 1) / 2,)
        The rows, or their condensed distances.
    method : {"single", "complete", "average", "weighted", "ward", "centroid", "median"}
    metric : str or callable
        "euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine" and "correlation" are
        native. Anything else that ``scipy.spatial.distance.pdist`` takes goes through it.
    optimal_ordering : bool
        Whether to pass the tree through SciPy's ``optimal_leaf_ordering``, which is slow.
    n_threads : int, optional

    Returns
    -------
    array of shape (n - 1, 4)
        For each merge: the two nodes, the height and the number of rows.
    """
    rule = as_choice("method", method, _core.Linkage)
    threads = as_threads(n_threads)
    values = np.asarray(unmasked(y))
    distance = None
    if values.ndim != 1:
        check_metric_suits(rule, metric)
        distance = native_distance(metric)
    if values.size == 0 or (values.ndim == 2 and len(values) < 2):
        raise ValueError(f"y has shape {values.shape}; expected at least 2 rows")
    if values.ndim == 2 and _looks_like_distances(values):
        warn(
            "y looks like a square matrix of distances, but is taken as rows; "
            "condense it with scipy.spatial.distance.squareform"
        )
    if distance is not None:
        tree = _core.linkage_of_rows(as_dense(values), rule, distance, None, threads)[0]
    else:
        values = values if values.ndim == 1 else condensed_distances(as_dense(values), metric)
        condensed = np.ascontiguousarray(values, dtype=np.float64)
        tree = _core.linkage_of_distances(condensed, rule, None, threads)[0]
    if optimal_ordering:
        from scipy.cluster.hierarchy import optimal_leaf_ordering

        name = (
            "cityblock" if distance == _core.Distance.manhattan else getattr(distance, "name", "")
        )
        return optimal_leaf_ordering(tree, values, name)
    return tree


def _looks_like_distances(values: NDArray[Any]) -> bool:
    hollow = values.shape[0] == values.shape[1] and not values.diagonal().any()
    return bool(hollow and values.min() >= 0 and np.allclose(values, values.T))


def condensed_distances(rows: NDArray[Any], metric: Metric) -> NDArray[np.float64]:
    from scipy.spatial.distance import pdist

    _core.check_distances_fit(len(rows))
    return pdist(rows, metric)


def cut(
    Z: ArrayLike, n_clusters: int | None = None, *, height: float | None = None
) -> NDArray[np.int32]:
    """Each row's cluster, numbered from 0 by first row.

    ``n_clusters`` gives exactly that many, also with ties and inversions. ``height`` gives the
    largest clusters that hold no merge above it, as ``fcluster(Z, height, "distance")`` does.
    """
    if (n_clusters is None) == (height is None):
        raise ParameterError("expected exactly one of n_clusters and height")
    if height is None:
        return _core.cut_by_count(_as_tree(Z), as_int("n_clusters", n_clusters))
    return _core.cut_by_height(_as_tree(Z), as_float("height", height))


def leaves_list(Z: ArrayLike) -> NDArray[np.int64]:
    """The rows from left to right, as a dendrogram shows them."""
    return _core.leaf_order(_as_tree(Z))


def cophenet(Z: ArrayLike, Y: ArrayLike | None = None, *, n_threads: int | None = None) -> Any:
    """The condensed cophenetic distances; with ``Y``, first their correlation with it."""
    tree = _as_tree(Z)
    _core.check_distances_fit(len(tree) + 1)
    distances = np.empty(len(tree) * (len(tree) + 1) // 2)
    _core.cophenetic_distances(tree, distances, as_threads(n_threads))
    if Y is None:
        return distances
    if np.shape(Y) != distances.shape:
        raise ValueError(f"Y has shape {np.shape(Y)}; expected {distances.shape}")
    return np.corrcoef(distances, np.asarray(Y))[0, 1], distances


def _as_tree(Z: ArrayLike) -> NDArray[np.float64]:
    tree = np.ascontiguousarray(Z, dtype=np.float64)
    if tree.ndim != 2 or tree.shape[1] != 4:
        raise ValueError(f"Z has shape {tree.shape}; expected a linkage matrix, (n - 1, 4)")
    return tree
