"""K-means, mixtures and HMMs on data that is larger than memory.

``X`` is a file, a folder, a pattern such as ``"shards/*.npy"``, or a list of those; files are .npy
arrays or delimited text. It may also be an array, memory-mapped or not, or anything else that has a
``shape`` and can be sliced by rows, such as an HDF5 or Zarr data set.
"""

from __future__ import annotations

import copy
import glob
import mmap
import os
import tempfile
from collections.abc import Sequence
from functools import partial
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from covey import _core, _parts
from covey._parts import Block, Estimator, Family, Path, Runner
from covey._summary import warn
from covey._validation import (
    ParameterError,
    as_choice,
    as_int,
    as_threads,
    set_column_names,
    unchanged_on_error,
)
from covey.hmm import BaseHMM
from covey.hmm._sequences import as_lengths

__all__ = ["fit", "predict"]


def fit(
    estimator: Estimator,
    X: Any,
    lengths: ArrayLike | None = None,
    *,
    sample_weight: Any = None,
    columns: Sequence[str] | None = None,
    sequence: str | None = None,
    checkpoint: Path | None = None,
    sample_rows: int | None = None,
    part_values: int = _core.PART_VALUES,
) -> Estimator:
    """Fits a ``KMeans``, a mixture or an HMM, with one part of ``X`` in memory at a time.

    Returns the estimator, fitted as by its own ``fit``, except that k-means has no ``labels_``.

    Parameters
    ----------
    lengths : array, optional
        For an HMM, of each sequence. Without it or ``sequence``, each file is one sequence.
    sample_weight : array or str, optional
        One for each row, or the column of the files that holds them.
    columns : list of str, optional
        Those of the files to use. By default, the ones that hold measurements.
    sequence : str, optional
        For an HMM, the column of the files that names each row's sequence.
    checkpoint : path, optional
        A file for the state of the fit. If it is there already, the fit resumes from it.
    sample_rows : int, optional
        The size of the sample on which a start is sought.
    part_values : int
        The most values in a part, unless one sequence has more.
    """
    _parts.family_of(estimator)  # refuses other estimators before any file is read
    data = _open(estimator, X, lengths, sequence, columns, sample_weight, part_values)
    return _parts.fit(estimator, data, checkpoint, sample_rows)


def predict(
    estimator: Any,
    X: Any,
    lengths: ArrayLike | None = None,
    *,
    columns: Sequence[str] | None = None,
    sequence: str | None = None,
    out: Path | None = None,
    part_values: int = _core.PART_VALUES,
) -> NDArray[np.int32]:
    """What ``estimator.predict`` gives, with one part of ``X`` in memory at a time.

    With ``out`` the labels are written to that .npy file, which is returned memory-mapped. It
    appears whole or not at all. The other parameters are those of ``fit``.
    """
    if _is_files(X):
        paths = _expand(X)
        if out is not None and os.path.exists(out) and any(os.path.samefile(out, p) for p in paths):
            raise ValueError(f"{out} is an input, and would be overwritten")
        if columns is None and not paths[0].endswith((".npy", ".npy.gz")):
            columns = getattr(estimator, "feature_names_in_", None)
    data = _open(estimator, X, lengths, sequence, columns, None, part_values)
    if not hasattr(X, "columns"):
        estimator = copy.copy(estimator)
        set_column_names(estimator, None)
    if out is None:
        labels = np.empty(data.rows, np.int32)
        for number, first in enumerate(data.first_rows):
            own = data.predict(estimator, number)
            labels[first : first + len(own)] = own
        return labels
    target = os.path.realpath(out)
    with tempfile.TemporaryDirectory(prefix=".covey-", dir=os.path.dirname(target)) as folder:
        with open(os.path.join(folder, "labels.npy"), "wb") as file:
            layout = {"descr": "<i4", "fortran_order": False, "shape": (data.rows,)}
            np.lib.format.write_array_header_1_0(file, layout)
            data.write_labels(estimator, file)
            os.fsync(file.fileno())
        os.replace(file.name, target)
    return np.load(target, mmap_mode="r")


def _fit_with_labels(estimator: Any, X: np.memmap, sample_weight: Any) -> Any:
    """``KMeans.fit`` for a mapped array that is too large. The labels are mapped too."""
    with unchanged_on_error(estimator), tempfile.TemporaryFile() as file:
        fit(estimator, X, sample_weight=sample_weight)
        _Array(X, None, None, _core.PART_VALUES).write_labels(estimator, file)
        estimator.labels_ = np.memmap(file, "<i4", "r+")
    return estimator


class _Local:
    """Parts that this process reads itself."""

    column_names: list[str] | None = None

    def __init__(self, places: list[_core.PartPlace], weights: Any) -> None:
        self._places = places
        *self.first_rows, self.rows = np.cumsum([0, *(place.rows for place in places)]).tolist()
        self._weights = None if weights is None else np.asanyarray(weights)
        if self._weights is not None and self._weights.shape not in ((), (self.rows,)):
            raise ValueError(
                f"sample_weight has shape {self._weights.shape}; expected ({self.rows},)"
            )

    def _read(self, number: int) -> Block:
        raise NotImplementedError

    def examples(self, family: Family) -> Any:
        parts = range(len(self._places))[: None if family.has_symbols else 1]
        if not parts:
            return None
        add = partial(_parts.joined_examples, family)
        return _parts.sum_tree(parts, lambda number: family.examples(self._read(number).rows), add)

    def runner(self, family: Family) -> Runner:
        n_threads = as_threads(family.estimator.n_threads)

        def run_one(task: bytes, number: int) -> bytes:
            block = self._read(number)
            if (weights := self._weights) is not None:
                first = self.first_rows[number]
                block.weights = (
                    weights[first : first + len(block.rows)] if weights.ndim else weights
                )
            with _parts.located(self._places[number].locate):
                return family.part(block).run(task, number, n_threads, cached=False)

        parts = range(len(self._places))
        return lambda task: _parts.sum_tree(parts, partial(run_one, task), _core.add_results)

    def predict(self, estimator: Any, number: int) -> NDArray[Any]:
        block = self._read(number)
        with _parts.located(self._places[number].locate):
            if isinstance(estimator, BaseHMM) and len(block.rows) > _core.PART_VALUES:
                return _long_path(estimator, block)
            return _parts.predict(estimator, block)

    def write_labels(self, estimator: Any, file: BinaryIO) -> None:
        for number in range(len(self._places)):
            labels = self.predict(estimator, number)
            for first in range(0, len(labels), _core.PART_VALUES):
                file.write(labels[first : first + _core.PART_VALUES].astype("<i4").data)
        file.flush()


class _Array(_Local):
    def __init__(
        self, X: Any, lengths: NDArray[np.int64] | None, weights: Any, part_values: int
    ) -> None:
        self._X, self._lengths = X, lengths
        cut_at = np.empty(0, np.int64) if lengths is None else lengths
        width = int(np.prod(X.shape[1:]))
        super().__init__(_core.cut_into_parts(X.shape[0], width, cut_at, part_values), weights)

    def _read(self, number: int) -> Block:
        _release_pages(self._X)
        at = self._places[number]
        rows = _parts.take(self._X, slice(at.first_row, at.first_row + at.rows))
        if self._lengths is None:
            return Block(rows)
        return Block(rows, self._lengths[at.first_sequence : at.first_sequence + at.sequences])


class _Files(_Local):
    def __init__(self, files: _core.FileParts, weights: Any) -> None:
        self._files = files
        super().__init__(files.places(), weights)
        self.column_names = files.columns() if files.has_header() else None
        for note in files.notes():
            warn(note)

    def _read(self, number: int) -> Block:
        rows, lengths, weights = self._files.read(number)
        return Block(rows, lengths if lengths.size else None, weights if weights.size else None)


def _open(
    model: Any,
    X: Any,
    lengths: Any,
    sequence: str | None,
    columns: Any,
    weights: Any,
    part_values: int,
) -> _Local:
    sequences = _parts.takes_sequences(
        model, lengths=lengths, sequence=sequence, sample_weight=weights
    )
    lengths = None if lengths is None else as_lengths(lengths)
    part_values = as_int("part_values", part_values)
    weight_column = weights if isinstance(weights, str) else ""
    if _is_files(X):
        files = _core.FileParts(
            _expand(X),
            [] if columns is None else [str(name) for name in np.atleast_1d(columns)],
            weight_column,
            sequences,
            np.empty(0, np.int64) if lengths is None else lengths,
            sequence or "",
            part_values,
            as_threads(getattr(model, "n_threads", None)),
        )
        return _Files(files, None if weight_column else weights)
    if columns is not None or sequence is not None or weight_column:
        raise ParameterError("only files take the names of columns; X is an array")
    if type(X).__module__.startswith("dask"):
        raise TypeError("X is a Dask collection; pass it to covey.dask")
    if hasattr(X, "tocsr"):
        raise TypeError("X is sparse; expected files or a dense array")
    X = X if hasattr(X, "shape") else np.asarray(X)
    if len(X.shape) not in (1, 2):
        raise ValueError(f"X has shape {X.shape}; expected (n_samples, n_features)")
    if sequences and lengths is None and X.shape[0] > 0:
        lengths = as_lengths(X.shape[0])
    return _Array(X, lengths, weights, part_values)


def _is_files(X: Any) -> bool:
    items = X if isinstance(X, list | tuple) else [X]
    return all(isinstance(item, str | os.PathLike) for item in items)


def _expand(X: Any) -> list[str]:
    """Folders and patterns give their files, sorted by name."""
    paths: list[str] = []
    for name in map(os.fspath, X if isinstance(X, list | tuple) else [X]):
        if os.path.isdir(name):
            # Spark and its like leave files such as _SUCCESS.
            found = glob.glob(os.path.join(glob.escape(name), "[!_]*"))
        else:
            found = [name] if os.path.exists(name) else glob.glob(name)
        if not found:
            raise FileNotFoundError(f"no file matches {name}")
        paths += sorted(found)
    if not paths:
        raise ValueError("X is an empty list")
    return paths


def _release_pages(X: Any) -> None:
    """Hands back what has been read of a mapped file, so that it stops counting as ours."""
    if isinstance(X, np.memmap) and X.mode != "c":  # which holds changes that the file lacks
        while isinstance(X, np.ndarray):
            X = X.base
        if isinstance(X, mmap.mmap):
            X.madvise(mmap.MADV_DONTNEED)


def _long_path(model: BaseHMM, block: Block) -> NDArray[np.int64]:
    """One sequence may be larger than memory, and so may its path."""
    with tempfile.TemporaryFile() as file:
        os.posix_fallocate(file.fileno(), 0, 8 * len(block.rows))
        path = np.memmap(file, np.int64, "r+")
    decoder = as_choice("algorithm", model.algorithm, _core.Decoder)
    problem = model._problem(model._sequences(block.rows, block.lengths))
    _core.hmm_decode(*problem, decoder, path, model._threads())
    return path
