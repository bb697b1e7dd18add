"""Mixtures for counts and for categories."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from covey import _core
from covey._symbols import categories_in, codes_of_table, table_of_codes
from covey._validation import (
    Doubles,
    Floats,
    RandomState,
    as_array,
    as_float,
    as_table,
    is_auto,
    one_of,
)
from covey.mixture._base import Count, LikelihoodMixture


class _DiscreteMixture(LikelihoodMixture):
    pseudo_count: float

    def _options(self) -> _core.MixtureOptions:
        options = super()._options()
        options.pseudo_count = as_float("pseudo_count", self.pseudo_count)
        return options


class PoissonMixture(_DiscreteMixture):
    """A mixture whose components give independent Poisson counts.

    Parameters
    ----------
    pseudo_count : float
        Added to each component's count in each column, so that no rate is 0.
    rates_init : array-like of shape (n_components, n_features), optional
    frozen : some of "weights" and "rates", optional

    The other parameters are those of ``GaussianMixture``.

    Attributes
    ----------
    weights_ : array of shape (n_components,)
    rates_ : array of shape (n_components, n_features)
    """

    _family = _core.MixtureFamily.poisson
    _freezable = ("weights", "rates")

    def __init__(
        self,
        n_components: Count = 1,
        *,
        tol: float | str = "auto",
        pseudo_count: float = 0.01,
        max_iter: int | str = "auto",
        n_init: int | str = "auto",
        init_params: str = "auto",
        weights_init: ArrayLike | None = None,
        rates_init: ArrayLike | None = None,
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
        self.tol = tol
        self.pseudo_count = pseudo_count
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.rates_init = rates_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
        self.frozen = frozen
        self.learning_decay = learning_decay
        self.effort = effort
        self.n_threads = n_threads

    @classmethod
    def from_parameters(cls, weights: ArrayLike, rates: ArrayLike, **params: Any) -> Self:
        """A model that is ready to predict, score and sample. ``params`` go to the constructor."""
        table = as_array("rates", rates, (None, None))
        return cls(len(table), **params)._adopt(weights, _core.PoissonEmission(table))

    def _rows(self, X: ArrayLike, *, reset: bool = False) -> Floats:
        rows = super()._rows(X, reset=reset)
        if reset and (rows < 0).any():  # in the words that scikit-learn expects
            row, column = np.argwhere(rows < 0)[0]
            raise ValueError(f"Negative values in data, at row {row}, column {column}")
        return rows

    def _components(self) -> _core.PoissonEmission:
        return _core.PoissonEmission(as_array("rates_", self.rates_, (None, None)))

    def _set_components(self, components: _core.PoissonEmission) -> None:
        self.rates_: Doubles = components.rates

    def _initial_components(self, k: int, d: int) -> tuple[_core.PoissonEmission, bool]:
        if self.rates_init is None:
            return _core.PoissonEmission(None), False
        return _core.PoissonEmission(as_array("rates_init", self.rates_init, (k, d))), True

    def sample(self, n_samples: int = 1) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """Random rows of counts and their components, sorted by component."""
        rows, components = super().sample(n_samples)
        return rows.astype(np.int64), components

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        tags.input_tags.categorical = True  # the only tag that asks for whole numbers
        return tags


def _tables(
    name: str, columns: Sequence[ArrayLike], k: int | None, widths: Sequence[int | None]
) -> _core.CategoricalEmission:
    return _core.CategoricalEmission(
        [as_array(f"{name}[{c}]", table, (k, widths[c])) for c, table in enumerate(columns)]
    )


class CategoricalMixture(_DiscreteMixture):
    """Latent classes: within a component, the columns are independent categories.

    Columns may hold numbers or strings. NaN and None are missing values.

    Parameters
    ----------
    categories : "auto" or a list with the values of each column
        "auto" takes the sorted values in the data.
    handle_unknown : {"error", "ignore"}
        What a value outside the categories is: an error, or a missing value.
    pseudo_count : float
        Added to each component's count of each category, so that no row is impossible.
    probabilities_init : list of arrays, optional
    frozen : some of "weights" and "probabilities", optional

    The other parameters are those of ``GaussianMixture``.

    Attributes
    ----------
    weights_ : array of shape (n_components,)
    categories_ : list of arrays
    probabilities_ : list of arrays
        For each column, n_components x its number of categories.
    """

    _family = _core.MixtureFamily.categorical
    _freezable = ("weights", "probabilities")

    def __init__(
        self,
        n_components: Count = 1,
        *,
        categories: str | Sequence[ArrayLike] = "auto",
        handle_unknown: str = "error",
        tol: float | str = "auto",
        pseudo_count: float = 0.01,
        max_iter: int | str = "auto",
        n_init: int | str = "auto",
        init_params: str = "auto",
        weights_init: ArrayLike | None = None,
        probabilities_init: Sequence[ArrayLike] | None = None,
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
        self.categories = categories
        self.handle_unknown = handle_unknown
        self.tol = tol
        self.pseudo_count = pseudo_count
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.probabilities_init = probabilities_init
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
        cls, weights: ArrayLike, probabilities: Sequence[ArrayLike], **params: Any
    ) -> Self:
        """A model that is ready to use. Unless ``categories`` is passed, they count from 0."""
        estimator = cls(np.size(weights), **params)
        estimator._adopt(
            weights, _tables("probabilities", probabilities, None, [None] * len(probabilities))
        )
        counted = [np.arange(table.shape[1]) for table in estimator.probabilities_]
        estimator.categories_ = estimator._given_categories(len(counted)) or counted
        estimator._components()
        return estimator

    def _given_categories(self, d: int) -> list[NDArray[Any]] | None:
        if is_auto(self.categories):
            return None
        given = [np.asarray(values) for values in self.categories]
        if len(given) != d or any(v.ndim != 1 or not 0 < len(set(v)) == len(v) for v in given):
            raise ValueError(f"categories must list distinct values for each of the {d} columns")
        return given

    def _rows(self, X: ArrayLike, *, reset: bool = False) -> Floats:
        strict = one_of("handle_unknown", self.handle_unknown, ("error", "ignore")) == "error"
        table = as_table(X, self, reset=reset)
        if reset:
            given = self._given_categories(table.shape[1])
            self.categories_: list[NDArray[Any]] = given or categories_in(table)
        codes, stranger = codes_of_table(table, self.categories_)
        if strict and stranger >= 0:
            row, column = divmod(stranger, table.shape[1])
            raise ValueError(
                f"row {row}, column {column} holds {table[row].tolist()[column]!r}, an unknown "
                "category; list it in categories, or pass handle_unknown='ignore'"
            )
        return codes

    def _options(self) -> _core.MixtureOptions:
        options = super()._options()
        options.n_symbols = [len(names) for names in self.categories_]
        return options

    def _checked(
        self, name: str, columns: Sequence[ArrayLike], k: int | None
    ) -> _core.CategoricalEmission:
        widths = [len(names) for names in self.categories_]
        if len(columns) != len(widths):
            raise ValueError(f"{name} needs a table for each column, of widths {widths}")
        return _tables(name, columns, k, widths)

    def _components(self) -> _core.CategoricalEmission:
        return self._checked("probabilities_", self.probabilities_, None)

    def _set_components(self, components: _core.CategoricalEmission) -> None:
        self.probabilities_: list[Doubles] = components.probabilities()

    def _initial_components(self, k: int, d: int) -> tuple[_core.CategoricalEmission, bool]:
        if self.probabilities_init is None:
            return _core.CategoricalEmission([]), False
        return self._checked("probabilities_init", self.probabilities_init, k), True

    def impute(self, X: ArrayLike) -> NDArray[Any]:
        """A copy of ``X`` with each missing value replaced by its most probable category."""
        return table_of_codes(super().impute(X), self.categories_)

    def sample(self, n_samples: int = 1) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """Random rows of categories and their components, sorted by component."""
        codes, components = super().sample(n_samples)
        return table_of_codes(codes, self.categories_), components

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        tags.input_tags.string = True
        return tags
