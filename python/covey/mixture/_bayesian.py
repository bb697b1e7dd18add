"""The variational Bayesian Gaussian mixture."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from covey import _core
from covey._validation import RandomState, as_choice, as_float
from covey.mixture._gaussian import GaussianComponents


def _listed(values: Any) -> list[float]:
    return [] if values is None else np.asarray(values, dtype=np.float64).ravel().tolist()


class BayesianGaussianMixture(GaussianComponents):
    """A Gaussian mixture by variational inference, with scikit-learn's interface.

    ``n_components`` is an upper limit: components that the data does not need get a weight near 0.
    The priors and the posterior's attributes are scikit-learn's. The other parameters are those of
    ``GaussianMixture``, except that ``tol`` applies to the total lower bound.
    """

    _scored_attributes = (
        *GaussianComponents._scored_attributes,
        "weight_concentration_",
        "mean_precision_",
        "degrees_of_freedom_",
    )

    def __init__(
        self,
        *,
        n_components: int = 1,
        covariance_type: str = "full",
        tol: float | str = "auto",
        reg_covar: float | str = "auto",
        max_iter: int | str = "auto",
        n_init: int | str = "auto",
        init_params: str = "auto",
        weight_concentration_prior_type: str = "dirichlet_process",
        weight_concentration_prior: float | None = None,
        mean_precision_prior: float | None = None,
        mean_prior: ArrayLike | None = None,
        degrees_of_freedom_prior: float | None = None,
        covariance_prior: ArrayLike | None = None,
        random_state: RandomState = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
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
        self.weight_concentration_prior_type = weight_concentration_prior_type
        self.weight_concentration_prior = weight_concentration_prior
        self.mean_precision_prior = mean_precision_prior
        self.mean_prior = mean_prior
        self.degrees_of_freedom_prior = degrees_of_freedom_prior
        self.covariance_prior = covariance_prior
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
        self.effort = effort
        self.n_threads = n_threads

    def _prior(self, kind: _core.WeightPrior, suffix: str) -> _core.BayesianPrior:
        """From the parameters, or with a ``suffix`` of "_" from the fitted attributes."""

        def number(name: str) -> float | None:
            value = getattr(self, name + suffix)
            return None if value is None else as_float(name, value)

        mean_precision = number("mean_precision_prior")
        return _core.BayesianPrior(
            kind,
            number("weight_concentration_prior"),
            1.0 if mean_precision is None else mean_precision,
            _listed(getattr(self, "mean_prior" + suffix)),
            number("degrees_of_freedom_prior"),
            _listed(getattr(self, "covariance_prior" + suffix)),
        )

    def _options(self) -> _core.MixtureOptions:
        options = super()._options()
        name = "weight_concentration_prior_type"
        options.bayesian = self._prior(as_choice(name, getattr(self, name), _core.WeightPrior), "")
        return options

    def _model(self) -> _core.MixtureModel:
        model = super()._model()
        if np.ndim(self.weight_concentration_) == 2:
            kind, (own, rest) = _core.WeightPrior.dirichlet_process, self.weight_concentration_
        else:
            kind = _core.WeightPrior.dirichlet_distribution
            own, rest = self.weight_concentration_, None
        arrays = (own, rest, self.mean_precision_, self.degrees_of_freedom_)
        model.posterior = _core.BayesianPosterior(self._prior(kind, "_"), *map(_listed, arrays))
        return model

    def _set_model(self, model: _core.MixtureModel) -> Self:
        super()._set_model(model)
        posterior = model.posterior
        assert posterior is not None
        own, rest = np.array(posterior.concentrations), np.array(posterior.rest_concentrations)
        self.weight_concentration_: Any = (own, rest) if rest.size else own
        self.mean_precision_ = np.array(posterior.mean_precisions)
        freedom = np.array(posterior.degrees_of_freedom)
        tied = self.covariance_type_ == "tied"
        self.degrees_of_freedom_: Any = freedom[0] if tied else freedom

        prior = posterior.prior
        self.weight_concentration_prior_ = prior.weight_concentration
        self.mean_precision_prior_ = prior.mean_precision
        self.mean_prior_ = np.array(prior.mean)
        self.degrees_of_freedom_prior_ = prior.degrees_of_freedom
        one_covariance = self.covariances_ if tied else self.covariances_[0]
        self.covariance_prior_ = np.reshape(prior.covariance, one_covariance.shape)[()]
        return self
