"""The whole command on a CSV file, beside scripts that do the same with polars and scikit-learn."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from harness import Case, Data, Trial, threads

PROGRAM = os.environ.get("COVEY_PROGRAM", str(Path(__file__).parents[2] / "build/dev/cli/covey"))
FOLDER = Path(tempfile.gettempdir()) / "covey-benchmarks"

SCRIPT = """
import polars
from sklearn.cluster import KMeans

def main(path, k, labels):
    table = polars.read_csv(path)
    model = KMeans(k, random_state=0).fit(table.select(polars.selectors.numeric()).to_numpy())
    if labels:
        table.with_columns(cluster=model.labels_).write_csv(labels)
    return model.inertia_
"""


def table(
    rows: int, cols: int, k: int, decimals: int | None, *, text: bool = False, labels: bool = False
) -> Callable[[], Data]:
    """Blobs, written once. With no ``decimals``, every number has all of its 17 digits."""

    def make() -> Data:
        import polars

        path = FOLDER / f"{rows}x{cols}-{k}-{decimals}-{text}.csv"
        if not path.exists():
            random = np.random.default_rng(0)
            groups = random.integers(k, size=rows)
            values = 4 * random.normal(size=(k, cols))[groups] + random.normal(size=(rows, cols))
            frame = polars.DataFrame(values, schema=[f"x{j}" for j in range(cols)])
            if text:
                frame = frame.with_columns(site=np.char.mod("Site %d, north", groups))
            FOLDER.mkdir(exist_ok=True)
            frame.write_csv(path.with_suffix(".part"), float_precision=decimals)
            path.with_suffix(".part").rename(path)
        return {"path": str(path), "k": k, "labels": str(FOLDER / "labels.csv") if labels else ""}

    return make


def output_of(command: list[str]) -> Callable[[], str]:
    return lambda: subprocess.run(command, check=True, capture_output=True, text=True).stdout


def covey(data: Data) -> Trial:
    command = [PROGRAM, "fit", "kmeans", data["path"], "-k", str(data["k"]), "--json"]
    command += ["--threads", str(threads())] + ["--labels", data["labels"]] * bool(data["labels"])
    return Trial(output_of(command), lambda output: json.loads(output)["sse"])


def script(data: Data) -> Trial:
    return Trial(output_of([sys.executable, "-c", f"{SCRIPT}\nprint(main(**{data!r}))"]), float)


def running_session(data: Data) -> Trial:
    """The same script, without the time that Python takes to start and to import."""
    names: Data = {}
    exec(SCRIPT, names)
    return Trial(lambda: names["main"](**data), float)


CONTENDERS = {"covey": covey, "script": script, "script, already imported": running_session}

CASES = [
    Case(
        "C1", "fit kmeans, 1M x 16 CSV of 17 digits, k=10", table(10**6, 16, 10, None), CONTENDERS
    ),
    Case("C2", "fit kmeans, 1M x 16 CSV of 4 decimals, k=10", table(10**6, 16, 10, 4), CONTENDERS),
    Case(
        "C3",
        "the same with a text column, and the labelled rows written",
        table(10**6, 16, 10, 4, text=True, labels=True),
        CONTENDERS,
    ),
    Case("C4", "fit kmeans, 300 x 4 CSV, k=3", table(300, 4, 3, 2), CONTENDERS),
    Case(
        "C5",
        "fit kmeans, 10k x 1,000 CSV of 4 decimals, k=10",
        table(10**4, 1000, 10, 4),
        CONTENDERS,
    ),
]
