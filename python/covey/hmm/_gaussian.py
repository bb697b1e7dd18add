"""Hidden Markov models of measurements."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from covey import _core
from covey._validation import (
    Doubles,
    ParameterError,
    RandomState,
    as_choice,
    as_float,
    as_int,
    covariance_shape,
    is_auto,
)
from covey.hmm._base import BaseHMM
from covey.hmm._parameters import Getter, prior, shaped


def _as_rows(array: Doubles | None, rows: int) -> Doubles | None:
    return None if array is None else np.ascontiguousarray(array).reshape(rows, -1)


def _floor(min_covar: float | str, d: int) -> Doubles | None:
    if is_auto(min_covar):
        return None
    if not as_float("min_covar", min_covar) >= 0:
        raise ParameterError(f"min_covar is {min_covar}; expected 0 or more")
    return np.full(d, min_covar, dtype=np.float64)


class GaussianHMM(BaseHMM):
    """Each state emits a Gaussian. See :class:`BaseHMM` for the rest.

    Parameters
    ----------
    covariance_type : {"diag", "spherical", "full", "tied"}
    min_covar : float or "auto"
        No variance, in any direction, falls below this. "auto" is a millionth of each column's
        spread.
    means_prior, means_weight : float or array
        Each mean is estimated as if it had ``means_weight`` more rows at ``means_prior``.
    covars_prior, covars_weight : float or array
        An inverse Gamma or Wishart prior, as in hmmlearn. "auto" is none.

    Attributes
    ----------
    means_ : array of shape (n_components, n_features)
        The letter in ``params`` is "m".
    covars_ : array of shape (n_components, n_features, n_features)
        The letter is "c". It may also be assigned as (n_components,) if spherical, as
        (n_components, n_features) if diagonal, or as (n_features, n_features) if tied.
    """

    _attributes: ClassVar[dict[str, str]] = BaseHMM._attributes | {"m": "means_", "c": "_covars_"}

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "diag",
        min_covar: float | str = "auto",
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        means_prior: ArrayLike = 0,
        means_weight: ArrayLike = 0,
        covars_prior: ArrayLike | str = "auto",
        covars_weight: ArrayLike = 1,
        algorithm: str = "viterbi",
        random_state: RandomState = None,
        n_iter: int | str = "auto",
        tol: float | str = "auto",
        verbose: bool = False,
        params: str = "stmc",
        init_params: str = "auto",
        implementation: str = "log",
        *,
        n_init: int | str = "auto",
        effort: float | str = "auto",
        topology: str = "ergodic",
        max_jump: int = 1,
        end_states: ArrayLike | None = None,
        stationary_start: bool = False,
        training: str = "baum_welch",
        learning_decay: float = 0.6,
        n_threads: int | None = None,
    ) -> None:
        self._keep_arguments(locals())

    @property
    def covars_(self) -> Doubles:
        compact = self._required("_covars_")
        if self.covariance_type == "full":
            return compact
        if self.covariance_type == "tied":
            return np.tile(compact, (self.n_components, 1, 1))
        d = compact.shape[1] if compact.ndim == 2 else self._width("means_")
        return compact.reshape(self.n_components, 1, -1) * np.eye(d)

    @covars_.setter
    def covars_(self, covars: ArrayLike) -> None:
        compact = self._compact(np.array(covars, dtype=np.float64))
        d = compact.shape[-1] if compact.ndim > 1 else 1
        model = _core.HmmModel(None, None, None)
        given = {"means_": np.zeros((self.n_components, d)), "_covars_": compact}
        self._set_emission(model, given.get)
        model.validate_emission()
        self._covars_ = compact

    def _compact(self, covars: Doubles) -> Doubles:
        """From the full matrices that ``covars_`` gives, or a row of equal variances."""
        kind, compact, same = self.covariance_type, covars, True
        if (
            covars.ndim == 3
            and covars.size
            and covars.shape[1] == covars.shape[2]
            and kind != "full"
        ):
            compact = covars[0] if kind == "tied" else np.einsum("kii->ki", covars)
            full = compact if kind == "tied" else compact[:, None, :] * np.eye(covars.shape[1])
            same = bool((covars == full).all())
        if kind == "spherical" and compact.ndim > 1 and compact.size:
            compact = compact.reshape(len(compact), -1)
            same &= bool((compact == compact[:, :1]).all())
            compact = compact[:, 0]
        if not same:
            raise ValueError(f"covars_ is not of the form that covariance_type={kind!r} allows")
        return np.ascontiguousarray(compact)

    def _shape(self, d: int | None) -> tuple[Any, ...]:
        return covariance_shape(self.covariance_type, self.n_components, d)

    def _set_emission(self, model: _core.HmmModel, get: Getter) -> None:
        kind = as_choice("covariance_type", self.covariance_type, _core.CovarianceType)
        means = shaped("means_", get("means_"), self.n_components, None)
        covars = shaped(
            "covars_", get("_covars_"), *self._shape(None if means is None else means.shape[1])
        )
        model.set_gaussian(kind, means, _as_rows(covars, self._n_covariances()))

    def _n_covariances(self) -> int:
        return 1 if self.covariance_type == "tied" else self.n_components

    def _set_emission_options(self, options: _core.HmmOptions, params: str) -> None:
        k, d, count = self.n_components, self._width("means_"), self._n_covariances()
        matrices = self.covariance_type in ("full", "tied")
        given = 0 if is_auto(self.covars_prior) else self.covars_prior
        scatter = prior("covars_prior", given, *(self._shape(d) if matrices else (k, d)))
        if scatter is not None and self.covariance_type == "spherical":
            scatter = scatter.mean(axis=1)
        rows = np.maximum(np.ravel(self.covars_weight) - (d if matrices else 1), 0)
        options.set_gaussian(
            "m" in params,
            "c" in params,
            _floor(self.min_covar, d),
            prior("means_prior", self.means_prior, k, d),
            prior("means_weight", np.ravel(self.means_weight), k),
            _as_rows(scatter, count),
            _as_rows(prior("covars_weight", rows, count), count),
        )

    def _sums_of(self, rows: NDArray[Any], posteriors: Doubles) -> dict[str, Doubles]:
        rows = rows.astype(np.float64, copy=False)
        sums = super()._sums_of(rows, posteriors) | {"obs**2": posteriors.T @ rows**2}
        if self.covariance_type in ("full", "tied"):
            sums["obs*obs.T"] = np.array([(rows.T * shares) @ rows for shares in posteriors.T])
        return sums

    def _take_emission(self, named: dict[str, Any]) -> None:
        self.means_: Doubles = named["means"]
        self.n_features = self.means_.shape[1]
        self._covars_ = named["covariances"].reshape(self._shape(self.n_features))


class GMMHMM(BaseHMM):
    """Each state emits a mixture of Gaussians. See :class:`BaseHMM` and :class:`GaussianHMM`.

    Parameters
    ----------
    n_mix : int
        The Gaussians in each state.
    weights_prior : float or array of shape (n_components, n_mix)
        Dirichlet concentrations; 1 is no prior.
    covars_prior, covars_weight : float, array or None
        An inverse Gamma or Wishart prior, as in hmmlearn. None is no prior.
    covariance_type : {"diag", "spherical", "full", "tied"}
        A tied covariance is shared within each state.

    Attributes
    ----------
    weights_ : array of shape (n_components, n_mix)
        The letter in ``params`` is "w".
    means_ : array of shape (n_components, n_mix, n_features)
    covars_ : array
        With k states, m Gaussians and d features: (k, m) if spherical, (k, m, d) if diagonal,
        (k, d, d) if tied, and (k, m, d, d) if full.
    """

    _attributes: ClassVar[dict[str, str]] = BaseHMM._attributes | {
        "m": "means_",
        "c": "covars_",
        "w": "weights_",
    }

    def __init__(
        self,
        n_components: int = 1,
        n_mix: int = 1,
        min_covar: float | str = "auto",
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        weights_prior: ArrayLike = 1.0,
        means_prior: ArrayLike = 0.0,
        means_weight: ArrayLike = 0.0,
        covars_prior: ArrayLike | None = None,
        covars_weight: ArrayLike | None = None,
        algorithm: str = "viterbi",
        covariance_type: str = "diag",
        random_state: RandomState = None,
        n_iter: int | str = "auto",
        tol: float | str = "auto",
        verbose: bool = False,
        params: str = "stmcw",
        init_params: str = "auto",
        implementation: str = "log",
        *,
        n_init: int | str = "auto",
        effort: float | str = "auto",
        topology: str = "ergodic",
        max_jump: int = 1,
        end_states: ArrayLike | None = None,
        stationary_start: bool = False,
        training: str = "baum_welch",
        learning_decay: float = 0.6,
        n_threads: int | None = None,
    ) -> None:
        self._keep_arguments(locals())

    def _shape(self, d: int | None) -> tuple[Any, ...]:
        return self.n_components, *covariance_shape(self.covariance_type, self.n_mix, d)

    def _n_covariances(self) -> int:
        return self.n_components * (1 if self.covariance_type == "tied" else self.n_mix)

    def _set_emission(self, model: _core.HmmModel, get: Getter) -> None:
        kind = as_choice("covariance_type", self.covariance_type, _core.CovarianceType)
        k, m = self.n_components, as_int("n_mix", self.n_mix)
        if m < 1:
            raise ParameterError(f"n_mix is {m}; expected 1 or more")
        means = shaped("means_", get("means_"), k, m, None)
        covars = shaped(
            "covars_", get("covars_"), *self._shape(None if means is None else means.shape[2])
        )
        model.set_gaussian(kind, _as_rows(means, k * m), _as_rows(covars, self._n_covariances()))
        model.set_mixture_weights(shaped("weights_", get("weights_"), k, m))

    def _covariance_prior(self, d: int) -> tuple[Doubles | None, Doubles | None]:
        """hmmlearn's hyperparameters, as a scatter and a number of rows to add to the data's."""
        shape, kind = self._shape(d), self.covariance_type
        if kind in ("full", "tied"):
            scatter = prior(
                "covars_prior", 0 if self.covars_prior is None else self.covars_prior, *shape
            )
            neutral = -(d + 1 + (self.n_mix if kind == "tied" else 1))
            given = neutral if self.covars_weight is None else self.covars_weight
            return scatter, prior("covars_weight", given, *shape[:-2], minus=neutral)
        columns = d if kind == "spherical" else 1
        scatter = prior(
            "covars_weight",
            np.multiply(0 if self.covars_weight is None else self.covars_weight, 2 / columns),
            *shape,
        )
        if self.covars_prior is None:
            return scatter, None
        return scatter, prior(
            "covars_prior", 1 + 2 * np.add(self.covars_prior, 1) / columns, *shape
        )

    def _set_emission_options(self, options: _core.HmmOptions, params: str) -> None:
        k, m, d = self.n_components, self.n_mix, self._width("means_")
        options.n_mix = m
        scatter, rows = self._covariance_prior(d)
        mean_weight = prior("means_weight", self.means_weight, k, m)
        options.set_categorical(
            "w" in params, [prior("weights_prior", self.weights_prior, k, m, minus=1)]
        )
        options.set_gaussian(
            "m" in params,
            "c" in params,
            _floor(self.min_covar, d),
            _as_rows(prior("means_prior", self.means_prior, k, m, d), k * m),
            None if mean_weight is None else mean_weight.ravel(),
            _as_rows(scatter, self._n_covariances()),
            _as_rows(rows, self._n_covariances()),
        )

    def _take_emission(self, named: dict[str, Any]) -> None:
        self.weights_: Doubles = named["weights"]
        self.means_: Doubles = named["means"].reshape(*self.weights_.shape, -1)
        self.n_features = self.means_.shape[2]
        self.covars_: Doubles = named["covariances"].reshape(self._shape(self.n_features))
