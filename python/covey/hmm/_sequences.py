"""Turns the forms in which sequences are passed into rows, one sequence after another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from covey import _core
from covey._symbols import UNKNOWN, are_missing, first_stranger, places_of_texts, texts_in
from covey._validation import unmasked

_NATIVE_TYPES = frozenset(map(np.dtype, ["f8", "f4", "i8", "i4", "i2", "u1"]))
_OTHER_SIGN = {"i1": "u1", "u2": "i2", "u4": "i4", "u8": "i8"}


@dataclass
class Sequences:
    rows: NDArray[Any]
    lengths: NDArray[np.int64] | None = None
    weights: NDArray[np.float64] | None = None
    states: NDArray[np.int32] | None = None
    missing_value: float | None = None

    def native(self) -> _core.Sequences:
        rows = as_numbers(self.rows)
        return _core.Sequences(rows, self.lengths, self.weights, self.states, self.missing_value)

    def for_hooks(self) -> NDArray[Any]:
        """The rows as a subclass sees them: numbers, with NaN for what is missing."""
        rows = as_numbers(self.rows)
        if self.missing_value is None or not (rows == self.missing_value).any():
            return rows
        return np.where(rows == self.missing_value, np.nan, rows)

    def slices(self) -> Iterator[slice]:
        if self.lengths is None:
            yield slice(0, len(self.rows))
            return
        if self.lengths.min() < 1 or self.lengths.sum() != len(self.rows):
            raise ValueError(f"lengths must be positive and sum to the {len(self.rows)} rows")
        for end, length in zip(self.lengths.cumsum(), self.lengths, strict=True):
            yield slice(end - length, end)


def join(X: Any, lengths: ArrayLike | None, one_column: bool) -> Sequences:
    """``one_column`` says that a flat item of a list is a sequence, and cannot be a row."""
    if not _holds_sequences(X, one_column):
        return Sequences(as_rows(X), None if lengths is None else as_lengths(lengths))
    parts = [as_rows(part) for part in X]
    for i, part in enumerate(parts):
        if len(part) == 0:
            raise ValueError(f"sequence {i} is empty")
        if part.shape[1] != parts[0].shape[1]:
            raise ValueError(
                f"sequence {i} has {part.shape[1]} columns; sequence 0 has {parts[0].shape[1]}"
            )
    own = np.array([len(part) for part in parts], dtype=np.int64)
    if lengths is not None and not np.array_equal(as_lengths(lengths), own):
        raise ValueError("X is a list of sequences, and lengths disagrees with it; leave it out")
    mixed = len({part.dtype.kind in "US" for part in parts}) > 1
    return Sequences(np.concatenate(parts, dtype=object if mixed else None), own)


def _holds_sequences(X: Any, one_column: bool) -> bool:
    if isinstance(X, np.ndarray) and (X.dtype != object or X.ndim != 1):
        return X.ndim == 3
    if not isinstance(X, list | tuple | np.ndarray) or len(X) == 0 or np.ndim(X[0]) == 0:
        return False
    if np.ndim(X[0]) > 1:
        return True
    sizes = set(map(len, X))
    return len(sizes) > 1 or (one_column and sizes != {1})


def as_rows(X: Any) -> NDArray[Any]:
    X = unmasked(X)
    if not isinstance(X, np.ndarray) and scipy.sparse.issparse(X):
        raise TypeError("X is sparse; expected a dense array")
    rows = np.asarray(list(X) if isinstance(X, str) else X)
    if rows.dtype.kind == "U" and isinstance(X, list | tuple):
        rows = np.array(X, dtype=object)  # or a NaN would become the text "nan"
    if rows.ndim not in (1, 2):
        raise ValueError(f"X has shape {rows.shape}; expected (n_samples, n_features)")
    return rows[:, None] if rows.ndim == 1 else rows


def as_lengths(lengths: ArrayLike) -> NDArray[np.int64]:
    given = np.atleast_1d(lengths)
    whole = given.dtype.kind in "iu" or (given.dtype.kind == "f" and (given % 1 == 0).all())
    if given.ndim != 1 or given.size == 0 or not whole:
        raise ValueError("lengths must be a list of whole numbers, one for each sequence")
    return np.ascontiguousarray(given, dtype=np.int64)


def as_numbers(rows: NDArray[Any]) -> NDArray[Any]:
    """In a type that the extension reads, without a copy where one can be avoided."""
    if rows.dtype not in _NATIVE_TYPES:
        if rows.dtype.kind == "c":
            raise ValueError("X holds complex numbers; expected real ones")
        other = _OTHER_SIGN.get(rows.dtype.str[1:]) if rows.dtype.isnative else None
        if rows.dtype == bool:
            rows = rows.view(np.uint8)
        elif other and rows.size and rows.min() >= 0 and rows.max() <= np.iinfo(other).max:
            rows = rows.view(other)
        elif rows.dtype == object:
            rows = _as_doubles(np.where(are_missing(rows), np.nan, rows))
        else:
            rows = _as_doubles(rows)
    return np.ascontiguousarray(rows)


def _as_doubles(rows: NDArray[Any]) -> NDArray[np.float64]:
    try:
        return rows.astype(np.float64)
    except (TypeError, ValueError):
        for (row, column), value in np.ndenumerate(rows.reshape(len(rows), -1)):
            try:
                float(value)
            except (TypeError, ValueError):
                raise ValueError(
                    f"X holds {str(value)[:80]!r} at row {row}, column {column}; expected a number"
                ) from None
        raise


def names_in(values: NDArray[Any]) -> NDArray[Any]:
    """The distinct texts, sorted."""
    return np.array(sorted(texts_in(values)), dtype=object)


def encode(
    values: NDArray[Any], names: Sequence[Any], what: str, strict: bool
) -> NDArray[np.int32]:
    """Each value's place in ``names``; ``UNKNOWN`` if it is missing, or new and not ``strict``."""
    places = places_of_texts(values, names)
    if strict and (stranger := first_stranger(values, places)):
        raise ValueError(f"the model does not have the {what} {stranger[1]!r} at row {stranger[0]}")
    return places


def as_known_states(states: NDArray[Any]) -> NDArray[np.int32]:
    """From numbers, of which -1 and NaN are unknown."""
    numbers = np.nan_to_num(as_numbers(states).ravel(), nan=UNKNOWN)
    bad = np.flatnonzero((numbers != np.trunc(numbers)) | (np.abs(numbers) >= 2**31))
    if bad.size:
        raise ValueError(f"the state at row {bad[0]} is {numbers[bad[0]]}; expected its number")
    return numbers.astype(np.int32)
