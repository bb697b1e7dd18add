from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from covey import _core
from covey._validation import RandomState, as_data, as_int, as_labels, as_seed, as_threads
from covey.cluster import KMeans


class KCriteria(NamedTuple):
    k: int
    sse: float
    silhouette: float
    calinski_harabasz: float
    davies_bouldin: float


@dataclass(frozen=True, repr=False)
class KChoice:
    """Printing it shows the table of criteria and the reason."""

    k: int
    reason: str
    criteria: list[KCriteria]
    estimator: Any  #: fitted with the chosen k

    def __repr__(self) -> str:
        lines = ["   k          SSE  silhouette  Calinski-Harabasz  Davies-Bouldin"]
        lines += [
            f"{c.k:>4} {c.sse:>12.6g} {c.silhouette:>11.3f} {c.calinski_harabasz:>18.6g} "
            f"{c.davies_bouldin:>15.3f}{'  <- chosen' if c.k == self.k else ''}"
            for c in self.criteria
        ]
        return "\n".join([*lines, self.reason])


def choose_k(
    X: Any,
    k: Iterable[int] = range(2, 11),
    estimator: Any = None,
    *,
    random_state: RandomState = 0,
    n_threads: int | None = None,
) -> KChoice:
    """Clusters ``X`` for each of the consecutive values ``k``, and picks the best silhouette.

    ``estimator`` is any clusterer with an ``n_clusters`` parameter; the default is ``KMeans``.
    """
    values = [as_int("k", value) for value in k] if isinstance(k, Iterable) else []
    if not values or values != list(range(values[0], values[-1] + 1)):
        raise ValueError(f"k is {values or k}; expected consecutive values, such as range(2, 11)")
    seed = as_seed(random_state)
    if estimator is None:
        estimator = KMeans(random_state=seed, n_threads=n_threads)
    fitted = {}

    def cluster(n_clusters: int) -> NDArray[np.int32]:
        fitted[n_clusters] = clone(estimator).set_params(n_clusters=n_clusters)
        return as_labels(fitted[n_clusters].fit_predict(X))

    choice = _core.choose_k(as_data(X), values[0], values[-1], seed, cluster, as_threads(n_threads))
    criteria = [
        KCriteria(*(getattr(c, name) for name in KCriteria._fields)) for c in choice.criteria
    ]
    return KChoice(choice.k, choice.reason, criteria, fitted[choice.k])
