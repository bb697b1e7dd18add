"""Turns symbols, which may be strings, numbers or missing, into their places in a list."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey import _core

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


def codes_of_table(
    table: NDArray[Any], categories: Sequence[NDArray[Any]]
) -> tuple[NDArray[np.float32], int]:
    """Each value's place among its column's categories, or NaN. Values are compared as they are.

    Also gives the flat index of the first that is neither a category nor missing, or -1.
    """
    kinds = {table.dtype.kind, *(names.dtype.kind for names in categories)}
    if kinds <= set("biuf"):
        exact = "f" not in kinds
        encode: Any = _core.encode_integers if exact else _core.encode_reals
        dtype = np.int64 if exact else np.float64
        lists = [np.ascontiguousarray(names, dtype) for names in categories]
        return encode(np.ascontiguousarray(table, dtype), lists)
    places = np.empty(table.shape, dtype=np.float32)
    for c, names in enumerate(categories):
        place_of = _places_by_name(names.tolist())
        places[:, c] = [place_of.get(value, UNKNOWN) for value in table[:, c].tolist()]
    stranger = first_stranger(table, places)
    places[places == UNKNOWN] = np.nan
    return places, stranger[0] if stranger else -1


def _places_by_name(names: list[Any]) -> dict[Any, int]:
    """A truth value is text in a file and a bool in a data frame, so each stands for the other."""
    places = {name: place for place, name in enumerate(names)}
    for place, name in enumerate(names):
        if isinstance(name, bool):
            places.setdefault(str(name), place)
        elif isinstance(name, str) and name.lower() in ("true", "false"):
            places.setdefault(name.lower() == "true", place)
    return places


def table_of_codes(codes: NDArray[Any], categories: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """The inverse of ``codes_of_table``, where nothing is missing."""
    columns = [names[codes[:, c].astype(np.intp)] for c, names in enumerate(categories)]
    alike = len({column.dtype.kind in "US" for column in columns}) == 1
    return np.stack(columns, axis=1, dtype=None if alike else object)


def categories_in(table: NDArray[Any]) -> list[NDArray[Any]]:
    """Each column's distinct values, sorted."""
    return [_distinct(column, c) for c, column in enumerate(table.T)]


def _distinct(column: NDArray[Any], c: int) -> NDArray[Any]:
    distinct = (
        np.array([*set(column)], dtype=object) if column.dtype == object else np.unique(column)
    )
    present = distinct[~are_missing(distinct)]
    if present.size == 0:
        raise ValueError(f"column {c} has no values: it is missing in every row")
    try:
        return np.sort(present)
    except TypeError:
        raise TypeError(f"column {c} must hold only strings or only numbers") from None


def as_file_symbols(categories: NDArray[Any]) -> list[Any]:
    """One column's categories, as a model file holds them."""
    values = categories.tolist()
    if all(isinstance(value, str | bool) for value in values):
        return [str(value) for value in values]
    if all(isinstance(value, numbers.Real) and float(value) == value for value in values):
        return [float(value) for value in values]
    raise ValueError("a model file holds categories that are strings, or numbers exact in float64")


def from_file_symbols(symbols: Any) -> NDArray[Any]:
    """The inverse of ``as_file_symbols``."""
    if set(symbols) <= {"False", "True"}:
        return np.array(symbols) == "True"
    if isinstance(symbols[0], str):
        return np.array(symbols, dtype=object)
    whole = all(value.is_integer() and abs(value) <= 2**53 for value in symbols)
    return np.array(symbols, dtype=np.int64 if whole else np.float64)


def first_stranger(values: NDArray[Any], places: NDArray[Any]) -> tuple[int, Any] | None:
    """The flat index of the first value that is neither in the list nor missing, and that value."""
    unknown = np.flatnonzero(places == UNKNOWN)
    if unknown.size and (unknown := unknown[~are_missing(values.flat[unknown])]).size:
        return int(unknown[0]), _as_list(values.flat[unknown[:1]])[0]
    return None
