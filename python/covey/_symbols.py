"""Turns symbols, which may be strings, numbers or missing, into their places in a list."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: The place of a missing value, and of one that is not in the list.
UNKNOWN = -1


def is_missing(value: Any) -> bool:
    """None, NaN, and pandas' NA, which is not even known to equal itself."""
    equal = value == value
    return value is None or not (isinstance(equal, bool | np.bool_) and equal)


def are_missing(values: NDArray[Any]) -> NDArray[np.bool_]:
    if values.dtype != object:
        return values != values
    flags = np.fromiter(map(is_missing, values.flat), bool, values.size)
    return flags.reshape(values.shape)


def holds_text(values: NDArray[Any]) -> bool:
    return values.dtype.kind in "US" or (
        values.dtype == object and any(isinstance(x, str | bytes) for x in values.flat)
    )


def _as_list(values: NDArray[Any]) -> list[Any]:
    return (values.astype(str) if values.dtype.kind == "S" else values).ravel().tolist()


def texts_in(values: NDArray[Any]) -> list[str]:
    """The distinct values that are not missing, as texts, in the order of their first rows."""
    distinct = dict.fromkeys(_as_list(values))
    return list(dict.fromkeys(str(x) for x in distinct if not is_missing(x)))


def places_of_texts(values: NDArray[Any], names: Sequence[Any]) -> NDArray[np.int32]:
    """Each value's place in ``names``. They are compared as texts, so 1 is "1"."""
    listed = _as_list(values)
    places = {str(name): place for place, name in enumerate(names)}
    codes = {x: UNKNOWN if is_missing(x) else places.get(str(x), UNKNOWN) for x in set(listed)}
    return np.fromiter(map(codes.__getitem__, listed), np.int32, len(listed))


def places_of_values(column: NDArray[Any], categories: NDArray[Any]) -> NDArray[np.intp]:
    """Each value's place in ``categories``. They are compared as they are, so 1 is 1.0."""
    if column.dtype.kind == categories.dtype.kind == "i" and column.size > 64:
        low, high = int(column.min()), int(column.max())
        if high - low < column.size // 2:  # a table is faster than a search for each value
            table = places_of_values(low + np.arange(high - low + 1), categories)
            return table[column.astype(np.int64, copy=False) - low]
    if column.dtype.kind in "biuf" and categories.dtype.kind in "biuf" and column.size > 64:
        order = np.argsort(categories)
        places = order[np.searchsorted(categories[order], column).clip(max=len(order) - 1)]
        return np.where(categories[places] == column, places, UNKNOWN)
    place_of = {name: place for place, name in enumerate(categories.tolist())}
    return np.array([place_of.get(value, UNKNOWN) for value in column.tolist()], dtype=np.intp)


def first_stranger(values: NDArray[Any], places: NDArray[Any]) -> tuple[int, Any] | None:
    """The first row whose value is neither in the list nor missing, and that value."""
    rows = np.flatnonzero(places == UNKNOWN)
    if rows.size and (rows := rows[~are_missing(values.ravel()[rows])]).size:
        return int(rows[0]), _as_list(values.ravel()[rows[:1]])[0]
    return None
