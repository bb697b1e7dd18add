"""Turns what users pass into what the extension takes. Ranges and values are checked in C++."""

from __future__ import annotations

import numbers
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import validate_data

Floats = NDArray[np.floating[Any]]
RandomState = int | np.random.RandomState | np.random.Generator | None
E = TypeVar("E", bound=Enum)

_FLOAT_TYPES = (np.dtype(np.float64), np.dtype(np.float32))
_INT32_MAX = 2**31 - 1


class Csr(NamedTuple):
    """A CSR matrix with sorted int32 columns and int64 offsets."""

    data: Floats
    indices: NDArray[np.int32]
    indptr: NDArray[np.int64]
    shape: tuple[int, int]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.data.dtype

    def to_scipy(self) -> scipy.sparse.csr_matrix:
        return scipy.sparse.csr_matrix((self.data, self.indices, self.indptr), self.shape)


class ParameterError(ValueError, TypeError):
    """A parameter has the wrong type, or is not one of its choices."""


def as_dense(X: ArrayLike, estimator: Any = None, *, reset: bool = False) -> Floats:
    """``X`` as a C-contiguous float32 or float64 matrix, copied only if it is not one.

    With an estimator, records (``reset``) or checks the count and the names of the columns.
    """
    return _checked(X, estimator, reset, accept_sparse=False)


def as_data(X: Any, estimator: Any = None, *, reset: bool = False) -> Floats | Csr:
    """As ``as_dense``, except that sparse input stays sparse."""
    X = _checked(X, estimator, reset, accept_sparse="csr")
    if not scipy.sparse.issparse(X):
        return X
    if X.shape[1] > _INT32_MAX:
        raise ValueError(f"X has {X.shape[1]} columns; expected at most {_INT32_MAX}")
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return Csr(
        np.ascontiguousarray(X.data),
        np.ascontiguousarray(X.indices, dtype=np.int32),
        np.ascontiguousarray(X.indptr, dtype=np.int64),
        X.shape,
    )


def _checked(X: Any, estimator: Any, reset: bool, accept_sparse: str | bool) -> Any:
    # scikit-learn's checks take longer than a whole small fit, so a ready array skips them.
    if _is_ready(X) and not hasattr(estimator, "feature_names_in_"):
        if estimator is not None and reset:
            estimator.n_features_in_ = X.shape[1]
        if getattr(estimator, "n_features_in_", X.shape[1]) == X.shape[1]:
            return X
    rules = {
        "accept_sparse": accept_sparse,
        "dtype": list(_FLOAT_TYPES),
        "order": "C",
        "ensure_all_finite": False,
    }
    if estimator is None:
        return check_array(X, **rules)
    return validate_data(estimator, X, reset=reset, **rules)


def _is_ready(X: Any) -> bool:
    return (
        type(X) is np.ndarray
        and X.ndim == 2
        and X.size > 0
        and X.dtype in _FLOAT_TYPES
        and X.flags.c_contiguous
    )


@contextmanager
def unchanged_on_error(estimator: Any) -> Iterator[None]:
    """Puts the estimator's attributes back if a fit fails or is interrupted."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        estimator.__dict__ = before
        raise


def as_weights(sample_weight: ArrayLike | None, n_rows: int) -> NDArray[np.float64] | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64, order="C")
    if weights.ndim == 0:
        return np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}; expected ({n_rows},)")
    return weights


def as_labels(labels: ArrayLike) -> NDArray[np.int32]:
    """Labels of any type as integers that are equal where they are."""
    values = np.asarray(labels)
    if values.ndim != 1:
        raise ValueError(f"labels have shape {values.shape}; expected one label for each row")
    if not np.can_cast(values.dtype, np.int32):
        values = np.unique(values, return_inverse=True)[1]
    return np.ascontiguousarray(values, dtype=np.int32)


def as_seed(random_state: RandomState) -> int:
    """An integer is the seed itself. Anything else, None too, is asked for one."""
    if isinstance(random_state, numbers.Integral):
        if not 0 <= int(random_state) < 2**64:
            raise ParameterError(f"random_state is {random_state}; expected 0 to 2**64 - 1")
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(_INT32_MAX))
    return int(check_random_state(random_state).randint(_INT32_MAX))


def as_threads(n_threads: int | None) -> int:
    """None and -1 mean the default, which the extension spells 0."""
    return 0 if n_threads is None or n_threads == -1 else as_int("n_threads", n_threads)


def as_int(name: str, value: Any) -> int:
    if not isinstance(value, numbers.Integral) or abs(int(value)) > _INT32_MAX:
        raise ParameterError(f"{name} is {value!r}; expected an integer below 2**31")
    return int(value)


def as_float(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real):
        raise ParameterError(f"{name} is {value!r}; expected a number")
    return float(value)


def as_choice(name: str, value: Any, choices: type[E]) -> E:
    """The member of one of the extension's enums that the string ``value`` names."""
    if not isinstance(value, str) or value not in choices.__members__:
        expected = ", ".join(map(repr, choices.__members__))
        raise ParameterError(f"{name} is {value!r}; expected one of {expected}")
    return choices[value]


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"
