"""Hidden Markov models."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse

from covey import _core
from covey._symbols import as_file_symbols, from_file_symbols
from covey.hmm import (
    GMMHMM,
    BaseHMM,
    CategoricalHMM,
    GaussianHMM,
    MultiCategoricalHMM,
    MultinomialHMM,
    PoissonHMM,
)

KINDS = ("hmm",)
#: A chain whose dense matrix would be larger than this, and mostly zeros, is loaded as sparse.
_DENSE_ENTRIES = 1 << 20


def to_file(estimator: Any) -> _core.ModelFile | None:
    if not isinstance(estimator, BaseHMM):
        return None
    if estimator._has_own_densities():
        raise TypeError("a model file cannot hold a subclass's own emission; use pickle")
    states = list(map(str, getattr(estimator, "state_names_", ())))
    lenient = getattr(estimator, "handle_unknown", "") == "missing"
    column = getattr(estimator, "sequence_column_", "")
    model, symbols = estimator._model(), _symbols_of(estimator)
    return _core.hmm_to_file(_core.SavedHmm(model, states, symbols, lenient, column))


def _symbols_of(estimator: BaseHMM) -> list[list[Any]]:
    if isinstance(estimator, MultiCategoricalHMM):
        return [as_file_symbols(names) for names in estimator._symbols()]
    return (
        [as_file_symbols(np.asarray(estimator.symbols_))] if hasattr(estimator, "symbols_") else []
    )


def _estimator_for(saved: _core.SavedHmm, k: int) -> BaseHMM:
    named = saved.model.emission()
    if "weights" in named:
        return GMMHMM(k, named["weights"].shape[1], covariance_type=named["covariance_type"])
    if "means" in named:
        return GaussianHMM(k, named["covariance_type"])
    if "rates" in named:
        return PoissonHMM(k)
    if "n_trials" in named:
        return MultinomialHMM(k)
    if "tables" in named:
        kind = CategoricalHMM if len(named["tables"]) == 1 else MultiCategoricalHMM
        return kind(k, handle_unknown="missing" if saved.unknown_is_missing else "error")
    return BaseHMM(k)


def from_file(file: _core.ModelFile) -> BaseHMM:
    saved = _core.hmm_from_file(file)
    model = saved.model
    k = len(model.start())
    estimator = _estimator_for(saved, k)
    if k * k > max(_DENSE_ENTRIES, 4 * model.n_arcs()):
        estimator.transmat_ = scipy.sparse.csr_array((k, k))
    estimator._take(model)
    estimator.n_features_in_ = model.n_features()
    if (end := model.end()).size:
        estimator.end_states = np.flatnonzero(end).tolist() if (end % 1 == 0).all() else end
    if saved.states:
        estimator.state_names_ = np.array(saved.states, dtype=object)
    if saved.sequence_column:
        estimator.sequence_column_ = saved.sequence_column
    if isinstance(estimator, MultiCategoricalHMM):
        estimator.symbols_ = [from_file_symbols(column) for column in saved.symbols]
    elif saved.symbols and (column := saved.symbols[0]) != list(range(len(column))):
        estimator.symbols_ = from_file_symbols(column)
    return estimator
