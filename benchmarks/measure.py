"""Times one contender on one case, in this process, and prints the result as JSON."""

from __future__ import annotations

import importlib
import json
import pickle
import sys
import time
import warnings
from pathlib import Path

from harness import Trial, Unavailable

MIN_REPEATS = 3
MIN_SECONDS = 0.3
MAX_SECONDS = 2.0


def memory_mb(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def measure(trial: Trial) -> dict[str, float]:
    """The best time of the repeats, and the memory that the first run adds at its peak."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = memory_mb("VmRSS")
    times: list[float] = []
    while sum(times) < (MAX_SECONDS if len(times) < MIN_REPEATS else MIN_SECONDS):
        start = time.perf_counter()
        result = trial.run()
        times.append(time.perf_counter() - start)
        if len(times) == 1:
            peak = memory_mb("VmHWM") - before
    return {"seconds": min(times), "memory": peak, "objective": float(trial.objective(result))}


def main(suite: str, case_name: str, contender: str, data_file: str) -> None:
    warnings.simplefilter("ignore")
    case = next(c for c in importlib.import_module(f"suites.{suite}").CASES if c.name == case_name)
    with open(data_file, "rb") as file:
        data = pickle.load(file)
    try:
        print(json.dumps(measure(case.contenders[contender](data))))
    except (Unavailable, ImportError) as reason:
        print(json.dumps({"skipped": str(reason)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
