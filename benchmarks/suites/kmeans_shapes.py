"""K-means on shapes drawn at random. COVEY_SHAPES_SEED draws others."""

from __future__ import annotations

import os
from collections.abc import Iterator

import numpy as np

from datasets import distinct_rows, overlapping
from harness import Case, Data
from kmeans_peers import LLOYD, PREDICT, SEEDING

N_SHAPES = 10
# So that the slowest peer ends in seconds: rows x k x (columns + a pair's overhead), and values.
MOST_WORK = 1.5e10
MOST_VALUES = 5e7


def shape_cases(number: int, rows: int, cols: int, k: int, dtype: str, kind: str) -> list[Case]:
    def make_data() -> Data:
        if kind == "uniform":
            X = np.random.default_rng(number).random((rows, cols)).astype(dtype)
        else:
            X = overlapping(max(2, k // 2), rows, cols, dtype, seed=number)
        return {"X": X, "k": k, "start": distinct_rows(X, k), "iterations": 10}

    shape = f"{kind} {rows} x {cols} {dtype}, k={k}"
    return [
        Case(f"shape{number}-fit", f"10 iterations; {shape}", make_data, LLOYD),
        Case(f"shape{number}-predict", f"predict; {shape}", make_data, PREDICT),
        Case(f"shape{number}-seed", f"k-means++; {shape}", make_data, SEEDING),
    ]


def draw_shapes(seed: int) -> Iterator[tuple[int, int, int]]:
    rng = np.random.default_rng(seed)
    while True:
        rows, cols, k = np.exp(rng.uniform(np.log([1e3, 1, 2]), np.log([1e6, 1025, 4097]))).astype(
            int
        )
        if 2 * k <= rows and rows * cols <= MOST_VALUES and rows * k * (cols + 60) <= MOST_WORK:
            yield int(rows), int(cols), int(k)


CASES = [
    case
    for i, shape in zip(
        range(N_SHAPES), draw_shapes(int(os.environ.get("COVEY_SHAPES_SEED", "1"))), strict=False
    )
    for case in shape_cases(
        i, *shape, ("float32", "float64")[i % 2], "uniform" if i % 3 == 0 else "overlapping"
    )
]
