"""Mixtures."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey import _core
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
    return _core.mixture_to_file(estimator._model(), [*map(_as_symbols, categories)])


def from_file(file: _core.ModelFile) -> BaseMixture:
    model, symbols = _core.mixture_from_file(file)
    components, k = model.components, model.n_components
    if isinstance(components, _core.PoissonEmission):
        return PoissonMixture(k)._set_model(model)
    if isinstance(components, _core.CategoricalEmission):
        estimator = CategoricalMixture(k)._set_model(model)
        estimator.categories_ = [_as_categories(column) for column in symbols]
        return estimator
    settings: dict[str, Any] = {
        "n_components": k,
        "covariance_type": components.covariance_type.name,
    }
    if model.posterior is None:
        return GaussianMixture(**settings)._set_model(model)
    settings["weight_concentration_prior_type"] = model.posterior.prior.weight_prior.name
    return BayesianGaussianMixture(**settings)._set_model(model)


def _as_symbols(categories: NDArray[Any]) -> list[Any]:
    values = categories.tolist()
    if all(isinstance(value, str) for value in values):
        return values
    if all(isinstance(value, numbers.Real) and float(value) == value for value in values):
        return [float(value) for value in values]
    raise ValueError("a model file holds categories that are strings, or numbers exact in float64")


def _as_categories(symbols: Any) -> NDArray[Any]:
    if isinstance(symbols[0], str):
        return np.array(symbols, dtype=object)
    whole = all(value.is_integer() and abs(value) <= 2**53 for value in symbols)
    return np.array(symbols, dtype=np.int64 if whole else np.float64)
