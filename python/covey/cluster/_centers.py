"""What the estimators that end in a set of centres share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from types import SimpleNamespace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from covey import _core
from covey._summary import warn
from covey._validation import (
    Csr,
    Doubles,
    Floats,
    RandomState,
    as_choice,
    as_data,
    as_dense,
    as_float,
    as_int,
    as_matrix,
    as_seed,
    as_threads,
    as_weights,
    is_auto,
    one_of,
    unchanged_on_error,
)

Init = str | ArrayLike | Callable[..., ArrayLike]
Options = TypeVar("Options", _core.KMeansOptions, _core.BisectingOptions, _core.MiniBatchOptions)
Start = TypeVar("Start", _core.KMeansOptions, _core.MiniBatchOptions)

_NAMED_INITS = {
    "auto": _core.KMeansInit.kmeans_plus_plus,
    "k-means++": _core.KMeansInit.kmeans_plus_plus,
    "random": _core.KMeansInit.random,
}
_METRICS = dict(_core.KMeansMetric.__members__)


def check_algorithm(algorithm: str) -> None:
    one_of("algorithm", algorithm, ("lloyd", "elkan"))


def as_centers(start: Any) -> Doubles:
    dense = start.toarray() if scipy.sparse.issparse(start) else start
    return np.asarray(as_dense(dense), dtype=np.float64)


class CenterEstimator(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    n_clusters: int
    init: Init
    n_init: int | str
    max_iter: int
    tol: float
    verbose: int
    random_state: RandomState
    metric: str
    n_threads: int | None

    cluster_centers_: Floats
    labels_: NDArray[np.int32]
    inertia_: float
    summary_: SimpleNamespace

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Clusters the rows of ``X``, which is dense or sparse, and is never changed."""
        with unchanged_on_error(self):
            data = as_data(X, self, reset=True)
            self._fit(data, as_weights(sample_weight, data.shape[0]))
        if self.verbose:
            self._print_history()
        return self

    def fit_predict(
        self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> NDArray[np.int32]:
        """The labels of the rows that the fit was made on."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Floats:
        """``fit``, then ``transform``."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Any) -> NDArray[np.int32]:
        """Each row's cluster."""
        return self._model().predict(as_data(X, self), as_threads(self.n_threads))

    def transform(self, X: Any) -> Floats:
        """Each row's Euclidean distance to each centre."""
        model = self._flat_model()
        data = as_data(X, self)
        distances = np.empty((data.shape[0], len(self.cluster_centers_)), data.dtype)
        model.transform(data, distances, as_threads(self.n_threads))
        return distances

    def score(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the weighted sum of squared distances from the rows to their centres."""
        model = self._model()
        data = as_data(X, self)
        weights = None if sample_weight is None else as_weights(sample_weight, data.shape[0])
        return -model.sse(data, weights, as_threads(self.n_threads))

    def _fit(self, data: Floats | Csr, weights: NDArray[np.float64] | None) -> None:
        raise NotImplementedError

    def _print_history(self) -> None:
        print("Initialization complete.")
        for iteration, sse in enumerate(self.summary_.objective_history):
            print(f"Iteration {iteration}, inertia {sse}.")
        print(
            f"Converged ({self._why_converged()})."
            if self.summary_.converged
            else "Ran out of iterations."
        )

    def _why_converged(self) -> str:
        if self.tol == 0:
            return "strict convergence, no label changed"
        return f"the center shift is within tolerance {self.tol}"

    def _flat_model(self) -> _core.KMeansModel:
        try:
            # The quick way takes the centres and the metric as a fit leaves them.
            return _core.KMeansModel(self.cluster_centers_, _METRICS[self.metric])
        except (AttributeError, KeyError, TypeError):
            pass
        check_is_fitted(self, "cluster_centers_")
        centers = np.ascontiguousarray(self.cluster_centers_, dtype=np.float64)
        return _core.KMeansModel(centers, as_choice("metric", self.metric, _core.KMeansMetric))

    #: What labels rows.
    _model: ClassVar[Callable[[Any], _core.KMeansModel | _core.BisectingModel]] = _flat_model

    def _common_options(self, options: Options, default_n_init: int = 1) -> Options:
        options.n_clusters = as_int("n_clusters", self.n_clusters)
        options.metric = as_choice("metric", self.metric, _core.KMeansMetric)
        options.n_init = default_n_init if is_auto(self.n_init) else as_int("n_init", self.n_init)
        options.max_iter = as_int("max_iter", self.max_iter)
        options.tol = as_float("tol", self.tol)
        options.seed = as_seed(self.random_state)
        if isinstance(self.init, str):
            options.init = _NAMED_INITS[one_of("init", self.init, _NAMED_INITS)]
        return options

    def _runs(
        self,
        make_options: Callable[[], Start],
        effort: float | str,
        data: Floats | Csr,
        random_starts: int,
    ) -> Iterator[Start]:
        """The options of each call to make: one, unless ``init`` is a function to ask again."""
        is_random = callable(self.init) or (isinstance(self.init, str) and self.init == "random")
        options = self._common_options(make_options(), random_starts if is_random else 1)
        if not is_auto(effort):
            options.effort = as_float("effort", effort)
        elif not (is_auto(self.init) and is_auto(self.n_init)):
            options.effort = 0
        if isinstance(self.init, str):
            yield options
            return
        starts: Iterable[Any] = [self.init]
        if callable(init := self.init):
            X = as_matrix(data)
            random = np.random.RandomState(options.seed % 2**32)
            starts = (
                init(X, self.n_clusters, random_state=random) for _ in range(max(options.n_init, 1))
            )
        elif options.n_init > 1:
            # Programs silence this warning by scikit-learn's first words.
            message = "Explicit initial center position passed: performing only one init"
            warn(f"{message}, though n_init is {self.n_init}", RuntimeWarning)
        for start in starts:
            options.start_from(as_centers(start))
            yield options

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
