"""Gaussian mixtures."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from covey import _core
from covey._validation import (
    Doubles,
    RandomState,
    as_array,
    as_choice,
    as_float,
    covariance_shape,
    is_auto,
)
from covey.mixture._base import BaseMixture, Count, LikelihoodMixture

# Each estimator's prepared model, and copies of the attributes that it was made from. It is kept
# outside the estimator, which stays plain data.
_PREPARED: WeakKeyDictionary[Any, tuple[_core.PreparedMixture, list[Any]]] = WeakKeyDictionary()


def _as_covariances(name: str, value: Any, kind: _core.CovarianceType, k: int, d: int) -> Doubles:
    """One covariance, or one precision, a row."""
    array = as_array(name, value, covariance_shape(kind.name, k, d))
    return array.reshape(1 if kind.name == "tied" else k, -1)


def _inverted(name: str, value: Any, kind: _core.CovarianceType, k: int, d: int) -> Doubles:
    precisions = _as_covariances(name, value, kind, k, d)
    try:
        return _core.GaussianEmission(kind, np.zeros((k, d)), precisions).precisions()[0]
    except ValueError:
        raise ValueError(f"{name} is not finite, symmetric and positive definite") from None


class GaussianComponents(BaseMixture):
    """The part that the plain and the Bayesian Gaussian mixture share."""

    _family = _core.MixtureFamily.gaussian
    _freezable = ("weights", "means", "covariances")

    _scored_attributes: ClassVar[tuple[str, ...]] = (
        "weights_",
        "means_",
        "covariances_",
        "covariance_type",
        "covariance_type_",
    )

    covariance_type: str | Sequence[str]
    reg_covar: float | str

    def _prepared(self) -> _core.PreparedMixture:
        # Factoring the covariances takes longer than scoring a small batch.
        if getattr(getattr(self, "covariances_", None), "size", 0) < 500:
            return super()._prepared()
        current: list[Any] = [getattr(self, name, None) for name in self._scored_attributes]
        entry = _PREPARED.get(self)
        if entry is None or not all(map(np.array_equal, current, entry[1])):
            entry = _PREPARED[self] = super()._prepared(), [np.copy(value) for value in current]
        return entry[0]

    def _covariance_types(self) -> list[_core.CovarianceType]:
        given = self.covariance_type
        if is_auto(given):
            return list(_core.CovarianceType)
        names = given if isinstance(given, list | tuple) and given else [given]
        return [as_choice("covariance_type", name, _core.CovarianceType) for name in names]

    def _options(self) -> _core.MixtureOptions:
        options = super()._options()
        if not is_auto(self.reg_covar):
            options.reg_covar = as_float("reg_covar", self.reg_covar)
        return options

    def _components(self) -> _core.GaussianEmission:
        name = getattr(self, "covariance_type_", self.covariance_type)
        kind = as_choice("covariance_type", name, _core.CovarianceType)
        means = as_array("means_", self.means_, (None, None))
        if hasattr(self, "covariances_"):
            covariances = _as_covariances("covariances_", self.covariances_, kind, *means.shape)
        else:  # scikit-learn predicts from the factors alone, so its users may assign only those
            factors = np.asarray(self.precisions_cholesky_)
            diagonal = name in ("diag", "spherical")
            precisions = factors**2 if diagonal else factors @ factors.swapaxes(-1, -2)
            covariances = _inverted("precisions_cholesky_", precisions, kind, *means.shape)
        return _core.GaussianEmission(kind, means, covariances)

    def _set_components(self, components: _core.GaussianEmission) -> None:
        self.covariance_type_: str = components.covariance_type.name
        self.means_: Doubles = components.means
        shape = covariance_shape(self.covariance_type_, *self.means_.shape)
        precisions, factors = components.precisions()
        self.covariances_: Doubles = components.covariances.reshape(shape)
        self.precisions_: Doubles = precisions.reshape(shape)
        self.precisions_cholesky_: Doubles = factors.reshape(shape)

    def _initial_components(self, k: int, d: int) -> tuple[_core.GaussianEmission, bool]:
        kind = self._covariance_types()[0]
        means, covariances = None, None
        if (given := getattr(self, "means_init", None)) is not None:
            means = as_array("means_init", given, (k, d))
        if (given := getattr(self, "precisions_init", None)) is not None:
            covariances = _inverted("precisions_init", given, kind, k, d)
        any_given = means is not None or covariances is not None
        return _core.GaussianEmission(kind, means, covariances), any_given

    def _describe(self, candidate: _core.MixtureCandidate) -> dict[str, Any]:
        return super()._describe(candidate) | {"covariance_type": candidate.covariance_type.name}


class GaussianMixture(GaussianComponents, LikelihoodMixture):
    """A mixture of Gaussians, with scikit-learn's interface.

    Parameters
    ----------
    n_components : int, list of int or "auto"
        From several, the one of lowest BIC is chosen. "auto" counts up until BIC stops improving.
    covariance_type : {"full", "tied", "diag", "spherical"}, a list of them, or "auto" for all
    tol : float or "auto"
        A number bounds the last change of the mean log-likelihood. "auto" bounds the gain that is
        still to come, by 1e-3 at most, and does not stop on a saddle.
    reg_covar : float or "auto"
        A number is added to every variance. "auto" is a floor relative to each column's spread.
    max_iter : int or "auto"
        "auto" is 1000.
    n_init : int or "auto"
        A number of plain restarts, in place of the search that ``effort`` sets.
    init_params : {"auto", "kmeans", "k-means++", "random", "random_from_data"}
    weights_init, means_init, precisions_init : array-like, optional
        Those not given come from a partition of the rows, about the given means if there are any.
    random_state : int, RandomState, Generator or None
    warm_start : bool
        Whether ``fit`` goes on from the current parameters.
    verbose, verbose_interval : int
        Prints the history of the winning run, after the fit.
    frozen : some of "weights", "means" and "covariances", optional
        These keep their initial values.
    learning_decay : float
        For ``partial_fit``: with 1 all rows count alike, and with less early batches fade.
    effort : float or "auto"
        The work spent on restarts and split-and-merge moves. "auto" is 1, or 0 if a start,
        ``init_params`` or ``n_init`` is given.
    n_threads : int, optional

    Attributes
    ----------
    weights_, means_, covariances_ : float64 arrays
        The model. They may be assigned.
    precisions_, precisions_cholesky_ : float64 arrays
    n_components_, covariance_type_
        As given or chosen.
    candidates_ : list of dict
        Where a choice was made, each candidate's BIC.
    converged_, n_iter_, lower_bound_, lower_bounds_
        Of the winning run.
    weight_seen_ : float
        The total weight of the rows behind the model.
    summary_
        The starts tried, the repairs made, and how the fit ran.
    """

    def __init__(
        self,
        n_components: Count = 1,
        *,
        covariance_type: str | Sequence[str] = "full",
        tol: float | str = "auto",
        reg_covar: float | str = "auto",
        max_iter: int | str = "auto",
        n_init: int | str = "auto",
        init_params: str = "auto",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        random_state: RandomState = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
        frozen: Collection[str] | None = None,
        learning_decay: float = 0.6,
        effort: float | str = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
        self.frozen = frozen
        self.learning_decay = learning_decay
        self.effort = effort
        self.n_threads = n_threads

    @classmethod
    def from_parameters(
        cls,
        weights: ArrayLike,
        means: ArrayLike,
        covariances: ArrayLike,
        covariance_type: str = "full",
        **params: Any,
    ) -> Self:
        """A model that is ready to predict, score and sample. ``params`` go to the constructor."""
        kind = as_choice("covariance_type", covariance_type, _core.CovarianceType)
        centers = as_array("means", means, (None, None))
        spreads = _as_covariances("covariances", covariances, kind, *centers.shape)
        estimator = cls(len(centers), covariance_type=covariance_type, **params)
        return estimator._adopt(weights, _core.GaussianEmission(kind, centers, spreads))
