"""Checks hierarchical and spectral clustering on the labelled benchmark sets.

The folder's ``clustering/`` holds NAME.csv, with the true cluster in its last column, and
``clustering/linkage/NAME.csv``, with a published partition for each of five linkages.
"""

from __future__ import annotations

import argparse
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.cluster
from numpy.typing import NDArray
from sklearn.metrics import adjusted_rand_score

from covey.cluster import SpectralClustering, cut, linkage

# The published partitions were made after adding noise, and this one turns on a tie.
UNUSABLE = ("tetra", "single")
MUST_SEPARATE = ("spiral", "jain", "atom", "chainlink", "lsun", "wingnut")
# scikit-learn's default builds and factorises an n x n matrix.
MOST_ROWS_FOR_RBF = 1100


def read_labelled(path: Path) -> tuple[NDArray[Any], NDArray[Any], int]:
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1], len(np.unique(table[:, -1]))


def check_linkages(folder: Path) -> bool:
    results = {}
    for path in sorted((folder / "linkage").glob("*.csv")):
        X, _, k = read_labelled(folder / path.name)
        published = np.genfromtxt(path, delimiter=",", names=True)
        for method in published.dtype.names or ():
            if (path.stem, method) != UNUSABLE:
                labels = cut(linkage(X, method), k)
                results[path.stem, method] = adjusted_rand_score(published[method], labels) == 1
    print(f"{sum(results.values())} of {len(results)} published partitions reproduced")
    for name, method in (key for key, same in results.items() if not same):
        print(f"  differs: {name}, {method} linkage")
    return bool(results) and all(results.values())


def check_spectral(folder: Path, with_peer: bool) -> bool:
    print("| Set | Rows | k | covey | covey's eigengap k | scikit-learn | its nearest_neighbors |")
    scores = {}
    for path in sorted(folder.glob("*.csv*")):
        X, truth, k = read_labelled(path)
        name = path.name.split(".")[0]
        scores[name] = adjusted_rand_score(
            truth, SpectralClustering(k, random_state=0).fit_predict(X)
        )
        auto = SpectralClustering("auto", max_clusters=max(20, k + 10), random_state=0)
        chosen = str(auto.fit(X).n_clusters_) if len(X) <= 10_000 else ""
        cells = [name, f"{len(X):,}", str(k), f"{scores[name]:.3f}", chosen]
        for affinity, most_rows in [("rbf", MOST_ROWS_FOR_RBF), ("nearest_neighbors", 10_000)]:
            peer = sklearn.cluster.SpectralClustering(k, affinity=affinity, random_state=0)
            runs = with_peer and len(X) <= most_rows
            cells.append(f"{adjusted_rand_score(truth, peer.fit_predict(X)):.3f}" if runs else "")
        print("| " + " | ".join(cells) + " |", flush=True)
    return all(scores.get(name, 0) >= 0.95 for name in MUST_SEPARATE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    parser.add_argument("--no-peer", action="store_true", help="leave out scikit-learn")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    folder = arguments.data / "clustering"
    passed = [check_linkages(folder), check_spectral(folder, not arguments.no_peer)]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
