"""Spectral clustering as an estimator."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.validation import check_is_fitted

from covey import _core
from covey._summary import summarize
from covey._validation import (
    Csr,
    Floats,
    ParameterError,
    RandomState,
    as_choice,
    as_data,
    as_float,
    as_int,
    as_matrix,
    as_seed,
    as_threads,
    is_auto,
    one_of,
    unchanged_on_error,
)

_PRECOMPUTED = ("precomputed", "precomputed_nearest_neighbors")
_SOLVERS = (None, "arpack", "lobpcg", "amg")


class SpectralClustering(ClusterMixin, BaseEstimator):
    """Spectral clustering, with the interface of scikit-learn's class of this name.

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" takes the count, from 2 to ``max_clusters``, that the widest eigengap follows.
    eigen_solver : {None, "arpack", "lobpcg", "amg"}
        All give the one solver: LOBPCG with a multigrid preconditioner.
    n_components : int, optional
        The eigenvectors that k-means is given; by default, one for each cluster.
    random_state : int, RandomState or Generator, optional
    n_init : int or "auto"
        Starts of plain k-means. "auto" is one refined start, then a pass that lowers the cut.
    gamma : float or "auto"
        Of the kernel. "auto" is 1 for a kernel that is asked for by name.
    affinity : str or callable
        "auto" is "rbf" if ``gamma`` is given, and otherwise "self_tuning": a sparse graph whose
        scale comes from the data. "nearest_neighbors", "precomputed",
        "precomputed_nearest_neighbors", kernels' names and callables are as in scikit-learn.
    n_neighbors : int or "auto"
        "auto" is 10, or up to 40 for "self_tuning" on a single column.
    eigen_tol : float or "auto"
        The eigenvalues' error, as a share of their spread. "auto" is 1e-6.
    assign_labels : {"kmeans", "discretize", "cluster_qr"}
    degree, coef0, kernel_params, n_jobs
        Passed to ``sklearn.metrics.pairwise_kernels``, for kernels other than "rbf".
    verbose : bool
        Whether to print a line about the fit.
    max_clusters : int
    max_iter : int
        Of the eigensolver, which warns if it stops there.
    n_threads : int, optional

    Attributes
    ----------
    labels_ : array of shape (n,)
        Clusters are numbered by first row.
    affinity_matrix_ : array or sparse array of shape (n, n)
    n_clusters_ : int
    eigenvalues_ : array
        The smallest of the normalised Laplacian.
    embedding_ : array of shape (n, len(eigenvalues_))
    n_iter_ : int
    summary_
        Convergence, the graph's ``n_components`` and the ``normalized_cut``.
    """

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        eigen_solver: str | None = None,
        n_components: int | None = None,
        random_state: RandomState = None,
        n_init: int | str = "auto",
        gamma: float | str = "auto",
        affinity: str | Callable[..., float] = "auto",
        n_neighbors: int | str = "auto",
        eigen_tol: float | str = "auto",
        assign_labels: str = "kmeans",
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        max_clusters: int = 20,
        max_iter: int = 500,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.eigen_solver = eigen_solver
        self.n_components = n_components
        self.random_state = random_state
        self.n_init = n_init
        self.gamma = gamma
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.eigen_tol = eigen_tol
        self.assign_labels = assign_labels
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.max_clusters = max_clusters
        self.max_iter = max_iter
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any = None) -> Self:
        """Builds the graph, embeds its nodes and labels them."""
        with unchanged_on_error(self):
            self._fit(X)
        return self

    def predict(self, X: Any) -> NDArray[np.int32]:
        """The cluster of each row's nearest training row, by Euclidean distance.

        With a precomputed affinity, ``X`` has a column for each training row, and the highest
        affinity or the lowest distance decides.
        """
        check_is_fitted(self, "labels_")
        rows = as_data(X, self)
        if self._rows is not None:
            threads = as_threads(self.n_threads)
            nearest = _core.nearest_rows(self._rows, rows, _core.Distance.euclidean, threads)
            return self.labels_[nearest[:, 0]]
        matrix = as_matrix(rows)
        assert_all_finite(matrix, input_name="X")
        if self.affinity != "precomputed":
            matrix = matrix.astype(np.float64)
            stored = matrix.data if isinstance(rows, Csr) else matrix
            np.divide(1, np.maximum(stored, np.finfo(np.float64).tiny), out=stored)
        nearest = np.ravel(matrix.argmax(axis=1))
        unlinked = np.flatnonzero(matrix[np.arange(len(nearest)), nearest] <= 0)
        if len(unlinked):
            raise ValueError(f"row {unlinked[0]} of X is linked to no training row")
        return self.labels_[nearest]

    def _fit(self, X: Any) -> None:
        options = self._options()
        rows = given = as_data(X, self, reset=True)
        affinity = self._native_affinity(rows)
        if affinity is None:
            given = self._kernel_matrix(rows, options.gamma)
        options.affinity = _core.Affinity[affinity or "precomputed"]
        labels, eigenvalues, embedding, weights, summary = _core.fit_spectral(
            given, options, as_threads(self.n_threads)
        )
        self.summary_ = summarize(summary)
        if options.affinity == _core.Affinity.precomputed:
            weights = as_matrix(given)
        elif isinstance(weights, tuple):
            weights = as_matrix(Csr._make((*weights, (len(labels), len(labels)))))
        self._set_fitted(labels, eigenvalues, None if affinity in _PRECOMPUTED else rows)
        self.affinity_matrix_ = weights
        self.embedding_ = embedding
        self.n_iter_ = max(summary.iterations, 1)
        if self.verbose:
            print(f"{self.n_clusters_} clusters; normalised cut {summary.normalized_cut:.6g}")

    def _options(self) -> _core.SpectralOptions:
        if self.eigen_solver not in _SOLVERS:
            raise ParameterError(
                f"eigen_solver is {self.eigen_solver!r}; expected one of {_SOLVERS}"
            )
        options = _core.SpectralOptions()
        for name in ("n_clusters", "n_init", "n_neighbors"):
            value = getattr(self, name)
            setattr(options, name, None if is_auto(value) else as_int(name, value))
        for name in ("gamma", "eigen_tol"):
            if not is_auto(value := getattr(self, name)):
                setattr(options, name, as_float(name, value))
        if self.n_components is not None:
            options.n_eigenvectors = as_int("n_components", self.n_components)
        options.assign_labels = as_choice(
            "assign_labels", self.assign_labels, _core.LabelAssignment
        )
        options.max_clusters = as_int("max_clusters", self.max_clusters)
        options.max_iter = as_int("max_iter", self.max_iter)
        options.seed = as_seed(self.random_state)
        return options

    def _kernel_or_name(self) -> str | Callable[..., float]:
        if is_auto(self.affinity):
            return "self_tuning" if is_auto(self.gamma) else "rbf"
        return self.affinity

    def _native_affinity(self, rows: Floats | Csr) -> str | None:
        """The extension's name for the affinity, or None if scikit-learn must compute it."""
        affinity = self._kernel_or_name()
        if callable(affinity):
            return None
        native = _core.Affinity.__members__
        if isinstance(affinity, str) and affinity in native:
            would_expand_rows = affinity == "rbf" and isinstance(rows, Csr)
            return None if would_expand_rows else affinity
        from sklearn.metrics.pairwise import kernel_metrics

        one_of("affinity", affinity, sorted({"auto", *native, *kernel_metrics()}))
        return None

    def _kernel_matrix(self, rows: Floats | Csr, gamma: float) -> Floats:
        from sklearn.metrics import pairwise_kernels

        kernel = self._kernel_or_name()
        parameters = dict(self.kernel_params or {})
        if not callable(kernel):
            parameters.update(gamma=gamma, degree=self.degree, coef0=self.coef0)
        _core.check_affinities_fit(rows.shape[0])
        X = as_matrix(rows).astype(np.float64, copy=False)
        return np.ascontiguousarray(
            pairwise_kernels(X, metric=kernel, filter_params=True, n_jobs=self.n_jobs, **parameters)
        )

    def _set_fitted(
        self, labels: ArrayLike, eigenvalues: ArrayLike, rows: Floats | Csr | None
    ) -> None:
        self.labels_ = np.asarray(labels, dtype=np.int32)
        self.n_clusters_ = int(self.labels_.max()) + 1
        self.eigenvalues_ = np.asarray(eigenvalues)
        self._rows = copy.deepcopy(rows)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.affinity in _PRECOMPUTED
        return tags
