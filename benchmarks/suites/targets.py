"""Fixed shapes, each with the ratio that covey aims for."""

from __future__ import annotations

from functools import partial

from shapes import Shape, case

F32 = "float32"
kmeans, mixture, hmm = (partial(Shape, family) for family in ("kmeans", "mixture", "hmm"))
hierarchy = partial(Shape, "hierarchy", k=20)
TWENTY = {"iterations": 20}
GENOME = hmm(2_000_000, 4, 4, options={"kind": "categorical"})
SPOKEN = {"kind": "gmm", "n_mix": 4, "chain": "left-to-right", "length": 100}


def em(kind: str) -> dict[str, object]:
    return {"kind": kind, "iterations": 10}


CASES = [
    case("K1", "iterate", kmeans(273_280, 3, 64, F32, "china.jpg", options=TWENTY), 6),
    case("K2", "iterate", kmeans(1_000_000, 16, 8, options=TWENTY), 3),
    case("K3", "iterate", kmeans(300_000, 39, 256, F32, groups=100, options=TWENTY), 2.5),
    case("K4", "iterate", kmeans(60_000, 784, 10, F32, "Fashion-MNIST", options=TWENTY), 4),
    case("K5", "iterate", kmeans(60_000, 784, 256, F32, "Fashion-MNIST", options=TWENTY), 5),
    case("K6", "iterate", kmeans(100_000, 768, 1024, F32, groups=2000), 2.5),
    case("K7", "fit", kmeans(150, 4, 3, source="iris")),
    case("K8", "fit", kmeans(100_000, 64, 100)),
    case("B1", "fit", kmeans(200_000, 32, 64, options={"method": "bisect"})),
    case("G1", "iterate", mixture(500_000, 2, 8, options=em("full")), 10),
    case("G2", "iterate", mixture(100_000, 16, 32, options=em("full")), 10),
    case("G3", "iterate", mixture(100_000, 39, 256, F32, groups=100, options=em("diag")), 20),
    case("H1", "score", GENOME, 10),
    case("H2", "predict", GENOME, 5),
    case("H3", "iterate", GENOME, 12),
    case(
        "H4", "iterate", hmm(100_000, 2000, 48, options={"kind": "categorical", "length": 25}), 30
    ),
    case(
        "H5", "predict", hmm(20_000, 500, 256, options={"kind": "categorical", "length": 1000}), 50
    ),
    case("H6", "iterate", hmm(200_000, 13, 16, options={"kind": "diag", "length": 200}), 15),
    case("H7", "iterate", hmm(50_000, 39, 8, options=SPOKEN), 30),
    case("A1", "fit", hierarchy(20_000, 8, options={"linkage": "ward"}), 5),
    case("A2", "fit", hierarchy(10_000, 32, options={"linkage": "average"}), 4),
    case("A3", "fit", hierarchy(40_000, 3, options={"linkage": "single"}), 20),
    case(
        "S1", "fit", Shape("spectral", 20_000, 8, 10, options={"affinity": "nearest_neighbors"}), 4
    ),
]
