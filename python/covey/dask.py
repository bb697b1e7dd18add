"""K-means, mixtures and HMMs on Dask collections. ``pip install covey[dask]`` installs Dask.

Each worker runs the extension on the partitions that it holds. Only models, statistics and a sample
travel. The work goes to the current ``distributed.Client``, or else to Dask's default scheduler.

``X`` is a Dask array or data frame, or a list of ``Delayed`` objects or futures that each give an
array or a data frame. Partitions may be uneven, empty or of unknown size.

An HMM needs partitions of whole sequences, which are any of these:

- an array with ``lengths``, which is rechunked to suit them;
- an array or a data frame with ``lengths="partitions"``: each partition is one sequence;
- a data frame with ``sequence``, the column or index that names each row's sequence;
- a three-dimensional array, or a bag of sequences;
- a list of ``Delayed`` objects or futures that each give a sequence, a list of sequences, or a
  tuple of rows and lengths.
"""

from __future__ import annotations

import copy
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np

try:
    import dask
    import dask.array as da
    import dask.threaded
    from dask.delayed import Delayed, delayed
    from dask.highlevelgraph import HighLevelGraph
    from dask.utils import ensure_dict
except ImportError as error:
    raise ImportError("covey.dask needs Dask: pip install 'covey[dask]'") from error

from covey import _core, _parts
from covey._parts import Block, Estimator, Family, Part, Path, Runner
from covey._validation import ParameterError, as_threads
from covey.hmm._sequences import as_lengths

__all__ = ["fit", "predict"]

_SMALL_BYTES = 1 << 16


def fit(
    estimator: Estimator,
    X: Any,
    lengths: Any = None,
    *,
    sample_weight: Any = None,
    sequence: str | None = None,
    checkpoint: Path | None = None,
    sample_rows: int | None = None,
    persist: bool = True,
) -> Estimator:
    """Fits a ``KMeans``, a mixture or an HMM to all partitions of ``X``.

    Returns the estimator, fitted as by its own ``fit``, except that k-means has no ``labels_``.
    Each task runs on one thread, or on the estimator's ``n_threads`` if that is set.

    Parameters
    ----------
    lengths : array or "partitions", optional
    sequence : str, optional
        For an HMM; see the module's description.
    sample_weight : array, series or str, optional
        One for each row, or the column of the data frame that holds them.
    checkpoint : path, optional
        A file on this machine for the state of the fit. If it is there already, the fit resumes.
    sample_rows : int, optional
        The size of the sample on which a start is sought.
    persist : bool
        Keep the partitions on the workers during the fit. Without it, each pass computes them anew.
    """
    _parts.family_of(estimator)
    blocks = _blocks(estimator, X, lengths, sequence, sample_weight)
    with closing(_Partitions(blocks, persist)) as partitions:
        return _parts.fit(estimator, partitions, checkpoint, sample_rows)


def predict(estimator: Any, X: Any, lengths: Any = None, *, sequence: str | None = None) -> Any:
    """What ``estimator.predict`` gives, not yet computed.

    It is a Dask series with the index of a data frame, and otherwise a Dask array of one label for
    each row. The other parameters are those of ``fit``.
    """
    model = copy.deepcopy(estimator)  # a later fit must not change these labels
    own = getattr(model, "estimator", model)
    if getattr(own, "n_threads", 1) is None:
        own.n_threads = 1
    if isinstance(X, da.Array) and _are_numbers(lengths):
        X = _cut_at_sequences(X, as_lengths(lengths))[0]
    is_frame, shared = _is_frame(X), _constant(model)
    blocks = _blocks(model, X, lengths, sequence, None)
    labels = [delayed(_predict)(shared, block, i, is_frame) for i, block in enumerate(blocks)]
    if is_frame:
        import dask.dataframe as dd

        meta = _predict(model, Block(dd.utils.make_meta(X)), 0, True)
        return dd.from_delayed(labels, meta, X.divisions, verify_meta=False)
    sizes = [np.nan] * len(labels)
    if isinstance(X, da.Array):
        sizes = [size * (X.shape[1] if X.ndim == 3 else 1) for size in X.chunks[0]]
    chunks = [da.from_delayed(part, (n,), np.int32) for part, n in zip(labels, sizes, strict=True)]
    return da.concatenate(chunks)


class _Items:
    """One value for each partition, as a plain graph: ``delayed`` would cost more than a pass."""

    def __init__(self, items: list[Any], persist: bool) -> None:
        self.items = list(dask.persist(*items)) if persist else items
        graphs = (item.__dask_graph__() for item in self.items)
        self._graph = ensure_dict(HighLevelGraph.merge(*graphs))
        client = _client() if persist else None
        self.futures = client.futures_of(self.items) if client else []

    def release(self) -> None:
        """Lets the workers free the values, even while a traceback refers to this."""
        for future in self.futures:
            future.release()

    def sum(self, leaf: Callable[..., Any], add: Callable[..., Any], shared: Any) -> Any:
        """Computes ``leaf(shared, item, number)`` for each, and ``add`` along the fixed tree."""
        token, graph = uuid.uuid4().hex, dict(self._graph)

        def new_key(name: str, task: Any) -> tuple[str, int]:
            key = (f"covey-{name}-{token}", len(graph))
            graph[key] = task
            return key

        # What is small rides with each task, and its last sum is taken here: two round trips less.
        small = isinstance(shared, bytes) and len(shared) < _SMALL_BYTES
        start = (partial(leaf, shared),) if small else (leaf, new_key("task", shared))
        root = _parts.sum_tree(
            range(len(self.items)),
            lambda i: new_key("part", (*start, self.items[i].key, i)),
            lambda keys: new_key("sum", (add, keys)),
        )
        get = dask.base.get_scheduler() or dask.threaded.get
        if small and len(self.items) > 1:
            return add(list(get(graph, graph.pop(root)[1])))
        return get(graph, root)


class _Partitions:
    column_names: list[str] | None = None

    def __init__(self, blocks: list[Delayed], persist: bool) -> None:
        self._persist = persist
        self._blocks = self._held = _Items(blocks, persist)

    def close(self) -> None:
        self._held.release()

    def examples(self, family: Family) -> Any:
        self._sizes, examples = self._blocks.sum(_survey, partial(_join_surveys, family), family)
        return examples

    def runner(self, family: Family) -> Runner:
        shared, prepare, parts = _constant(family), delayed(_part), []
        homes = self._homes()
        for number, block in enumerate(self._blocks.items):
            with dask.annotate(**homes.get(number, {})):
                parts.append(prepare(shared, block, number))
        given = family.estimator.n_threads
        run = partial(_run, 1 if given is None else as_threads(given), self._persist)
        self._held = _Items(parts, self._persist)
        self._blocks.release()  # which frees those that had to be converted
        return partial(self._held.sum, run, _add)

    def _homes(self) -> dict[int, dict[str, Any]]:
        """Where to keep each part: where it is, unless that worker has more than its share.

        Dask runs a task where its data lies, so an uneven spread would slow down every pass.
        """
        if not self._blocks.futures:
            return {}
        sizes, client = self._sizes, _client()
        holders, threads = client.who_has(self._blocks.futures), client.nthreads()
        room = {worker: sum(sizes) * n / sum(threads.values()) for worker, n in threads.items()}
        homes: dict[int, Any] = dict.fromkeys(np.argsort(sizes)[::-1].tolist() if room else [])
        for number in homes:
            held = holders.get(self._blocks.items[number].key, ())
            homes[number] = next((w for w in held if room.get(w, 0) > sizes[number] / 2), None)
            if homes[number] is not None:
                room[homes[number]] -= sizes[number]
        for number in (number for number, home in homes.items() if home is None):
            homes[number] = max(room, key=room.__getitem__)
            room[homes[number]] -= sizes[number]
        return {i: {"workers": [home], "allow_other_workers": True} for i, home in homes.items()}


def _client() -> Any:
    """The ``distributed.Client`` that runs the work, if one does."""
    owner = getattr(dask.base.get_scheduler(), "__self__", None)
    return owner if hasattr(owner, "who_has") else None


def _constant(value: Any) -> Delayed:
    """One key for what many tasks use, so that it goes to each worker once."""
    return delayed(value, traverse=False)


# What the workers run


def _in_partition(number: int) -> AbstractContextManager[None]:
    return _parts.located(lambda message: f"partition {number}: {message}")


def _survey(family: Family, block: Block, number: int) -> tuple[list[int], Any]:
    """The sizes of the partitions, and examples of their rows."""
    with _in_partition(number):
        return [len(block.rows)], family.examples(block.rows) if len(block.rows) else None


def _join_surveys(family: Family, surveys: list[tuple[list[int], Any]]) -> tuple[list[int], Any]:
    sizes, examples = zip(*surveys, strict=True)
    return list(chain.from_iterable(sizes)), _parts.joined_examples(family, examples)


def _part(family: Family, block: Block, number: int) -> Part | None:
    with _in_partition(number):
        return family.part(block) if len(block.rows) else None


def _run(n_threads: int, cached: bool, task: bytes, part: Part | None, number: int) -> bytes:
    with _in_partition(number):
        return b"" if part is None else part.run(task, number, n_threads, cached)


def _add(results: list[bytes]) -> bytes:
    return _core.add_results(results)


def _predict(model: Any, block: Block, number: int, as_series: bool) -> Any:
    with _in_partition(number):
        labels = _parts.predict(model, block)
    if not as_series:
        return labels
    import pandas

    return pandas.Series(labels, block.rows.index, name="label")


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
    with _in_partition(number):
        if (codes < 0).any():
            raise ValueError(f"the sequence at row {codes.argmin()} is not named")
        if (steps < 0).any():
            name = names[codes[steps.argmin()]]
            raise ValueError(f"the rows of the sequence named {name!r} are not consecutive")
    return _block_of_sequences(frame.drop(columns=sequence, errors="ignore"), np.bincount(codes))


# From collections to blocks


def _is_frame(X: Any) -> bool:
    return dask.is_dask_collection(X) and hasattr(X, "divisions")


def _are_numbers(lengths: Any) -> bool:
    if isinstance(lengths, str) and lengths != "partitions":
        raise ParameterError(f"lengths is {lengths!r}; expected numbers or 'partitions'")
    return lengths is not None and not isinstance(lengths, str)


def _partitions(X: Any) -> list[Any]:
    if isinstance(X, da.Array):
        whole_rows = X if max(X.numblocks[1:], default=1) == 1 else _with_whole_rows(X)
        return list(whole_rows.to_delayed().ravel())
    if _is_frame(X):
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


def _cut_at_sequences(X: da.Array, lengths: Any) -> tuple[da.Array, list[Any]]:
    """Moves each end of a chunk on to the end of a sequence. Also gives each chunk's lengths."""
    X, ends = _with_known_sizes(X), np.cumsum(lengths)
    if lengths.min() < 1 or ends[-1] != len(X):
        raise ValueError(f"lengths must be positive and sum to the {len(X)} rows")
    last = np.unique(np.searchsorted(ends, np.cumsum(X.chunks[0])))
    sizes = tuple(np.diff(ends[last], prepend=0).tolist())
    return X.rechunk({0: sizes}), np.split(lengths, last[:-1] + 1)


def _blocks(model: Any, X: Any, lengths: Any, sequence: str | None, weights: Any) -> list[Delayed]:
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
    if isinstance(X, da.Array) and not _is_frame(weights):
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
    if _are_numbers(lengths):
        if not isinstance(X, da.Array):
            raise ParameterError("only an array takes lengths; name a column by sequence")
        X, each = _cut_at_sequences(X, as_lengths(lengths))
        pairs = zip(_partitions(X), map(_constant, each), strict=True)
        return [delayed(_block_of_sequences)(*pair) for pair in pairs]
    partitions = _partitions(X)
    if sequence is not None:
        if isinstance(X, da.Array):
            raise ParameterError("an array has no column names; pass lengths")
        ends = [delayed(_outer_names)(frame, sequence) for frame in partitions]
        _check_whole(dask.compute(*ends), sequence)
        named = delayed(_block_of_named)
        return [named(frame, sequence, i) for i, frame in enumerate(partitions)]
    holds_rows = _is_frame(X) or (isinstance(X, da.Array) and X.ndim < 3)
    if holds_rows and lengths is None and len(partitions) > 1:
        raise ValueError(
            "an HMM needs partitions of whole sequences: pass lengths, or sequence for a data "
            "frame, or lengths='partitions' if each partition is one sequence"
        )
    return [delayed(_block_of_sequences)(partition) for partition in partitions]
