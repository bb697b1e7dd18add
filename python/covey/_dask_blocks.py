"""From Dask's collections to one lazy ``Block`` for each partition."""

from __future__ import annotations

from contextlib import AbstractContextManager
from itertools import pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed

from covey import _parts
from covey._parts import Block
from covey._validation import ParameterError
from covey.hmm._sequences import as_lengths


def constant(value: Any) -> Delayed:
    """One key for what many tasks use, so that it goes to each worker once."""
    return delayed(value, traverse=False)


def is_frame(X: Any) -> bool:
    return dask.is_dask_collection(X) and hasattr(X, "divisions")


def are_numbers(lengths: Any) -> bool:
    if isinstance(lengths, str) and lengths != "partitions":
        raise ParameterError(f"lengths is {lengths!r}; expected numbers or 'partitions'")
    return lengths is not None and not isinstance(lengths, str)


def _partitions(X: Any) -> list[Any]:
    if isinstance(X, da.Array):
        whole_rows = X if max(X.numblocks[1:], default=1) == 1 else _with_whole_rows(X)
        return list(whole_rows.to_delayed().ravel())
    if is_frame(X):
        # A full optimisation would join partitions, which may each be a sequence.
        return list(X.simplify().to_delayed(optimize_graph=False))
    if hasattr(X, "to_delayed"):
        return list(X.to_delayed())
    if isinstance(X, list | tuple) and X and all(hasattr(item, "key") for item in X):
        return list(X)
    raise TypeError(
        f"X is a {type(X).__name__}; expected a Dask array, data frame or bag, or a list of "
        "Delayed objects or futures"
    )


def _with_whole_rows(X: da.Array) -> da.Array:
    return X.rechunk(dict.fromkeys(range(1, X.ndim), -1))


def _with_known_sizes(X: da.Array) -> da.Array:
    return X.copy().compute_chunk_sizes() if np.isnan(X.shape[0]) else X


def cut_at_sequences(X: da.Array, lengths: Any) -> tuple[da.Array, list[Any]]:
    """Moves each end of a chunk on to the end of a sequence. Also gives each chunk's lengths."""
    X, ends = _with_known_sizes(X), np.cumsum(lengths)
    if lengths.min() < 1 or ends[-1] != len(X):
        raise ValueError(f"lengths must be positive and sum to the {len(X)} rows")
    last = np.unique(np.searchsorted(ends, np.cumsum(X.chunks[0])))
    sizes = tuple(np.diff(ends[last], prepend=0).tolist())
    return X.rechunk({0: sizes}), np.split(lengths, last[:-1] + 1)


def blocks_of(
    model: Any, X: Any, lengths: Any, sequence: str | None, weights: Any
) -> list[Delayed]:
    if _parts.takes_sequences(model, lengths=lengths, sequence=sequence, sample_weight=weights):
        return _sequence_blocks(X, lengths, sequence)
    each = [weights]
    if weights is not None and not isinstance(weights, str):
        X, each = _aligned(X, weights)
    partitions = _partitions(X)
    each *= len(partitions) // len(each)
    return [delayed(_block_of_rows)(*pair) for pair in zip(partitions, each, strict=True)]


def _aligned(X: Any, weights: Any) -> tuple[Any, list[Any]]:
    """``X``, and the weights of each of its partitions."""
    if isinstance(X, da.Array) and not is_frame(weights):
        weights = da.asarray(weights)
        if not (np.isnan(weights.shape[0]) and weights.numblocks[0] == X.numblocks[0]):
            X, weights = _with_known_sizes(X), _with_known_sizes(weights)
            if weights.shape != X.shape[:1]:
                raise ValueError(f"sample_weight has shape {weights.shape}; expected {X.shape[:1]}")
            weights = weights.rechunk(X.chunks[:1])
    each = _partitions(weights) if dask.is_dask_collection(weights) else []
    if len(each) != len(_partitions(X)):
        raise ValueError("sample_weight must be partitioned as X is, or be the name of a column")
    return X, each


def _sequence_blocks(X: Any, lengths: Any, sequence: str | None) -> list[Delayed]:
    if are_numbers(lengths):
        if not isinstance(X, da.Array):
            raise ParameterError("only an array takes lengths; name a column by sequence")
        X, each = cut_at_sequences(X, as_lengths(lengths))
        pairs = zip(_partitions(X), map(constant, each), strict=True)
        return [delayed(_block_of_sequences)(*pair) for pair in pairs]
    partitions = _partitions(X)
    if sequence is not None:
        if isinstance(X, da.Array):
            raise ParameterError("an array has no column names; pass lengths")
        ends = [delayed(_outer_names)(frame, sequence) for frame in partitions]
        _check_whole(dask.compute(*ends), sequence)
        named = delayed(_block_of_named)
        return [named(frame, sequence, i) for i, frame in enumerate(partitions)]
    holds_rows = is_frame(X) or (isinstance(X, da.Array) and X.ndim < 3)
    if holds_rows and lengths is None and len(partitions) > 1:
        raise ValueError(
            "an HMM needs partitions of whole sequences: pass lengths, or sequence for a data "
            "frame, or lengths='partitions' if each partition is one sequence"
        )
    return [delayed(_block_of_sequences)(partition) for partition in partitions]


# What the workers run


def in_partition(number: int) -> AbstractContextManager[None]:
    return _parts.located(lambda message: f"partition {number}: {message}")


def _block_of_rows(rows: Any, weights: Any) -> Block:
    if isinstance(weights, str):
        return Block(rows.drop(columns=weights), weights=rows[weights])
    return Block(rows, weights=weights)


def _block_of_sequences(data: Any, lengths: Any = None) -> Block:
    if isinstance(data, tuple):
        data, lengths = data
    elif isinstance(data, list):
        items = [s if hasattr(s, "shape") else np.asarray(list(s)) for s in data]
        data, lengths = _parts.concatenate(items) if items else [], [len(s) for s in items]
    elif data.ndim == 3:
        data, lengths = data.reshape(-1, data.shape[2]), [data.shape[1]] * len(data)
    if len(data) == 0:
        return Block(data)
    return Block(data, as_lengths(len(data) if lengths is None else lengths))


def _names_in(frame: Any, sequence: str) -> Any:
    by_index = sequence not in frame.columns and sequence == frame.index.name
    return frame.index if by_index else frame[sequence]


def _outer_names(frame: Any, sequence: str) -> list[Any]:
    return np.asarray(_names_in(frame, sequence))[[0, -1]].tolist() if len(frame) else []


def _check_whole(ends: tuple[list[Any], ...], sequence: str) -> None:
    present = [(number, names) for number, names in enumerate(ends) if names]
    for (number, before), (other, after) in pairwise(present):
        if before[-1] == after[0]:
            raise ValueError(
                f"sequence {after[0]!r} runs from partition {number} into partition {other}; "
                f"each must hold whole sequences, as after X.set_index({sequence!r})"
            )


def _block_of_named(frame: Any, sequence: str, number: int) -> Block:
    codes, names = _names_in(frame, sequence).factorize()
    steps = np.diff(codes, prepend=0)
    with in_partition(number):
        if (codes < 0).any():
            raise ValueError(f"the sequence at row {codes.argmin()} is not named")
        if (steps < 0).any():
            name = names[codes[steps.argmin()]]
            raise ValueError(f"the rows of the sequence named {name!r} are not consecutive")
    return _block_of_sequences(frame.drop(columns=sequence, errors="ignore"), np.bincount(codes))
