"""Fits of files that are larger than a cap on memory, and of more than 2^31 values."""

from __future__ import annotations

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from sklearn.exceptions import ConvergenceWarning

from covey import outofcore
from covey.cluster import KMeans
from covey.hmm import CategoricalHMM, GaussianHMM
from covey.mixture import GaussianMixture
from datasets import overlapping
from harness import BUILD

MIB = 1 << 20
GROUPS, COLS = 8, 16


def write_array(path: Path, blocks: Any, shape: tuple[int, int], dtype: DTypeLike) -> None:
    with open(path, "wb") as file:
        header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for block in blocks:
            file.write(np.ascontiguousarray(block, dtype).data)


def run_capped(name: str, command: list[Any], cap: int, limit: int) -> str:
    """Runs a program under an rlimit, and prints its time and its peak resident memory."""

    def set_limit() -> None:
        resource.setrlimit(limit, (cap * MIB, cap * MIB))

    # GNU time is small, so what it reports is not the peak of this process before an exec.
    timed = ["/usr/bin/time", "-f", "%e %M", *map(str, command)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each thread reserves a buffer
    done = subprocess.run(
        timed, capture_output=True, text=True, preexec_fn=set_limit, env=environment
    )
    if done.returncode != 0:
        sys.exit(f"{name} failed: {done.stderr}")
    seconds, kib = done.stderr.split()[-2:]
    print(f"{name:<34}{seconds:>7} s, peak RSS {int(kib) / 1024:.0f} of {cap} MiB", flush=True)
    return done.stdout


def under_a_cap(folder: Path, cap: int) -> None:
    """The command under `ulimit -v`, which counts mapped files, and Python under `ulimit -d`."""
    rng = np.random.default_rng(0)
    centers = 3 * np.random.default_rng(1).normal(size=(GROUPS, COLS))
    block = centers[rng.integers(GROUPS, size=1 << 10).repeat(64)] + rng.normal(
        size=(1 << 16, COLS)
    )
    count = -(-4 * cap * MIB // block.nbytes)
    array, table, model = folder / "rows.npy", folder / "rows.csv", folder / "model.json"
    write_array(array, [block] * count, (count * len(block), COLS), np.float64)
    text = "".join(",".join(f"{value:.5f}" for value in row) + "\n" for row in block.tolist())
    with open(table, "w") as file:
        file.writelines([text] * count)
    # The files repeat one block, so their best SSE is a multiple of the block's.
    sse = count * KMeans(GROUPS, random_state=0).fit(block).inertia_
    print(
        f"{count * len(block)} x {COLS}: {array.stat().st_size / MIB:.0f} MiB as an array, ", end=""
    )
    print(f"{table.stat().st_size / MIB:.0f} MiB as text; SSE {sse:.7g}")

    program = BUILD / "cli/covey"
    for data, method in [(array, "kmeans"), (array, "mixture"), (table, "kmeans")]:
        fit = [program, "fit", method, data, "-k", GROUPS, "-o", model, "--json"]
        summary = json.loads(run_capped(f"fit {method} {data.name}", fit, cap, resource.RLIMIT_AS))
        assert abs(summary.get("sse", sse) / sse - 1) < 1e-5, summary
    predict = [program, "predict", model, table, "-o", os.devnull]
    run_capped(f"predict {table.name}", predict, cap, resource.RLIMIT_AS)
    for name, call in [
        ("KMeans.fit(memmap)", f"KMeans({GROUPS}).fit(np.load(path, 'r'))"),
        ("outofcore.fit(GaussianHMM)", "outofcore.fit(GaussianHMM(8), path, lengths)"),
    ]:
        code = (
            "import numpy as np; from covey import outofcore; from covey.cluster import KMeans; "
            "from covey.hmm import GaussianHMM; "
            f"path, lengths = {str(array)!r}, [1024] * {count * 64}; "
        )
        run_capped(name, [sys.executable, "-c", code + call], cap, resource.RLIMIT_DATA)


def check(name: str, right: bool, start: float) -> None:
    print(
        f"{name}: {'right' if right else 'WRONG'}, {time.perf_counter() - start:.1f} s", flush=True
    )
    if not right:
        sys.exit(1)


def beyond_32_bits(folder: Path) -> None:
    """Bytes with known answers, in which the rows that decide them lie beyond value 2^31."""
    path, block, count = folder / "bytes.npy", np.tile(np.array([0, 2], np.uint8), 1 << 23), 128
    tail = np.tile(np.array([99, 103], np.uint8), 1 << 12)
    values = count * len(block) + len(tail)
    write_array(path, [*[block] * count, tail], (values // 64, 64), np.uint8)
    rows, far = np.array([block[:64], tail[:64]], float), len(tail) // 64

    start = time.perf_counter()
    kmeans = outofcore.fit(KMeans(2, random_state=0), path)
    labels = outofcore.predict(kmeans, path, out=folder / "labels.npy")
    order = labels[[0, -1]]
    right = np.array_equal(kmeans.cluster_centers_[order], rows) and kmeans.inertia_ == 0
    right &= (labels[:-far] == order[0]).all() and (labels[-far:] == order[1]).all()
    check(f"k-means on {values} values", right, start)

    start = time.perf_counter()
    mixture = GaussianMixture(
        2, covariance_type="diag", means_init=rows + 1, reg_covar=1, max_iter=1
    )
    mixture.set_params(weights_init=[0.5, 0.5], precisions_init=np.ones((2, 64)), tol=0)
    outofcore.fit(mixture, path)
    right = np.allclose(mixture.means_, rows) and np.isclose(mixture.weights_[1] * len(labels), far)
    check("a mixture on the same", right, start)

    start = time.perf_counter()
    symbols: NDArray[Any] = np.load(path, mmap_mode="r").reshape(-1, 1)
    hmm = outofcore.fit(CategoricalHMM(1, n_iter=1, tol=0), symbols)
    counts = hmm.emissionprob_[0] * values
    right = np.allclose(counts[[0, 2, 99, 103]], [2**30, 2**30, 2**12, 2**12], rtol=1e-9)
    check(f"an HMM on one sequence of {values} symbols", right, start)


def quality() -> None:
    """How far a default fit in parts ends above the default fit in memory."""
    estimator: Any
    arguments: dict[str, Any]
    for estimator, groups, rows, cols in [
        (KMeans(8), 8, 1_000_000, 16),
        (KMeans(100), 100, 400_000, 2),
        (KMeans(100), 100, 200_000, 64),
        (KMeans(500), 50, 600_000, 8),
        (GaussianMixture(16), 16, 400_000, 8),
        (GaussianMixture(64, covariance_type="diag"), 100, 300_000, 20),
        (GaussianHMM(8), 8, 600_000, 4),
    ]:
        X, arguments = overlapping(groups, rows, cols), {}
        if isinstance(estimator, GaussianHMM):
            truth = GaussianHMM(8, n_iter=0, effort=0, random_state=0).fit(X[:5000])
            truth.transmat_ = 0.8 * np.eye(8) + 0.025
            X, arguments = truth.sample(rows)[0], {"lengths": [500] * (rows // 500)}
        line = f"{estimator!r}, {rows} x {cols}:"
        scores = []
        for name, fit in (("in memory", type(estimator).fit), ("in parts", outofcore.fit)):
            start = time.perf_counter()
            fit(estimator.set_params(random_state=0), X, **arguments)
            line += f" {name} {time.perf_counter() - start:.2f} s,"
            scores.append(estimator.score(X, **arguments))
        print(f"{line} objective {100 * (scores[1] / scores[0] - 1):+.3f}%", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["cap", "64-bit", "quality"])
    parser.add_argument("--cap", type=int, default=384, help="in MiB")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    with tempfile.TemporaryDirectory() as folder:
        if arguments.check == "cap":
            under_a_cap(Path(folder), arguments.cap)
        elif arguments.check == "64-bit":
            beyond_32_bits(Path(folder))
        else:
            quality()


if __name__ == "__main__":
    main()
