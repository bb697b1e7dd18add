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
from contextlib import closing
from functools import partial
from itertools import chain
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
from covey._dask_blocks import (
    are_numbers,
    blocks_of,
    constant,
    cut_at_sequences,
    in_partition,
    is_frame,
)
from covey._parts import Block, Estimator, Family, Part, Path, Runner
from covey._validation import as_threads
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
    blocks = blocks_of(estimator, X, lengths, sequence, sample_weight)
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
    if isinstance(X, da.Array) and are_numbers(lengths):
        X = cut_at_sequences(X, as_lengths(lengths))[0]
    as_series, shared = is_frame(X), constant(model)
    blocks = blocks_of(model, X, lengths, sequence, None)
    labels = [delayed(_predict)(shared, block, i, as_series) for i, block in enumerate(blocks)]
    if as_series:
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
        shared, prepare, parts = constant(family), delayed(_part), []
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


# What the workers run


def _survey(family: Family, block: Block, number: int) -> tuple[list[int], Any]:
    """The sizes of the partitions, and examples of their rows."""
    with in_partition(number):
        return [len(block.rows)], family.examples(block.rows) if len(block.rows) else None


def _join_surveys(family: Family, surveys: list[tuple[list[int], Any]]) -> tuple[list[int], Any]:
    sizes, examples = zip(*surveys, strict=True)
    return list(chain.from_iterable(sizes)), _parts.joined_examples(family, examples)


def _part(family: Family, block: Block, number: int) -> Part | None:
    with in_partition(number):
        return family.part(block) if len(block.rows) else None


def _run(n_threads: int, cached: bool, task: bytes, part: Part | None, number: int) -> bytes:
    with in_partition(number):
        return b"" if part is None else part.run(task, number, n_threads, cached)


def _add(results: list[bytes]) -> bytes:
    return _core.add_results(results)


def _predict(model: Any, block: Block, number: int, as_series: bool) -> Any:
    with in_partition(number):
        labels = _parts.predict(model, block)
    if not as_series:
        return labels
    import pandas

    return pandas.Series(labels, block.rows.index, name="label")
