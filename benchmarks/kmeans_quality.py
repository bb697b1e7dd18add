"""How far default and high-effort k-means fits end above the best known SSE, and in what time."""

from __future__ import annotations

import argparse
import csv
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sklearn.cluster
from numpy.typing import NDArray

import covey.cluster

Instance = tuple[str, int, float]

# Published, or the best seen from any method.
BEST_KNOWN: list[Instance] = [
    ("u1060", 20, 7.9179e8),
    ("u1060", 50, 2.5551e8),
    ("u1060", 100, 9.63353e7),
    ("pcb3038", 20, 2.6681e8),
    ("pcb3038", 50, 9.8400e7),
    ("pcb3038", 100, 4.76914e7),
    ("d15112", 25, 2.53072e10),
    ("a3", 50, 2.89385e10),
    ("s4", 15, 1.57040e13),
    ("d31", 31, 3393.26),
    ("sift5k", 50, 2.96525e8),
    ("birch1", 100, 9.27749e13),
    ("birch2", 100, 4.56725e11),
]

METHODS: dict[str, Callable[..., Any]] = {
    "scikit-learn": sklearn.cluster.KMeans,
    "covey": covey.cluster.KMeans,
    "high": partial(covey.cluster.KMeans, effort=100),
    "scikit-learn-bisecting": sklearn.cluster.BisectingKMeans,
    "bisecting": covey.cluster.BisectingKMeans,
    "refined": partial(covey.cluster.BisectingKMeans, refine=True),
}


def load(folder: Path, name: str) -> NDArray[np.float64]:
    path = min(folder.glob(f"*/{name}.csv*"))
    table = pd.read_csv(path).drop(columns="label", errors="ignore")
    return np.ascontiguousarray(table, dtype=np.float64)


def published(folder: Path) -> list[Instance]:
    with open(folder / "published.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["quantity"].startswith("sse")]
    return [(row["dataset"], int(row["k"]), float(row["value"])) for row in rows]


def measure(method: str, X: NDArray[np.float64], k: int, best: float, seeds: int) -> list[float]:
    """The mean and the worst excess in percent, where less than the best is 0, and mean ms."""
    excess, seconds = [], 0.0
    for seed in range(seeds):
        start = time.perf_counter()
        fit = METHODS[method](k, random_state=seed).fit(X)
        seconds += time.perf_counter() - start
        excess.append(100 * max(0, fit.inertia_ / best - 1))
    return [float(np.mean(excess)), max(excess), 1000 * seconds / seeds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["scikit-learn", "covey"])
    parser.add_argument("--published", action="store_true", help="use every SSE in published.csv")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    instances = published(arguments.data) if arguments.published else BEST_KNOWN
    data = {name: load(arguments.data, name) for name in {name for name, _, _ in instances}}
    for method in arguments.methods:
        print(f"{method:<16}{'mean %':>8}{'worst %':>9}{'ms':>10}")
        METHODS[method](2).fit(np.eye(3))  # so that no instance pays for starting threads
        rows = []
        for name, k, best in instances:
            rows.append(measure(method, data[name], k, best, arguments.seeds))
            print(f"  {f'{name} {k}':<14}" + "{:8.3f}{:9.3f}{:10.2f}".format(*rows[-1]), flush=True)
        mean, worst, ms = np.array(rows).T
        print(f"  {'all':<14}{mean.mean():8.3f}{worst.max():9.3f}{np.exp(np.log(ms).mean()):10.2f}")


if __name__ == "__main__":
    main()
