"""The contenders that all families share: the C++ driver, the command, and covey's files."""

from __future__ import annotations

import json
import pickle
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from harness import BUILD, Command, Contender, Data, SelfTimed, Trial, Unavailable, no_objective

if TYPE_CHECKING:
    from shapes import Shape

PROGRAM = BUILD / "cli/covey"
DRIVER = BUILD / "benchmarks/driver"
FILE_OPERATIONS = ("save", "load", "report")


def written(data: Data, name: str, write: Callable[[Path], object]) -> Path:
    """A file beside the data, which ``write(path)`` makes unless an earlier contender has."""
    if not (path := data["scratch"] / name).exists():
        write(draft := path.with_stem("draft"))
        draft.rename(path)
    return path


def array_file(data: Data, name: str = "X") -> Path:
    return written(data, f"{name}.npy", lambda path: np.save(path, data[name]))


def saved(data: Data, name: str, make_model: Callable[[], Any]) -> Path:
    import covey

    return written(data, name, lambda path: covey.save(make_model(), path))


def model_file(family: ModuleType, data: Data) -> Path:
    return saved(data, "model.json", partial(family.covey_model, data))


def covey_files(operation: str, family: ModuleType, data: Data) -> Trial:
    import covey

    if operation == "load":
        return Trial(partial(covey.load, model_file(family, data)))
    model = family.covey_model(data)
    if operation == "save":
        return Trial(partial(covey.save, model, data["scratch"] / "saved.json"))
    return Trial(partial(covey.report, model, data["X"], lengths=data.get("lengths")))


def pickled_files(operation: str, family: ModuleType, data: Data) -> Trial:
    """The peers have no model files, so their users pickle the estimator's arrays."""
    model, path = family.covey_model(data), data["scratch"] / "saved.pickle"

    def save() -> None:
        path.write_bytes(pickle.dumps(model))

    save()
    return Trial(save if operation == "save" else lambda: pickle.loads(path.read_bytes()))


def file_contenders(operation: str, family: ModuleType) -> dict[str, Contender]:
    contenders: dict[str, Contender] = {"covey": partial(covey_files, operation, family)}
    if operation != "report":
        contenders["pickle"] = partial(pickled_files, operation, family)
    return contenders


def built(program: Path) -> Path:
    if not program.exists():
        raise Unavailable(f"needs {program}, which benchmarks/run builds")
    return program


def driver(operation: str, family: ModuleType, data: Data) -> SelfTimed:
    shape = data["shape"]
    job = shape.options | {"family": shape.family, "operation": operation, "k": shape.k}
    job |= {
        name: str(array_file(data, name)) for name in ("X", "lengths", "labels") if name in data
    }
    job |= {name: data[name] for name in ("iterations", "n_samples") if name in data}
    if operation != "linkage" and hasattr(family, "covey_model"):
        job["model"] = str(model_file(family, data))
    if operation == "iterate" and hasattr(family, "covey_start") and family.has_start(shape):
        job["start"] = str(saved(data, "start.json", partial(family.covey_start, data)))
    return SelfTimed([built(DRIVER), json.dumps(job | {"output": str(data["scratch"] / "out")})])


def reported_objective(output: str) -> float:
    summary = json.loads(output)
    if "log_likelihood" in summary:
        return summary["log_likelihood"] / summary["rows"]
    return summary["sse"]


def command(operation: str, family: ModuleType, data: Data) -> Command:
    """The rows come from a .npy file, and results go to a CSV file."""
    shape, output = data["shape"], ["-o", data["scratch"] / "out.csv"]
    rows: list[object] = [array_file(data)]
    if len(data.get("lengths", ())) > 1:
        table = np.column_stack(
            [data["X"], np.arange(len(data["lengths"])).repeat(data["lengths"])]
        )
        rows = [written(data, "table.npy", lambda path: np.save(path, table))]
        rows += ["--sequence", table.shape[1]]
    program, model = built(PROGRAM), partial(model_file, family, data)
    if operation in ("fit", "iterate", "report"):
        options = [
            model() if word == "MODEL" else word for word in family.fit_arguments(operation, shape)
        ]
        options += ["--report", data["scratch"] / "out.html"] * (operation == "report")
        judge = no_objective if shape.family in ("hierarchy", "spectral") else reported_objective
        return Command([program, "fit", options[0], *rows, *options[1:], "--json"], judge)
    if operation == "score":
        return Command([program, "score", model(), *rows, "--json"], reported_objective)
    if operation == "sample":
        return Command([program, "sample", model(), "-n", data["n_samples"], *output])
    if operation == "load":
        return Command([program, "show", model()])
    flags = ["--probabilities"] * (operation == "predict_proba")
    return Command([program, "predict", model(), *rows, *flags, *output])


def native_contenders(operation: str, family: ModuleType, shape: Shape) -> dict[str, Contender]:
    if shape.source == "documents":  # neither program reads sparse files
        return {}
    contenders: dict[str, Contender] = {}
    if operation in family.IN_LIBRARY:
        contenders["covey C++"] = partial(driver, operation, family)
    if operation in family.IN_COMMAND and shape.options.get("method") != "minibatch":
        contenders["covey command"] = partial(command, operation, family)
    return contenders
