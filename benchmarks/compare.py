"""Prints covey beside each peer: time, objective, peak memory and ratio."""

from __future__ import annotations

import argparse
import fnmatch
import hashlib
import importlib
import json
import math
import os
import pickle
import pkgutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import suites
from harness import Case, Unavailable
from measure import MARK
from results import Result, Results

MEASURE = Path(__file__).with_name("measure.py")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", default=["*"], help="suites, cases or patterns: 'K*', 'hmm*/tiny'")
    add("--only", action="append", help="a pattern of contenders, such as covey; may be repeated")
    add("--simd", action="append", default=[], help="add covey held to, say, avx2")
    add("--threads", type=int, default=2)
    add("--data", default="", help="the folder of public data sets")
    add("--seed", type=int, help="draws other shapes for the sweep")
    add("--results", type=Path, help="a CSV file to update; its other rows stay, and are compared")
    add("--cache", type=Path, help="a folder that keeps the generated inputs for later runs")
    add("--prepare", action="store_true", help="only fill the cache")
    add("--under", type=float, metavar="RATIO", help="only cases below it in --results")
    return parser.parse_args()


def prepare(case: Case, cache: Path) -> Path:
    """The folder that holds the case's data."""
    key = case.inputs or f"{case.name} {case.description}"
    folder = cache / hashlib.sha256(key.encode()).hexdigest()[:16]
    if not (folder / "data.pickle").exists():
        data = pickle.dumps(case.make_data())
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "data.part").write_bytes(data)
        (folder / "data.part").rename(folder / "data.pickle")
    return folder


def run_contender(
    suite: str, name: str, folders: dict[str, Path], simd: str
) -> Iterator[tuple[str, Result]]:
    """One process takes all the cases. If it dies, another goes on after the case at fault."""
    environment = os.environ | ({"COVEY_SIMD": simd} if simd else {})
    if name.startswith("covey"):  # or NumPy's threads would still spin from setting the case up
        environment["OPENBLAS_THREAD_TIMEOUT"] = "4"
    waiting = list(folders)
    while waiting:
        done = subprocess.run(
            [sys.executable, MEASURE, suite, name],
            input=json.dumps({case: str(folders[case]) for case in waiting}),
            env=environment,
            capture_output=True,
            text=True,
        )
        for line in done.stdout.splitlines():
            if line.startswith(MARK):
                yield waiting.pop(0), Result(**json.loads(line.removeprefix(MARK)))
        if waiting:
            note = f"failed ({done.returncode}): {done.stderr.strip()[-300:]}"
            yield waiting.pop(0), Result(note=note)


def run_suite(
    suite: str, cases: dict[str, Case], results: Results, arguments: argparse.Namespace
) -> None:
    folders = {}
    for case in cases.values():
        try:
            folders[case.name] = prepare(case, arguments.cache)
        except Unavailable as reason:
            print(f"{case.name}: {reason}")
    if arguments.prepare:
        return
    for name in dict.fromkeys(name for case in cases.values() for name in case.contenders):
        if not any(fnmatch.fnmatchcase(name, pattern) for pattern in arguments.only or ["*"]):
            continue
        own = {case: folder for case, folder in folders.items() if name in cases[case].contenders}
        for simd in ["", *arguments.simd] if name == "covey" else [""]:
            label = f"{name} ({simd})" if simd else name
            started = time.perf_counter()
            for case_name, result in run_contender(suite, name, own, simd):
                results.add(case_name, cases[case_name].description, label, result)
            results.save()
            print(f"{suite}: {label} took {time.perf_counter() - started:.1f} s", file=sys.stderr)
    for case_name in folders:
        print_results(cases[case_name], results)


def print_results(case: Case, results: Results) -> None:
    print(f"{case.name}: {case.description}")
    for name, result in results.by_case.get(case.name, {}).items():
        line = result.note or f"{result.seconds:>10.4g} s{result.memory:>8.0f} MB"
        if result.objective is not None and not math.isnan(result.objective):
            line += f"   objective {result.objective:.10g}"
        if name.startswith("covey") and (ratio := results.ratio(case.name, name)):
            line = f"{line:<54}{ratio:.1f}x the fastest peer (target {case.target:g}x)"
        print(f"  {name:<26}{line}", flush=True)


def is_chosen(suite: str, case: Case, results: Results, arguments: argparse.Namespace) -> bool:
    if arguments.under and (results.ratio(case.name) or math.inf) >= arguments.under:
        return False
    return any(p == suite or fnmatch.fnmatchcase(case.name, p) for p in arguments.cases)


def main() -> None:
    arguments = parse_arguments()
    # These can only slow the peers.
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(variable, None)
    os.environ.update(OMP_NUM_THREADS=str(arguments.threads), COVEY_DATA=arguments.data)
    if arguments.seed is not None:
        os.environ["COVEY_SHAPES_SEED"] = str(arguments.seed)
    results = Results(arguments.results)
    with tempfile.TemporaryDirectory() as scratch:
        arguments.cache = (arguments.cache or Path(scratch)).absolute()
        for suite in (module.name for module in pkgutil.iter_modules(suites.__path__)):
            cases = importlib.import_module(f"suites.{suite}").CASES
            chosen = {c.name: c for c in cases if is_chosen(suite, c, results, arguments)}
            run_suite(suite, chosen, results, arguments)


if __name__ == "__main__":
    main()
