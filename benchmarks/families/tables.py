"""The whole command on a CSV file, beside polars and scikit-learn in a running process.

With the option ``decimals`` numbers are rounded, and otherwise have all of their 17 digits. "label"
has a text column too, and writes the rows back with their clusters. The objective is the SSE.
"""

from __future__ import annotations

import json
from functools import partial
from pathlib import Path

import numpy as np

from harness import Command, Contender, Data, Trial
from interfaces import PROGRAM, built, written
from shapes import Shape

IN_COMMAND = IN_LIBRARY = ()


def make_data(shape: Shape) -> Data:
    """Well separated groups, so that the files and not the fit take the time."""
    rng = np.random.default_rng(shape.seed)
    groups = rng.integers(shape.k, size=shape.rows)
    X = 4 * rng.normal(size=(shape.k, shape.cols))[groups] + rng.normal(
        size=(shape.rows, shape.cols)
    )
    return {"X": X, "groups": groups}


def csv_file(operation: str, data: Data) -> Path:
    def write(path: Path) -> None:
        import polars

        frame = polars.DataFrame(
            data["X"], [f"x{j}" for j in range(data["shape"].cols)], orient="row"
        )
        if operation == "label":
            frame = frame.with_columns(site=np.char.mod("Site %d, north", data["groups"]))
        frame.write_csv(path, float_precision=data["shape"].options.get("decimals"))

    return written(data, f"{operation}.csv", write)


def covey(operation: str, data: Data) -> Command:
    command = [built(PROGRAM), "fit", "kmeans", csv_file(operation, data), "-k", data["shape"].k]
    command += ["--labels", data["scratch"] / "out.csv"] * (operation == "label")
    return Command([*command, "--json"], lambda output: json.loads(output)["sse"])


def script(operation: str, data: Data) -> Trial:
    import polars
    from sklearn.cluster import KMeans

    path = csv_file(operation, data)

    def run() -> float:
        table = polars.read_csv(path)
        model = KMeans(data["shape"].k, random_state=0)
        model.fit(table.select(polars.selectors.numeric()).to_numpy())
        if operation == "label":
            table.with_columns(cluster=model.labels_).write_csv(data["scratch"] / "out.csv")
        return model.inertia_

    return Trial(run, float)


def contenders(operation: str, shape: Shape) -> dict[str, Contender]:
    return {"covey command": partial(covey, operation), "polars": partial(script, operation)}
