"""Every operation of every family, through each interface, at three sizes drawn at random.

A case is named WORKLOAD/OPERATION/SIZE. "large" is "usual" with ten times the rows, and the usual
rows are so many that the slowest peer takes about a tenth of a second. --seed draws other shapes.
"""

from __future__ import annotations

import os
import sys
import zlib
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np

from harness import Case, Command, Contender, Data
from shapes import Shape, case

SEED = int(os.environ.get("COVEY_SHAPES_SEED", "1"))
PATIENCE = 0.2
SIZES = ("tiny", "usual", "large")

FILES = "save load report"
CENTERS = "fit iterate seed predict score transform"
DENSITIES = "iterate predict predict_proba score sample"
F32 = "float32"


@dataclass(frozen=True)
class Workload:
    name: str
    family: str
    operations: str
    rows: int  #: about
    cols: tuple[int, int]
    k: tuple[int, int]
    _: KW_ONLY
    options: dict[str, Any] = field(default_factory=dict)
    dtype: str = "float64"
    source: str = "overlapping"

    def shapes(self) -> dict[str, Shape]:
        seed = zlib.crc32(f"{self.name} {SEED}".encode())
        rng = np.random.default_rng(seed)

        def between(low: float, high: float) -> int:
            return round(low * (high / low) ** rng.random())

        sizes = between(0.8 * self.rows, 1.25 * self.rows), between(*self.cols), between(*self.k)
        usual = Shape(self.family, *sizes, self.dtype, self.source, seed=seed, options=self.options)
        tiny = replace(usual, rows=between(100, 250), cols=self.cols[0], k=between(2.5, 6))
        return dict(zip(SIZES, (tiny, usual, replace(usual, rows=10 * usual.rows)), strict=True))


def centers(name: str, operations: str, *sizes: Any, **others: Any) -> Workload:
    method = name.partition("-")[0]
    options = {} if method == "kmeans" else {"method": method}
    return Workload(name, "kmeans", operations, *sizes, options=options, **others)


def mixture(kind: str, operations: str, *sizes: Any, name: str = "", **options: Any) -> Workload:
    dtype = F32 if kind == "diag" else "float64"
    options = {"kind": kind} | options
    return Workload(
        f"mixture-{name or kind}", "mixture", operations, *sizes, options=options, dtype=dtype
    )


def hmm(kind: str, *sizes: Any, name: str = "", more: str = "", **options: Any) -> Workload:
    options = {"kind": kind} | options
    return Workload(f"hmm-{name or kind}", "hmm", f"{DENSITIES} {more}", *sizes, options=options)


def tree(name: str, rows: int, cols: tuple[int, int], more: str = "", **options: Any) -> Workload:
    options = {"linkage": name.partition("-")[0]} | options
    return Workload(
        f"tree-{name}", "hierarchy", more or "linkage", rows, cols, (5, 20), options=options
    )


def spectral(name: str, affinity: str, operations: str, *sizes: Any) -> Workload:
    return Workload(
        f"spectral-{name}", "spectral", operations, *sizes, options={"affinity": affinity}
    )


WORKLOADS = [
    centers("kmeans-narrow", CENTERS, 20_000, (2, 6), (8, 50)),
    centers("kmeans-medium", f"{CENTERS} {FILES}", 6_000, (16, 64), (30, 120), dtype=F32),
    centers("kmeans-wide", CENTERS, 3_000, (150, 600), (5, 30), dtype=F32),
    centers(
        "kmeans-text", "fit iterate predict", 1_500, (5_000, 20_000), (8, 25), source="documents"
    ),
    centers("minibatch-dense", "fit partial_fit save load", 5_000, (8, 50), (8, 50), dtype=F32),
    centers("minibatch-text", "fit", 1_500, (5_000, 20_000), (8, 25), source="documents"),
    centers("bisect-dense", f"fit predict score {FILES}", 10_000, (8, 50), (8, 50)),
    centers("bisect-text", "fit predict", 1_500, (5_000, 20_000), (8, 25), source="documents"),
    Workload("metrics-pairs", "metrics", "silhouette", 900, (4, 64), (5, 30)),
    Workload(
        "metrics-means", "metrics", "calinski_harabasz davies_bouldin", 20_000, (4, 64), (5, 30)
    ),
    mixture("full", f"fit {DENSITIES} {FILES}", 5_000, (3, 12), (4, 12)),
    mixture("full", DENSITIES, 1_200, (80, 160), (2, 5), name="wide"),
    mixture("diag", f"fit {DENSITIES}", 4_000, (16, 60), (12, 40)),
    mixture("tied", DENSITIES, 4_000, (6, 24), (4, 12)),
    mixture("spherical", DENSITIES, 6_000, (4, 40), (6, 24)),
    mixture("bayesian", f"fit {DENSITIES}", 1_000, (2, 8), (4, 8)),
    mixture("full", "fit iterate score", 3_000, (6, 16), (4, 8), name="missing", missing=0.2),
    mixture("poisson", f"fit {DENSITIES}", 4_000, (4, 20), (4, 10)),
    mixture("categorical", f"fit {DENSITIES}", 4_000, (4, 20), (4, 10)),
    hmm("categorical", 60_000, (4, 20), (2, 8), name="genome", more="fit"),
    hmm("categorical", 3_000, (2_000, 10_000), (15, 50), name="words", more="save load", length=25),
    hmm("diag", 12_000, (3, 20), (4, 12), more=f"fit {FILES}", length=300),
    hmm("full", 10_000, (2, 8), (3, 8)),
    hmm("gmm", 2_500, (10, 39), (4, 8), n_mix=3, chain="left-to-right", length=100),
    hmm("diag", 20_000, (2, 6), (4, 10), name="one-way", chain="left-to-right"),
    hmm("poisson", 8_000, (1, 6), (2, 8), more="fit", length=1_000),
    hmm("multinomial", 5_000, (4, 16), (2, 8), length=500),
    tree("ward", 1_000, (2, 8), f"linkage fit predict cut cophenet {FILES}"),
    tree("ward-wide", 500, (64, 256)),
    tree("single", 20_000, (2, 4)),
    tree("single-wide", 700, (16, 64)),
    tree("average", 800, (6, 24), "linkage fit"),
    tree("complete", 800, (2, 8)),
    tree("weighted", 500, (50, 200), metric="cosine"),
    tree("centroid", 1_000, (2, 8)),
    tree("median-wide", 500, (32, 128)),
    tree("single-given", 500, (8, 16), given=True),
    tree("average-given", 500, (8, 16), given=True),
    tree("centroid-given", 500, (8, 16), given=True),
    tree("ward-graph", 700, (2, 4), "fit", neighbors=10),
    spectral("default", "self_tuning", f"fit predict {FILES}", 1_500, (2, 4), (3, 10)),
    spectral("neighbors", "nearest_neighbors", "fit", 1_000, (8, 128), (4, 12)),
    spectral("rbf", "rbf", "fit", 350, (4, 12), (4, 12)),
    Workload(
        "table-short", "tables", "fit label", 30_000, (8, 24), (4, 12), options={"decimals": 4}
    ),
    Workload("table-long", "tables", "fit", 20_000, (8, 24), (4, 12)),
]


def cases(workload: Workload) -> Iterator[Case]:
    for size, shape in workload.shapes().items():
        for operation in workload.operations.split():
            # Only the Python classes take a graph in this suite.
            everywhere = "neighbors" not in shape.options
            name = f"{workload.name}/{operation}/{size}"
            yield case(name, operation, shape, patience=PATIENCE, every_interface=everywhere)


def importing(module: str) -> Contender:
    return lambda _: Command([sys.executable, "-c", f"import {module}"])


def no_data() -> Data:
    return {}


#: What a script pays before its first call, as the command does.
START_UP = Case(
    "start-up",
    "start Python and import the library",
    no_data,
    {"covey": importing("covey"), "scikit-learn": importing("sklearn.cluster")}
    | {"hmmlearn": importing("hmmlearn.hmm"), "fastcluster": importing("fastcluster")},
)

CASES = [START_UP, *(one for workload in WORKLOADS for one in cases(workload))]
