"""Mixtures."""

from __future__ import annotations

from typing import Any

from covey import _core
from covey._symbols import as_file_symbols, from_file_symbols
from covey.mixture import (
    BayesianGaussianMixture,
    CategoricalMixture,
    GaussianMixture,
    PoissonMixture,
)
from covey.mixture._base import BaseMixture

KINDS = ("mixture",)


def to_file(estimator: Any) -> _core.ModelFile | None:
    if not isinstance(estimator, BaseMixture):
        return None
    categories = getattr(estimator, "categories_", [])
    return _core.mixture_to_file(estimator._model(), [*map(as_file_symbols, categories)])


def from_file(file: _core.ModelFile) -> BaseMixture:
    model, symbols = _core.mixture_from_file(file)
    components, k = model.components, model.n_components
    if isinstance(components, _core.PoissonEmission):
        return PoissonMixture(k)._set_model(model)
    if isinstance(components, _core.CategoricalEmission):
        estimator = CategoricalMixture(k)._set_model(model)
        estimator.categories_ = [from_file_symbols(column) for column in symbols]
        return estimator
    settings: dict[str, Any] = {
        "n_components": k,
        "covariance_type": components.covariance_type.name,
    }
    if model.posterior is None:
        return GaussianMixture(**settings)._set_model(model)
    settings["weight_concentration_prior_type"] = model.posterior.prior.weight_prior.name
    return BayesianGaussianMixture(**settings)._set_model(model)
