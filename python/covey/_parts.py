"""Fitting an estimator to data in parts: what ``covey.outofcore`` and ``covey.dask`` share."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from covey import _core
from covey._symbols import holds_text
from covey._validation import (
    ParameterError,
    as_dense,
    as_int,
    as_threads,
    as_weights,
    set_column_names,
    unchanged_on_error,
)
from covey.cluster import KMeans
from covey.hmm import BaseHMM, CategoricalHMM, MultiCategoricalHMM
from covey.hmm._sequences import as_numbers
from covey.mixture import CategoricalMixture
from covey.mixture._base import BaseMixture

Path = str | os.PathLike[str]
Estimator = TypeVar("Estimator")
T = TypeVar("T")
#: Takes a task, and gives the sum of its results over all parts.
Runner = Callable[[bytes], bytes]


@dataclass
class Block:
    """A part as the user has it: an array or a data frame."""

    rows: Any
    lengths: NDArray[np.int64] | None = None
    weights: Any = None


@dataclass
class Part:
    """A part as the extension reads it. What it caches stays behind when it is pickled."""

    rows: NDArray[Any]
    lengths: NDArray[np.int64] | None = None
    weights: NDArray[np.float64] | None = None
    missing_value: float | None = None
    cache: _core.PartCache = field(default_factory=_core.PartCache)

    def run(self, task: bytes, number: int, n_threads: int, cached: bool) -> bytes:
        native = _core.Sequences(self.rows, self.lengths, self.weights, None, self.missing_value)
        return _core.run_task(task, native, number, self.cache if cached else None, n_threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return Part, (self.rows, self.lengths, self.weights, self.missing_value)

    def __sizeof__(self) -> int:
        return 2 * self.rows.nbytes  # with the cache, for Dask's accounts


class Source(Protocol):
    #: Of parts that come without them.
    column_names: list[str] | None

    def examples(self, family: Family) -> Any:
        """``family.examples`` of all rows, or None if there are none."""

    def runner(self, family: Family) -> Runner: ...


class Family:
    """What differs between k-means, mixtures and HMMs."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    #: Whether ``examples`` has to see every part, and not just the first that has a row.
    has_symbols = False

    def examples(self, rows: Any) -> Any:
        """A few of the rows, from which the estimator learns of its columns what all would tell."""
        return take(rows, [0])

    def learn_columns(self, examples: Any) -> None:
        raise NotImplementedError

    def part(self, block: Block) -> Part:
        raise NotImplementedError

    def fit(self, run: Runner, parts: _core.PartsOptions, seed: int | None) -> None:
        """A ``seed`` replaces the estimator's."""
        raise NotImplementedError

    def _weighted(self, block: Block, convert: Callable[[Any], NDArray[Any]]) -> Part:
        # The extension converts integers itself, and only in the passes that read them.
        plain = isinstance(block.rows, np.ndarray) and block.rows.ndim == 2 and not self.has_symbols
        integers = plain and block.rows.dtype.kind in "iu" and not np.ma.is_masked(block.rows)
        rows = as_numbers(block.rows) if integers else convert(block.rows)
        return Part(rows, weights=as_weights(block.weights, len(rows)))

    def _threads(self) -> int:
        return as_threads(self.estimator.n_threads)


class _KMeans(Family):
    def learn_columns(self, examples: Any) -> None:
        self._dtype = as_dense(examples, self.estimator, reset=True).dtype

    def part(self, block: Block) -> Part:
        return self._weighted(block, lambda rows: as_dense(rows, self.estimator))

    def fit(self, run: Runner, parts: _core.PartsOptions, seed: int | None) -> None:
        if callable(self.estimator.init):
            raise ParameterError("init is a function, which needs all rows; pass the centres")
        (options,) = self.estimator._options(None)
        options.seed = options.seed if seed is None else seed
        sse, model, summary = _core.fit_kmeans_in_parts(run, options, parts, self._threads())
        vars(self.estimator).pop("labels_", None)
        # Only the first part's type is known here, and a later one may be wider.
        fits = np.array_equal(model.centers.astype(self._dtype), model.centers)
        self.estimator._take_fit(sse, model, summary, self._dtype if fits else np.float64)
        if self.estimator.verbose:
            self.estimator._print_history()


class _Mixture(Family):
    def learn_columns(self, examples: Any) -> None:
        self.estimator._rows(examples, reset=not self.estimator._resumes())

    def part(self, block: Block) -> Part:
        return self._weighted(block, self.estimator._rows)

    def fit(self, run: Runner, parts: _core.PartsOptions, seed: int | None) -> None:
        options, choosing = self.estimator._fit_options(self.estimator.n_features_in_)
        if choosing:
            raise ParameterError(
                "data in parts takes one n_components and one covariance_type; choose on a sample"
            )
        options.seed = options.seed if seed is None else seed
        self.estimator._set_fit(_core.fit_mixture_in_parts(run, options, parts, self._threads()))


class _CategoricalMixture(_Mixture):
    has_symbols = True

    def examples(self, rows: Any) -> Any:
        return _with_every_value(rows)


class _Hmm(Family):
    def learn_columns(self, examples: Any) -> None:
        self.estimator._forget_last_fit()
        self._examples = self.estimator._sequences(examples, None, learn=True)

    def part(self, block: Block) -> Part:
        data = self.estimator._sequences(block.rows, block.lengths)
        return Part(as_numbers(data.rows), data.lengths, None, data.missing_value)

    def fit(self, run: Runner, parts: _core.PartsOptions, seed: int | None) -> None:
        options, outline = self.estimator._seeded_options(), self.estimator._outline()
        options.seed = options.seed if seed is None else seed
        fit = _core.fit_hmm_in_parts(outline, run, options, parts, self._threads())
        self.estimator._take_fit(fit, self._examples)


class _CategoricalHmm(_Hmm):
    has_symbols = True

    def examples(self, rows: Any) -> Any:
        values = np.asarray(rows)
        if holds_text(values):
            return _with_every_value(rows)
        numbers = as_numbers(values).reshape(len(values), -1)[:, 0]
        # The largest symbol, sought in runs since one sequence may be larger than memory.
        largest = np.fmax.reduce(numbers)
        for first in range(0, len(numbers), _core.PART_VALUES):
            for place in np.flatnonzero(numbers[first : first + _core.PART_VALUES] == largest):
                return take(rows, [first + place])
        return take(rows, [0])


class _MultiCategoricalHmm(_Hmm):
    has_symbols = True

    def examples(self, rows: Any) -> Any:
        return _with_every_value(rows)


def family_of(estimator: Any) -> Family:
    if isinstance(estimator, BaseHMM) and estimator._fits_by_hooks():
        raise TypeError("a subclass's own emission cannot be fitted to data in parts")
    kinds = {
        KMeans: _KMeans,
        CategoricalMixture: _CategoricalMixture,
        BaseMixture: _Mixture,
        CategoricalHMM: _CategoricalHmm,
        MultiCategoricalHMM: _MultiCategoricalHmm,
        BaseHMM: _Hmm,
    }
    for kind, family in kinds.items():
        if isinstance(estimator, kind):
            return family(estimator)
    raise TypeError(
        f"a {type(estimator).__name__} cannot be fitted to data in parts; expected covey's KMeans, "
        "a mixture or an HMM"
    )


def takes_sequences(model: Any, **arguments: Any) -> bool:
    """Whether it is an HMM. Refuses ``lengths``, ``sequence`` or ``sample_weight`` in vain."""
    is_hmm = isinstance(getattr(model, "estimator", model), BaseHMM)
    for name, value in arguments.items():
        if value is not None and is_hmm == (name == "sample_weight"):
            raise ParameterError(f"a {type(model).__name__} takes no {name}")
    if arguments.get("lengths") is not None and arguments.get("sequence") is not None:
        raise ParameterError("pass lengths or sequence, not both")
    return is_hmm


def fit(
    estimator: Estimator, source: Source, checkpoint: Path | None, sample_rows: int | None
) -> Estimator:
    family = family_of(estimator)
    options = _core.PartsOptions(
        "" if checkpoint is None else os.path.abspath(checkpoint),
        None if sample_rows is None else as_int("sample_rows", sample_rows),
    )
    # A fit that resumes needs the seed that it started with.
    seed = 0 if checkpoint is not None and family.estimator.random_state is None else None
    with unchanged_on_error(estimator):
        examples = source.examples(family)
        if examples is None:
            raise ValueError("the data has no rows")
        if source.column_names:
            set_column_names(estimator, None)
        family.learn_columns(examples)
        run = source.runner(family_of(copy.copy(estimator)))
        if source.column_names:
            set_column_names(estimator, source.column_names)
        family.fit(run, options, seed)
    return estimator


def predict(model: Any, block: Block) -> NDArray[np.int32]:
    if len(block.rows) == 0:
        return np.empty(0, np.int32)
    lengths = () if block.lengths is None else (block.lengths,)
    return np.asarray(model.predict(block.rows, *lengths), dtype=np.int32)


def sum_tree(leaves: range, leaf: Callable[[int], T], add: Callable[[list[T]], T]) -> T:
    """Adds along the fixed tree of the extension's ``Parts``, one branch at a time."""
    if len(leaves) == 1:
        return leaf(leaves[0])
    step = 1
    while step * _core.RESULTS_IN_SUM < len(leaves):
        step *= _core.RESULTS_IN_SUM
    return add([sum_tree(leaves[i : i + step], leaf, add) for i in range(0, len(leaves), step)])


def joined_examples(family: Family, examples: Sequence[Any]) -> Any:
    present = [rows for rows in examples if rows is not None]
    if len(present) < 2 or not family.has_symbols:
        return present[0] if present else None
    return family.examples(concatenate(present))


def concatenate(tables: Sequence[Any]) -> Any:
    if not hasattr(tables[0], "iloc"):
        return np.concatenate(tables)
    import pandas

    return pandas.concat(tables)


def take(rows: Any, places: Any) -> Any:
    return getattr(rows, "iloc", rows)[places]


@contextmanager
def located(locate: Callable[[str], str]) -> Iterator[None]:
    """Lets ``locate`` say where in the data an error is."""
    try:
        yield
    except ValueError as error:
        kind = ParameterError if isinstance(error, ParameterError) else ValueError
        raise kind(locate(str(error))) from None


def _with_every_value(rows: Any) -> Any:
    places: set[int] = set()
    for column in np.asarray(rows).reshape(len(rows), -1).T:
        if column.dtype == object:
            # By text, since each NaN would be a key of its own.
            places.update(dict(zip(map(repr, column), range(len(column)), strict=True)).values())
        else:
            places.update(np.unique(column, return_index=True)[1].tolist())
    return take(rows, sorted(places))
