"""Times one contender on some cases of a suite, in this process. Prints a JSON line for each."""

from __future__ import annotations

import ctypes
import functools
import importlib
import json
import logging
import pickle
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from harness import Case, Command, Data, SelfTimed, Trial, Unavailable

MIN_REPEATS = 3
MAX_REPEATS = 500
#: Starts each result's line, since a library may print too.
MARK = "result "


def repeat(run: Callable[[], Any], first_seconds: float, patience: float) -> float:
    """The best time, of two runs and as many more as ``Case.patience`` allows."""
    best = total = first_seconds
    for count in range(1, MAX_REPEATS):
        # The first run alone would also time how the system happens to supply fresh memory.
        if count > 1 and total >= (patience if count < MIN_REPEATS else patience / 20):
            break
        seconds = timed(run)[0]
        best, total = min(best, seconds), total + seconds
    return best


def timed(run: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = run()
    return time.perf_counter() - start, result


def memory_mb(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def measure_call(trial: Trial, patience: float) -> dict[str, float]:
    """The memory is what the first run adds at its peak."""
    ctypes.CDLL(None).malloc_trim(0)  # or the run would reuse, unseen, what earlier ones freed
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = memory_mb("VmRSS")
    seconds, result = timed(trial.run)
    memory = memory_mb("VmHWM") - before
    seconds = repeat(trial.run, seconds, patience)
    return {"seconds": seconds, "memory": memory, "objective": float(trial.objective(result))}


def output_of(arguments: Sequence[object]) -> str:
    done = subprocess.run([*map(str, arguments)], capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr.strip())
    return done.stdout


def measure_command(command: Command, patience: float) -> dict[str, float]:
    """The memory is the whole program's peak."""
    # A direct child would inherit this process's peak, so GNU time stands between.
    with tempfile.NamedTemporaryFile("r") as peak:
        watched = ["time", "--format=%M", f"--output={peak.name}", *command.arguments]
        seconds, output = timed(lambda: output_of(watched))
        memory = int(peak.read()) / 1024
    seconds = repeat(lambda: output_of(command.arguments), seconds, patience)
    return {"seconds": seconds, "memory": memory, "objective": float(command.objective(output))}


@functools.lru_cache(maxsize=1)
def load_data(folder: str) -> Data:
    return pickle.loads(Path(folder, "data.pickle").read_bytes()) | {"scratch": Path(folder)}


def measure(case: Case, contender: str, folder: str) -> dict[str, Any]:
    try:
        job = case.contenders[contender](load_data(folder))
        if isinstance(job, SelfTimed):
            return json.loads(output_of([*job.arguments, case.patience]))
        if isinstance(job, Command):
            return measure_command(job, case.patience)
        return measure_call(job, case.patience)
    except (Unavailable, ImportError) as reason:
        return {"note": str(reason)}
    except Exception as error:
        return {"note": f"failed: {error!r:.300}"}


def main(suite: str, contender: str) -> None:
    """Standard input maps each case's name to the folder of its data."""
    warnings.simplefilter("ignore")
    logging.disable()
    cases = {case.name: case for case in importlib.import_module(f"suites.{suite}").CASES}
    for name, folder in json.load(sys.stdin).items():
        print(f"\n{MARK}{json.dumps(measure(cases[name], contender, folder))}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
