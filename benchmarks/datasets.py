"""Inputs that several suites share."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


def overlapping(
    groups: int, rows: int, cols: int, dtype: DTypeLike = np.float64, seed: int = 0
) -> NDArray[Any]:
    """Normal rows, each plus one of ``groups`` normal centres; column j over sqrt(j); rotated."""
    rng = np.random.default_rng(seed)
    centers = rng.standard_normal((groups, cols)).astype(dtype)
    X = rng.standard_normal((rows, cols)).astype(dtype, copy=False)
    X += centers[rng.integers(groups, size=rows)]
    rotation = np.linalg.qr(rng.standard_normal((cols, cols)))[0]
    return X @ (rotation / np.sqrt(np.arange(1, cols + 1))[:, None]).astype(dtype)


def distinct_rows(X: NDArray[Any], count: int, seed: int = 0) -> NDArray[Any]:
    """``count`` random rows of which no two are equal."""
    drawn = X[np.random.default_rng(seed).permutation(len(X))[: 20 * count]]
    first_seen = np.sort(np.unique(drawn, axis=0, return_index=True)[1])
    return drawn[first_seen[:count]]
