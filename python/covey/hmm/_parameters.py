"""Moves parameters between an estimator's attributes and the extension's model."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from covey import _core
from covey._symbols import holds_text
from covey._validation import (
    Doubles,
    ParameterError,
    as_array,
    as_data,
    as_int,
    as_threads,
    column_names,
    is_auto,
    select_columns,
    set_column_names,
)
from covey.hmm import _sequences
from covey.hmm._sequences import Sequences

#: Gives an attribute's value, or None if a fit is to start it from the data.
Getter = Callable[[str], Any]


def shaped(name: str, value: Any, *shape: int | None) -> Doubles | None:
    """``value`` as an array of that shape, in which None stands for any size."""
    if value is None:
        return None
    array = np.ascontiguousarray(value, dtype=np.float64)
    if array.size == 0:  # which the extension would take for a value that is not yet set
        raise ValueError(f"{name} is empty")
    return as_array(name, array[None] if array.ndim == 1 and shape[:-1] == (1,) else array, shape)


def prior(name: str, value: ArrayLike, *shape: int, minus: float = 0) -> Doubles | None:
    """``value - minus`` broadcast to ``shape``, or None where that is all zeros."""
    array = np.asarray(value, dtype=np.float64) - minus
    if not array.any():
        return None
    try:
        return np.array(np.broadcast_to(array, shape), order="C")
    except ValueError:
        raise ParameterError(
            f"{name} has shape {array.shape}; expected a number or {shape}"
        ) from None


def letters(name: str, value: Any) -> Any:
    if not isinstance(value, str | list | tuple | set):
        raise ParameterError(f"{name} is {value!r}; expected letters, such as 'st'")
    return value


class Parameters(BaseEstimator):
    """What every HMM has: its chain, and the reading of its input."""

    #: The fitted attributes, by their letters in ``params`` and ``init_params``.
    _attributes: ClassVar[dict[str, str]] = {"s": "startprob_", "t": "transmat_"}

    n_components: int
    n_features: Any
    params: str
    init_params: str
    end_states: ArrayLike | None
    stationary_start: bool
    n_threads: int | None
    startprob_: Doubles
    transmat_: Any

    def _set_emission(self, model: _core.HmmModel, get: Getter) -> None:
        """Without this, the model takes a table of log-densities."""

    def _take_emission(self, named: dict[str, Any]) -> None:
        pass

    def _has_emission(self) -> bool:
        return len(self._attributes) > 2

    def _has_one_column(self) -> bool:
        return getattr(self, "n_features", None) == 1

    def _encode(self, data: Sequences) -> None:
        pass

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "transmat_")

    def _overrides(self, *hooks: str) -> bool:
        """Whether a subclass from outside covey, or the instance, has its own version of a hook."""
        return any(
            not getattr(getattr(self, hook), "__module__", "").startswith("covey.")
            for hook in hooks
        )

    def _starts_afresh(self, letter: str) -> bool:
        return is_auto(self.init_params) or letter in letters("init_params", self.init_params)

    def _width(self, attribute: str) -> int:
        """The number of columns: of the last data, or else of an assigned attribute."""
        if hasattr(self, "n_features"):
            return int(self.n_features)
        return int(np.shape(self._required(attribute))[-1])

    def _threads(self) -> int:
        return as_threads(self.n_threads)

    def _required(self, name: str) -> Any:
        try:
            return getattr(self, name)
        except AttributeError:
            name = "covars_" if name == "_covars_" else name
            raise NotFittedError(
                f"this {type(self).__name__} has no {name}: call fit, or assign the parameters"
            ) from None

    def _chain(self, get: Getter | None = None) -> _core.HmmModel:
        get = get or self._required
        k = as_int("n_components", self.n_components)
        if k < 1:
            raise ParameterError(f"n_components is {k}; expected 1 or more")
        transitions = get("transmat_")
        if isinstance(transitions, np.ndarray) or not scipy.sparse.issparse(transitions):
            transitions = shaped("transmat_", transitions, k, k)
        else:
            transitions = as_data(transitions.astype(np.float64, copy=False))
        start: Doubles | None
        if self.stationary_start and transitions is not None:
            start = _core.HmmModel(None, transitions, None).stationary_distribution()
        else:
            start = shaped("startprob_", get("startprob_"), k)
        return _core.HmmModel(start, transitions, self._end_weights(k))

    def _end_weights(self, k: int) -> Doubles | None:
        if self.end_states is None:
            return None
        given = np.atleast_1d(self.end_states)
        if given.dtype.kind in "fb":
            return shaped("end_states, as weights,", given, k)
        if given.dtype.kind not in "iu" or given.min() < -k or given.max() >= k:
            raise ParameterError(f"end_states is {self.end_states!r}; expected states below {k}")
        weights = np.zeros(k)
        weights[given] = 1
        return weights

    def _model(self, get: Getter | None = None) -> _core.HmmModel:
        model = self._chain(get)
        self._set_emission(model, get or self._required)
        return model

    def _like_transitions(self, model: _core.HmmModel, values: Doubles | None = None) -> Any:
        """The model's transitions, or one value for each arc; sparse if ``transmat_`` is."""
        sparse = scipy.sparse.issparse(getattr(self, "transmat_", None))
        if values is None and not sparse:
            return model.dense_transitions()
        probabilities, targets, firsts = model.sparse_transitions()
        shape = (len(firsts) - 1,) * 2
        matrix = scipy.sparse.csr_array(
            (probabilities if values is None else values, targets, firsts), shape
        )
        return matrix if sparse else matrix.toarray()

    def _take(self, model: _core.HmmModel) -> None:
        self.startprob_ = model.start()
        self.transmat_ = self._like_transitions(model)
        if named := model.emission():
            self._take_emission(named)

    def _sequences(
        self,
        X: Any,
        lengths: ArrayLike | None,
        states: Any = None,
        sequence_weight: ArrayLike | None = None,
        *,
        learn: bool = False,
    ) -> Sequences:
        """With ``learn``, takes the names of the columns, symbols and states from the input."""
        X = self._by_column_names(X, learn)
        data = _sequences.join(X, lengths, self._has_one_column())
        if learn:
            self._learn_columns(data)
        self._encode(data)
        if sequence_weight is not None:
            data.weights = np.ascontiguousarray(sequence_weight, dtype=np.float64)
            if data.weights.ndim != 1 or data.weights.size == 0:
                raise ValueError("sequence_weight must be a list with one weight for each sequence")
        if states is not None:
            data.states = self._known_states(states, data, learn)
        return data

    def _learn_columns(self, data: Sequences) -> None:
        self.n_features = data.rows.shape[1]

    def _by_column_names(self, X: Any, learn: bool) -> Any:
        if isinstance(X, list | tuple) and len(X) > 0 and hasattr(X[0], "columns"):
            return [self._by_column_names(part, learn and i == 0) for i, part in enumerate(X)]
        names = column_names(X)
        if learn:
            set_column_names(self, names)
        elif names and len(names) > 1 and hasattr(self, "feature_names_in_"):
            return select_columns(X, list(self.feature_names_in_))
        return X

    def _known_states(self, states: Any, data: Sequences, learn: bool) -> NDArray[np.int32]:
        given = _sequences.join(states, None, one_column=True)
        agree = given.lengths is None or np.array_equal(
            given.lengths, [len(data.rows)] if data.lengths is None else data.lengths
        )
        if given.rows.shape != (len(data.rows), 1) or not agree:
            raise ValueError(f"states must have one entry for each of the {len(data.rows)} rows")
        if not holds_text(given.rows):
            return _sequences.as_known_states(given.rows)
        if learn and not hasattr(self, "state_names_"):
            names = list(_sequences.names_in(given.rows))
            if len(names) > self.n_components:
                raise ValueError(
                    f"states has {len(names)} names; n_components is {self.n_components}"
                )
            unnamed = (f"state {j}" for j in range(len(names), self.n_components))
            self.state_names_ = np.array([*names, *unnamed], dtype=object)
        return _sequences.encode(
            given.rows, getattr(self, "state_names_", ()), "state", strict=True
        )
