"""Turns what users pass into what the extension takes. Ranges and values are checked in C++."""

from __future__ import annotations

import copy
import functools
import numbers
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import validate_data

from covey import _core

Doubles = NDArray[np.float64]
Floats = NDArray[np.floating[Any]]
RandomState = int | np.random.RandomState | np.random.Generator | None
E = TypeVar("E", bound=Enum)

_FLOAT_TYPES = (np.dtype(np.float64), np.dtype(np.float32))
_IS_FLOAT = frozenset(_FLOAT_TYPES)  # a comparison of unequal dtypes is slow
# The plain types come first, since a test against an abstract one is slow.
_INTEGERS = (int, numbers.Integral)
_NUMBERS = (float, int, numbers.Real)
_INT32_MAX = 2**31 - 1
#: Beyond this many cells scikit-learn's checks cost little, and they keep a sparse frame sparse.
_SMALL_FRAME = 100_000
#: What only a finished fit can tell.
_RECORDS = (
    *("summary_", "n_iter_", "labels_", "inertia_"),
    *("converged_", "lower_bound_", "lower_bounds_", "candidates_", "_online"),
)


class Csr(NamedTuple):
    """A CSR matrix with sorted int32 columns and int64 offsets."""

    data: Floats
    indices: NDArray[np.int32]
    indptr: NDArray[np.int64]
    shape: tuple[int, int]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.data.dtype

    def to_scipy(self) -> scipy.sparse.csr_array:
        # With one int64 index array SciPy would widen the other, which scikit-learn refuses.
        offsets = self.indptr.astype(np.int32) if self.indptr[-1] <= _INT32_MAX else self.indptr
        return scipy.sparse.csr_array((self.data, self.indices, offsets), self.shape)


class ParameterError(ValueError, TypeError):
    """A parameter has the wrong type, or is not one of its choices."""


def as_dense(X: Any, estimator: Any = None, *, reset: bool = False) -> Floats:
    """``X`` as a C-contiguous float32 or float64 matrix, copied only if it is not one.

    With an estimator, records (``reset``) or checks the count and the names of the columns.
    """
    return X if _is_ready(X, estimator, reset) else _checked(X, estimator, reset, False)


def as_data(X: Any, estimator: Any = None, *, reset: bool = False) -> Floats | Csr:
    """As ``as_dense``, except that sparse input stays sparse."""
    if _is_ready(X, estimator, reset):
        return X
    if not _is_plain_csr(X, estimator, reset):
        X = _checked(X, estimator, reset, accept_sparse="csr")
    if isinstance(X, np.ndarray):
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


def as_table(X: Any, estimator: Any, *, reset: bool = False) -> NDArray[Any]:
    """As ``as_dense``, for rows of any type."""
    X = unmasked(X)
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
        X = np.array(X, dtype=object)  # or numbers and NaN would become strings too
    plain = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "biufU"
    if plain and _has_these_columns(estimator, X.shape[1], None, reset):
        return X
    return validate_data(estimator, X, reset=reset, dtype=None, ensure_all_finite=False)


def as_matrix(data: Floats | Csr) -> Any:
    """What ``as_data`` gave, for NumPy, SciPy or a user's function."""
    return data.to_scipy() if isinstance(data, Csr) else data


def _is_ready(X: Any, estimator: Any, reset: bool) -> bool:
    return (
        type(X) is np.ndarray
        and X.ndim == 2
        and X.dtype in _IS_FLOAT
        and X.size > 0
        and X.flags.c_contiguous
        and _has_these_columns(estimator, X.shape[1], None, reset)
    )


def _is_plain_csr(X: Any, estimator: Any, reset: bool) -> bool:
    return (
        type(X) in (scipy.sparse.csr_array, scipy.sparse.csr_matrix)
        and X.ndim == 2
        and X.dtype in _FLOAT_TYPES
        and 0 not in X.shape
        and _has_these_columns(estimator, X.shape[1], None, reset)
    )


def unmasked(X: Any) -> Any:
    """A masked array with NaN for what is masked, which a conversion would uncover."""
    if not isinstance(X, np.ma.MaskedArray):
        return X
    kind = X.dtype.kind
    dtype = X.dtype if kind == "f" else np.dtype(np.float64 if kind in "biu" else object)
    return np.ma.filled(X.astype(dtype), np.nan)


def _checked(X: Any, estimator: Any, reset: bool, accept_sparse: str | bool) -> Any:
    # scikit-learn's checks take longer than a whole small fit, so plain input skips them.
    X = unmasked(X)
    rows, names = _plain_rows(X)
    if rows is not None and _has_these_columns(estimator, rows.shape[1], names, reset):
        return rows
    rules = {
        "accept_sparse": accept_sparse,
        "dtype": list(_FLOAT_TYPES),
        "order": "C",
        "ensure_all_finite": False,
    }
    if estimator is None:
        return check_array(X, **rules)
    return validate_data(estimator, X, reset=reset, **rules)


def _plain_rows(X: Any) -> tuple[Floats | None, list[str] | None]:
    """The numbers of an array, a list or a small data frame, and the frame's column names."""
    names = None
    if type(X) is list:
        X = np.asarray(X)
    elif type(X).__name__ == "DataFrame" and type(X).__module__.startswith(("pandas", "polars")):
        names = column_names(X)
        if names is None or len(set(names)) < len(names) or len(X) * len(names) > _SMALL_FRAME:
            return None, None
        X = X.to_numpy()
    if type(X) is not np.ndarray or X.ndim != 2 or X.size == 0 or X.dtype.kind not in "biuf":
        return None, None
    return np.ascontiguousarray(X, None if X.dtype in _FLOAT_TYPES else np.float64), names


def _has_these_columns(estimator: Any, count: int, names: list[str] | None, reset: bool) -> bool:
    if estimator is None:
        return True
    if reset:
        estimator.n_features_in_ = count
        set_column_names(estimator, names)
        return True
    known = getattr(estimator, "feature_names_in_", None)
    same_names = names == (None if known is None else list(known))
    return same_names and count == getattr(estimator, "n_features_in_", count)


def column_names(X: Any) -> list[str] | None:
    """Those of a data frame, if all are strings."""
    names = list(getattr(X, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def set_column_names(estimator: Any, names: Sequence[str] | None) -> None:
    if names:
        estimator.feature_names_in_ = np.array(names, dtype=object)
    else:
        vars(estimator).pop("feature_names_in_", None)


def select_columns(X: Any, names: Sequence[str]) -> Any:
    """The named columns of a data frame, whatever their case or order. Arrays pass as they are."""
    present = list(getattr(X, "columns", []))
    if len(names) == 0 or present == list(names) or not any(isinstance(n, str) for n in present):
        return X
    texts = [str(name) for name in present]
    places = [_core.match_column(texts, name) for name in names]
    if None in places:
        raise ValueError(f"X lacks the model's column {names[places.index(None)]!r}")
    return X[[present[place] for place in places if place is not None]]


def as_array(name: str, value: Any, shape: tuple[int | None, ...]) -> Doubles:
    """``value`` as float64 of that shape, in which None is any length."""
    array = np.asarray(value, dtype=np.float64, order="C")
    if not _fits(array.shape, shape):
        expected = str(tuple(n if n is None else int(n) for n in shape)).replace("None", "any")
        raise ValueError(f"{name} has shape {array.shape}; expected {expected}")
    return array


@functools.lru_cache
def _fits(shape: tuple[int, ...], pattern: tuple[int | None, ...]) -> bool:
    pairs = zip(shape, pattern, strict=False)
    return len(shape) == len(pattern) and all(wanted in (None, n) for n, wanted in pairs)


def covariance_shape(kind: str, k: int, d: int | None) -> tuple[Any, ...]:
    return {"full": (k, d, d), "tied": (d, d), "diag": (k, d), "spherical": (k,)}[kind]


@contextmanager
def unchanged_on_error(estimator: Any) -> Iterator[None]:
    """Puts the estimator's attributes back if a fit fails or is interrupted.

    An interrupt that has a model gets a copy of the estimator with that model, as ``estimator``.
    The estimator itself takes it too, unless it would lose the result of an earlier fit.
    """
    before = dict(vars(estimator))
    try:
        yield
    except BaseException as error:
        best = copy.copy(estimator)
        estimator.__dict__ = before
        model = vars(error).pop("_best_model", None)
        if isinstance(model, getattr(estimator, "_model_type", ())):
            for name in _RECORDS:
                vars(best).pop(name, None)
            best._take_interrupted(model)
            vars(error)["estimator"] = best
            if "summary_" not in before:
                estimator.__dict__ = dict(vars(best))
            error.add_note("covey: this exception's `estimator` holds the best model so far")
        raise


def is_too_large(X: Any) -> bool:
    """Whether ``X`` is a memory-mapped matrix that a fit in memory has no room for."""
    if not isinstance(X, np.memmap) or X.ndim != 2:
        return False
    return _core.exceeds_memory(X.nbytes if X.dtype in _FLOAT_TYPES else 8 * X.size)


def as_weights(sample_weight: ArrayLike | None, n_rows: int) -> NDArray[np.float64] | None:
    if sample_weight is None:
        return None
    weights = np.asarray(unmasked(sample_weight), dtype=np.float64, order="C")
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
    if isinstance(random_state, _INTEGERS):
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
    if not isinstance(value, _INTEGERS) or abs(int(value)) > _INT32_MAX:
        raise ParameterError(f"{name} is {value!r}; expected an integer below 2**31")
    return int(value)


def as_float(name: str, value: Any) -> float:
    if not isinstance(value, _NUMBERS):
        raise ParameterError(f"{name} is {value!r}; expected a number")
    return float(value)


def as_choice(name: str, value: Any, choices: type[E]) -> E:
    """The member of one of the extension's enums that the string ``value`` names."""
    members = _members(choices)
    return members[one_of(name, value, members)]


@functools.cache
def _members(choices: type[Enum]) -> dict[str, Any]:
    return dict(choices.__members__)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        expected = ", ".join(map(repr, choices))
        raise ParameterError(f"{name} is {value!r}; expected one of {expected}")
    return value


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"
