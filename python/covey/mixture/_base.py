"""What all mixtures share."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

import covey
from covey import _core
from covey._summary import summarize
from covey._validation import (
    Floats,
    ParameterError,
    RandomState,
    as_array,
    as_dense,
    as_float,
    as_int,
    as_seed,
    as_threads,
    as_weights,
    is_auto,
    is_too_large,
    one_of,
    unchanged_on_error,
)

Count = int | str | Iterable[int]

_INITS = {
    "auto": None,
    "kmeans": _core.MixtureInit.kmeans,
    "k-means++": _core.MixtureInit.kmeans_plus_plus,
    "random": _core.MixtureInit.random,
    "random_from_data": _core.MixtureInit.random_from_data,
}


class BaseMixture(DensityMixin, BaseEstimator):
    """A subclass converts between its attributes and the extension's model and options."""

    _model_type = _core.MixtureModel
    _family: ClassVar[_core.MixtureFamily]
    #: The names in ``frozen`` of the weights, the means and the covariances.
    _freezable: ClassVar[tuple[str, ...]]

    n_components: Count
    tol: float | str
    max_iter: int | str
    n_init: int | str
    init_params: str
    random_state: RandomState
    warm_start: bool
    verbose: int
    verbose_interval: int
    effort: float | str
    n_threads: int | None
    candidates_: list[dict[str, Any]]

    def _components(self) -> Any:
        """The fitted attributes as one of the extension's emissions."""
        raise NotImplementedError

    def _set_components(self, components: Any) -> None:
        raise NotImplementedError

    def _initial_components(self, k: int, d: int) -> Any:
        """What the ``*_init`` parameters give, which may be empty, and whether they give any."""
        raise NotImplementedError

    def _covariance_types(self) -> list[_core.CovarianceType]:
        return [_core.CovarianceType.full]

    def _rows(self, X: ArrayLike, *, reset: bool = False) -> Floats:
        return as_dense(X, self, reset=reset)

    def _model(self) -> _core.MixtureModel:
        if not hasattr(self, "weights_"):  # the check itself takes longer than a small call
            check_is_fitted(self)
        weights = as_array("weights_", self.weights_, (None,))
        model = _core.MixtureModel(weights.tolist(), self._components())
        model.weight_seen = getattr(self, "weight_seen_", 0.0)
        model.min_variance = getattr(self, "_min_variance", [])
        return model

    def _set_model(self, model: _core.MixtureModel) -> Self:
        self._set_components(model.components)
        self.weights_ = np.array(model.weights)
        self.n_components_ = model.n_components
        self.n_features_in_ = model.n_features
        self.weight_seen_ = model.weight_seen
        self._min_variance = model.min_variance
        return self

    def _adopt(self, weights: ArrayLike, components: Any) -> Self:
        model = _core.MixtureModel(as_array("weights", weights, (None,)).tolist(), components)
        model.validate()
        return self._set_model(model)

    def _frozen(self) -> _core.Frozen:
        frozen: Collection[str] | None = getattr(self, "frozen", None)
        if not frozen:
            return _core.Frozen(False, False, False)
        names = {frozen} if isinstance(frozen, str) else set(frozen)
        if not names <= set(self._freezable):
            raise ParameterError(f"frozen is {frozen!r}; expected some of {self._freezable}")
        flags = [name in names for name in self._freezable]
        return _core.Frozen(*flags, *[False] * (3 - len(flags)))

    def _options(self) -> _core.MixtureOptions:
        options = _core.MixtureOptions()
        options.family = self._family
        options.frozen = self._frozen()
        if one_of("init_params", self.init_params, _INITS) != "auto":
            options.init = _INITS[self.init_params]
        for name in ("tol", "effort"):
            if not is_auto(value := getattr(self, name)):
                setattr(options, name, as_float(name, value))
        for name in ("max_iter", "n_init"):
            if not is_auto(value := getattr(self, name)):
                setattr(options, name, as_int(name, value))
        return options

    def _counts(self) -> list[int]:
        """The numbers of components to choose from. None are listed for "auto"."""
        given = self.n_components
        if isinstance(given, int | np.integer):
            return [as_int("n_components", given)]
        if is_auto(given):
            return []
        listed = isinstance(given, Iterable) and not isinstance(given, str)
        if listed and (counts := [as_int("n_components", count) for count in given]):
            return counts
        raise ParameterError(f"n_components is {given!r}; expected an integer, several, or 'auto'")

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the model. NaN is a missing value, and a weight of w counts as w copies of a row."""
        if is_too_large(X) and len(self._counts()) == len(self._covariance_types()) == 1:
            return covey.outofcore.fit(self, X, sample_weight=sample_weight)
        with unchanged_on_error(self):
            rows = self._rows(X, reset=not self._resumes())
            weights, threads = as_weights(sample_weight, len(rows)), as_threads(self.n_threads)
            options, choosing = self._fit_options(rows.shape[1])
            if choosing:
                counts, types = self._counts(), self._covariance_types()
                choice = _core.choose_mixture(rows, options, counts, types, weights, threads)
                self.candidates_ = [self._describe(candidate) for candidate in choice.candidates]
                self._set_fit(choice)
            else:
                self._set_fit(_core.fit_mixture(rows, options, weights, threads))
        return self

    def _resumes(self) -> bool:
        return self.warm_start and hasattr(self, "weights_")

    def _fit_options(self, d: int) -> tuple[_core.MixtureOptions, bool]:
        """Also says whether there are counts or types to choose from."""
        self.__dict__.pop("candidates_", None)
        options = self._options()
        options.seed = as_seed(self.random_state)
        counts, types = self._counts(), self._covariance_types()
        choosing = len(counts) != 1 or len(types) != 1
        options.covariance_type = types[0]
        options.n_components = counts[0] if counts else 1
        if not self._resumes():
            self._objectives: list[float] = []
            self._add_initial_parameters(options, d)
            return options, choosing
        options.start = self._model()
        options.earlier_objectives = getattr(self, "_objectives", [])
        if choosing:
            options.n_components = len(self.weights_)
            options.covariance_type = getattr(self._components(), "covariance_type", types[0])
        return options, False

    def _take_interrupted(self, model: _core.MixtureModel) -> None:
        self._set_model(model)

    def _add_initial_parameters(self, options: _core.MixtureOptions, d: int) -> None:
        k = options.n_components
        components, any_given = self._initial_components(k, d)
        weights = getattr(self, "weights_init", None)
        if any_given or weights is not None:
            listed = [] if weights is None else as_array("weights_init", weights, (k,)).tolist()
            options.start = _core.MixtureModel(listed, components)

    def _describe(self, candidate: _core.MixtureCandidate) -> dict[str, Any]:
        names = ("n_components", "log_likelihood", "bic", "collapsed")
        return {name: getattr(candidate, name) for name in names}

    def _set_fit(self, fit: _core.MixtureFit) -> None:
        self._set_model(fit.model)
        self.summary_ = summarize(fit.summary)
        self.converged_ = self.summary_.converged
        self.n_iter_ = self.summary_.iterations
        # A warm start judges its convergence by these too. The stopping rules look back no further.
        objectives = [*getattr(self, "_objectives", []), *self.summary_.objective_history]
        self._objectives = objectives[-3:]
        # scikit-learn reports a variational bound as a total, and a log-likelihood as a mean.
        factor = self.weight_seen_ if fit.model.posterior else 1.0
        self.lower_bounds_ = [factor * value for value in self.summary_.objective_history]
        self.lower_bound_ = self.lower_bounds_[-1] if self.lower_bounds_ else -np.inf
        if self.verbose:
            self._print_history()

    def _print_history(self) -> None:
        step = max(as_int("verbose_interval", self.verbose_interval), 1)
        for iteration in range(step, self.n_iter_ + 1, step):
            print(f"  Iteration {iteration}\t lower bound {self.lower_bounds_[iteration - 1]:.5f}")
        outcome = "converged" if self.converged_ else "did not converge"
        print(
            f"Best of {self.summary_.starts} starts {outcome}; lower bound {self.lower_bound_:.5f}."
        )

    def fit_predict(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> NDArray[np.intp]:
        """Fits the model, and returns each row's most probable component."""
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def _prepared(self) -> _core.PreparedMixture:
        return _core.PreparedMixture(self._model())

    def _model_and_rows(self, X: ArrayLike) -> tuple[_core.PreparedMixture, Any]:
        return self._prepared(), self._rows(X)

    def predict(self, X: ArrayLike) -> NDArray[np.intp]:
        """Each row's most probable component."""
        model, rows = self._model_and_rows(X)
        return _core.mixture_predict(model, rows, as_threads(self.n_threads)).astype(np.intp)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each component's probability for each row, in the dtype of ``X``."""
        model, rows = self._model_and_rows(X)
        result = np.empty((len(rows), len(self.weights_)), rows.dtype)
        _core.mixture_predict_proba(model, rows, result, as_threads(self.n_threads))
        return result

    def score_samples(self, X: ArrayLike) -> Floats:
        """Each row's log-density, in the dtype of ``X``. Anomalies have low ones."""
        model, rows = self._model_and_rows(X)
        result = np.empty(len(rows), rows.dtype)
        _core.mixture_score_samples(model, rows, result, as_threads(self.n_threads))
        return result

    def _score(self, X: ArrayLike, sample_weight: ArrayLike | None) -> _core.MixtureScore:
        model, rows = self._model_and_rows(X)
        weights = as_weights(sample_weight, len(rows))
        return _core.mixture_score(model, rows, weights, self._frozen(), as_threads(self.n_threads))

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """The mean log-density of the rows."""
        score = self._score(X, sample_weight)
        return score.log_likelihood / score.total_weight

    def impute(self, X: ArrayLike) -> NDArray[Any]:
        """A copy of ``X`` with each missing value filled in from the rest of its row.

        A number gets its conditional mean, and a category its most probable value.
        """
        model, rows = self._model_and_rows(X)
        result = rows.copy()
        _core.mixture_impute(model, result, as_threads(self.n_threads))
        return result

    def sample(self, n_samples: int = 1) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """Random rows and their components, sorted by component as in scikit-learn."""
        count, seed = as_int("n_samples", n_samples), as_seed(self.random_state)
        rows, components = _core.mixture_sample(self._model(), count, seed)
        return rows, components.astype(np.intp)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class LikelihoodMixture(BaseMixture):
    """A mixture whose parameters are point estimates."""

    learning_decay: float

    def partial_fit(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """One step of online EM on a batch of any size.

        A model without parameters is instead fitted to the batch, which should be representative.
        """
        if not hasattr(self, "weights_"):
            return self.fit(X, sample_weight=sample_weight)
        model, rows = self._model(), self._rows(X)
        fit = _core.mixture_partial_fit(
            model,
            rows,
            self._options(),
            as_float("learning_decay", self.learning_decay),
            as_weights(sample_weight, len(rows)),
            as_threads(self.n_threads),
        )
        self._set_fit(fit)
        return self

    def bic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The Bayesian information criterion; lower is better."""
        return self._score(X, sample_weight).bic()

    def aic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Akaike's information criterion; lower is better."""
        return self._score(X, sample_weight).aic()
