from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from covey import _core
from covey._summary import summarize
from covey._validation import (
    Csr,
    Floats,
    ParameterError,
    RandomState,
    as_choice,
    as_matrix,
    as_threads,
)
from covey.cluster._centers import CenterEstimator, as_centers, check_algorithm


class BisectingTree(NamedTuple):
    """One entry for each node: the root, then the two children of each split in the order made."""

    children: NDArray[np.int64]  #: (nodes, 2); -1 for a leaf
    labels: NDArray[np.int32]  #: a leaf's cluster; -1 for an inner node
    centers: NDArray[np.float64]
    weights: NDArray[np.float64]  #: of the training rows that reached the node
    sse: NDArray[np.float64]  #: of those rows about the node's centre
    refined: bool  #: whether ``cluster_centers_`` went on from the leaves


class BisectingKMeans(CenterEstimator):
    """Splits one cluster in two until there are ``n_clusters``. New rows descend the same tree.

    The parameters are those of ``sklearn.cluster.BisectingKMeans``, with ``metric`` and
    ``n_threads`` as in ``KMeans``.

    Parameters
    ----------
    init : "auto", "k-means++", "random" or callable
        The start of each split. "auto" is k-means++. ``init(X, 2, random_state=...)`` gets the rows
        of the cluster to split, and returns two centres.
    bisecting_strategy : "best_split", "biggest_inertia" or "largest_cluster"
        "best_split" tries a split of every cluster and makes the one that leaves the lowest SSE.
    refine : bool
        Finish with flat k-means from the leaves. The SSE falls, but the clusters no longer nest,
        and a new row takes its nearest centre.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_features_in_, feature_names_in_
        As in scikit-learn.
    tree_ : BisectingTree
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | Callable[..., ArrayLike] = "auto",
        n_init: int = 1,
        random_state: RandomState = None,
        max_iter: int = 300,
        verbose: int = 0,
        tol: float = 1e-4,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        bisecting_strategy: str = "best_split",
        refine: bool = False,
        metric: str = "euclidean",
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.random_state = random_state
        self.max_iter = max_iter
        self.verbose = verbose
        self.tol = tol
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.bisecting_strategy = bisecting_strategy
        self.refine = refine
        self.metric = metric
        self.n_threads = n_threads

    def _fit(self, data: Floats | Csr, weights: NDArray[np.float64] | None) -> None:
        check_algorithm(self.algorithm)
        options = self._common_options(_core.BisectingOptions())
        if callable(init := self.init):
            X = as_matrix(data)
            options.start_with(
                lambda members, seed: as_centers(
                    init(X[members], 2, random_state=np.random.RandomState(seed % 2**32))
                )
            )
        elif not isinstance(init, str):
            raise ParameterError("init is an array; expected a name or a function, for each split")
        options.strategy = as_choice(
            "bisecting_strategy", self.bisecting_strategy, _core.BisectingStrategy
        )
        options.refine = bool(self.refine)
        self.labels_, self.inertia_, model, summary = _core.fit_bisecting(
            data, options, weights, as_threads(self.n_threads)
        )
        self._set_model(model, data.dtype)
        self.summary_ = summarize(summary)

    def _set_model(self, model: _core.BisectingModel, dtype: np.dtype) -> None:
        nodes = model.nodes
        self.cluster_centers_ = model.flat.centers.astype(dtype, copy=False)
        self.tree_ = BisectingTree(
            children=np.array([(node.left, node.right) for node in nodes]),
            labels=np.array([node.label for node in nodes], dtype=np.int32),
            centers=model.node_centers,
            weights=np.array([node.weight for node in nodes]),
            sse=np.array([node.sse for node in nodes]),
            refined=model.refined,
        )

    def _model(self) -> _core.BisectingModel:
        flat = self._flat_model()
        tree = self.tree_
        fields = (*tree.children.T, tree.labels, tree.weights, tree.sse)
        nodes = list(map(_core.BisectingNode, *(field.tolist() for field in fields)))
        return _core.BisectingModel(flat, nodes, tree.centers, tree.refined)
