"""Fixed shapes on which a lead is hardest to keep, and the largest runs."""

from __future__ import annotations

from functools import partial

import shapes
from shapes import Shape

F32 = "float32"
case = partial(shapes.case, patience=0.5)
kmeans, mixture, hmm = (partial(Shape, family) for family in ("kmeans", "mixture", "hmm"))
FASHION = kmeans(60_000, 784, 10, F32, "Fashion-MNIST")
TEXT = partial(kmeans, 30_000, 30_000, 20, source="documents")
WIDE = mixture(10_000, 148, 4, options={"kind": "full"})
ONE_WAY = {"kind": "diag", "chain": "left-to-right"}


def tree(rows: int, cols: int, linkage: str, **options: object) -> Shape:
    return Shape("hierarchy", rows, cols, 20, options={"linkage": linkage, **options})


CASES = [
    case("C-predict-medium", "predict", kmeans(300_000, 39, 256, F32, groups=100)),
    case("C-predict-wide", "predict", kmeans(9_754, 236, 20, F32, groups=10)),
    case("C-seed-wide", "seed", FASHION),
    case("C-uniform-many", "iterate", kmeans(30_000, 8, 1000, F32, "uniform")),
    case("C-uniform-two", "iterate", kmeans(40_000, 512, 2, F32, "uniform")),
    case("C-bisect-text", "fit", TEXT(options={"method": "bisect"})),
    case("C-full-score", "score", WIDE),
    case("C-full-proba", "predict_proba", WIDE),
    case("C-vocabulary", "predict", hmm(20, 20_000, 45, options={"kind": "categorical"})),
    case("C-one-way", "score", hmm(300_000, 3, 8, options=ONE_WAY)),
    case(
        "C-many-states", "iterate", hmm(210, 50, 760, options={"kind": "categorical", "length": 30})
    ),
    case("C-ward-tiny", "linkage", tree(150, 4, "ward")),
    case("C-average-small", "linkage", tree(1_000, 10, "average")),
    case("C-centroid-given", "linkage", tree(6_000, 16, "centroid", given=True)),
    case("C-single-100k", "linkage", tree(100_000, 3, "single")),
    case("C-single-1M", "linkage", tree(1_000_000, 3, "single"), patience=2),
    case("C-ward-1M", "fit", tree(1_000_000, 3, "ward")),
    case(
        "C-spectral-500k",
        "fit",
        Shape("spectral", 500_000, 3, 10, options={"affinity": "self_tuning"}),
    ),
    case("C-table-1M", "fit", Shape("tables", 1_000_000, 16, 10)),
]
