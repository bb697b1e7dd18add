"""covey.dask on local clusters of one-thread workers: its time, and that of dask-ml."""

from __future__ import annotations

import argparse
import copy
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait

import covey.dask
from covey import _parts
from covey.cluster import KMeans
from covey.hmm import GaussianHMM
from covey.mixture import GaussianMixture
from datasets import distinct_rows, overlapping


@contextmanager
def cluster_of(workers: int) -> Iterator[Client]:
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    local = {"dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=workers, scheduler_kwargs=local, memory_limit=0, **options
        ) as cluster,
        Client(cluster) as client,
    ):
        client.run(lambda: __import__("covey.dask") and None)
        yield client


def spread(client: Client, X: Any, partitions: int) -> da.Array:
    pieces = np.array_split(X, partitions)
    futures = client.scatter(pieces, hash=False)
    chunks = [da.from_delayed(f, p.shape, p.dtype) for f, p in zip(futures, pieces, strict=True)]
    array = da.concatenate(chunks).persist()
    wait(array)
    return array


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def against_dask_ml(only: list[str]) -> None:
    """Default fits, and ten iterations from one start. Both SSEs are measured by covey."""
    from dask_ml.cluster import KMeans as PeerKMeans

    options: dict[str, Any]
    shapes: dict[str, Any] = {
        "narrow": (8, 1_000_000, 16, np.float64, 8),
        "many": (100, 300_000, 39, np.float32, 256),
    }
    with cluster_of(2) as client:
        warm = spread(client, overlapping(2, 1000, 3), 4)
        for dtype in (np.float32, np.float64):  # Numba compiles on first use
            PeerKMeans(2, max_iter=2).fit(warm.astype(dtype))
        for name, (groups, rows, cols, dtype, k) in shapes.items():
            if only and name not in only:
                continue
            X = overlapping(groups, rows, cols, dtype)
            array, judge = spread(client, X, 4), KMeans(k)
            same_start: dict[str, Any] = {"init": distinct_rows(X, k), "max_iter": 10, "tol": 0}
            for task, options in [
                ("default fit", {"random_state": 0}),
                ("10 iterations", same_start),
            ][k > 50 :]:  # with many clusters, dask-ml's seeding takes minutes
                own = timed(lambda: covey.dask.fit(KMeans(k, **options), array))  # noqa: B023
                peer = timed(lambda: PeerKMeans(k, **options).fit(array))  # noqa: B023
                line = f"{rows} x {cols}, k={k}, {task}:"
                for who, (seconds, model) in (("covey", own), ("dask-ml", peer)):
                    judge.cluster_centers_ = np.asarray(model.cluster_centers_)
                    line += f"  {who} {seconds:.2f} s, SSE {-judge.score(X):.7g};"
                print(f"{line}  {peer[0] / own[0]:.1f}x (target 3x)", flush=True)


@contextmanager
def recorded_passes() -> Iterator[list[tuple[float, int, int]]]:
    """The seconds, and the bytes of the task and of its result, of each pass of a fit."""
    passes: list[tuple[float, int, int]] = []
    runner = covey.dask._Partitions.runner

    def recording_runner(self: Any, family: _parts.Family) -> _parts.Runner:
        run = runner(self, family)

        def record(task: bytes) -> bytes:
            seconds, result = timed(lambda: run(task))
            passes.append((seconds, len(task), len(result)))
            return result

        return record

    covey.dask._Partitions.runner = recording_runner  # type: ignore[method-assign]
    try:
        yield passes
    finally:
        covey.dask._Partitions.runner = runner  # type: ignore[method-assign]


def started(family: str, share: float) -> tuple[Any, Any, dict[str, Any], str]:
    """An estimator with a whole start, rows, further arguments, and its parameter of iterations."""
    if family == "kmeans":
        X = np.random.default_rng(0).random((int(2_000_000 * share), 64), np.float32)
        return KMeans(3072, init=X[:3072].copy(), tol=0), X, {}, "max_iter"
    if family == "mixture":
        X = overlapping(64, int(900_000 * share), 32)
        mixture = GaussianMixture(128, max_iter=1, n_init=1, random_state=0).fit(X[:30_000])
        return mixture.set_params(warm_start=True, tol=0), X, {}, "max_iter"
    X = overlapping(64, int(1_200_000 * share) // 4000 * 4000, 13)
    hmm = GaussianHMM(128, n_iter=0, effort=0, random_state=0).fit(X[:20_000])
    return hmm.set_params(init_params="", tol=0), X, {"lengths": [200] * (len(X) // 200)}, "n_iter"


def iteration_cost(only: list[str], workers: int, partitions: int, share: float) -> None:
    """Iterations 2 and 3 from the same start, against as many threads in memory."""
    with cluster_of(workers) as client:
        for family in only or ("kmeans", "mixture", "hmm"):
            estimator, X, arguments, limit = started(family, share)
            seconds = []
            for count in (1, 3):
                local = copy.deepcopy(estimator).set_params(n_threads=workers, **{limit: count})
                seconds.append(timed(lambda: local.fit(X, **arguments))[0])  # noqa: B023
            array = spread(client, X, partitions)
            with recorded_passes() as passes:
                covey.dask.fit(estimator.set_params(**{limit: 3}), array, **arguments)
            own, (remote, task, result) = (
                (seconds[1] - seconds[0]) / 2,
                np.mean(passes[-2:], axis=0),
            )
            print(
                f"{family}, {X.shape[0]} x {X.shape[1]}, W={workers}, P={partitions}:"
                f" {remote:.3f} s an iteration, {own:.3f} s in memory: {remote / own:.2f}x;"
                f" task {task:.0f} bytes, result {result:.0f} bytes",
                flush=True,
            )


def overhead(workers: int) -> None:
    """An iteration that has next to nothing to compute."""
    X = overlapping(2, 25_600, 2)
    with cluster_of(workers) as client:
        for partitions in (2, 16, 128):
            mixture = GaussianMixture(2, means_init=X[:2], max_iter=5, tol=0)
            with recorded_passes() as passes:
                covey.dask.fit(mixture, spread(client, X, partitions))
            seconds = np.median([seconds for seconds, _, _ in passes[-5:]])
            print(
                f"{workers} workers, {partitions} partitions: {1000 * seconds:.0f} ms", flush=True
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["dask-ml", "iteration", "overhead"])
    parser.add_argument("only", nargs="*", help="shapes or families")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--partitions", type=int, default=8)
    parser.add_argument("--share", type=float, default=1, help="scales the rows of an iteration")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.check == "dask-ml":
        against_dask_ml(arguments.only)
    elif arguments.check == "iteration":
        iteration_cost(arguments.only, arguments.workers, arguments.partitions, arguments.share)
    else:
        overhead(arguments.workers)


if __name__ == "__main__":
    main()
