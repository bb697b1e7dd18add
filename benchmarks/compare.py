"""Prints covey beside each peer: time, objective, peak memory and ratio."""

from __future__ import annotations

import argparse
import fnmatch
import importlib
import json
import os
import pickle
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import suites
from harness import Case, Unavailable

MEASURE = Path(__file__).with_name("measure.py")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["*"], help="suites, cases or patterns: 'K*'")
    parser.add_argument("--only", default="*", help="a pattern of contenders, such as covey")
    parser.add_argument("--simd", action="append", default=[], help="add covey held to, say, avx2")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--data", default="", help="the folder of public data sets")
    return parser.parse_args()


def run_contender(suite: str, case: Case, name: str, data: str, simd: str = "") -> dict[str, Any]:
    command = [sys.executable, str(MEASURE), suite, case.name, name, data]
    environment = os.environ | ({"COVEY_SIMD": simd} if simd else {})
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        return {"skipped": f"failed ({done.returncode}): {done.stderr.strip()[-300:]}"}
    return json.loads(done.stdout.splitlines()[-1])


def run_case(suite: str, case: Case, arguments: argparse.Namespace) -> dict[str, dict[str, Any]]:
    results = {}
    with tempfile.NamedTemporaryFile() as data:
        pickle.dump(case.make_data(), data)
        data.flush()
        for name in fnmatch.filter(case.contenders, arguments.only):
            results[name] = run_contender(suite, case, name, data.name)
            for simd in arguments.simd if name == "covey" else []:
                results[f"covey ({simd})"] = run_contender(suite, case, name, data.name, simd)
    return results


def print_results(case: Case, results: dict[str, dict[str, Any]]) -> None:
    peers = [
        r["seconds"] for n, r in results.items() if not n.startswith("covey") and "seconds" in r
    ]
    for name, result in results.items():
        if "skipped" in result:
            print(f"  {name:<26}{result['skipped']}")
            continue
        line = f"  {name:<26}{result['seconds']:>10.4g} s{result['memory']:>8.0f} MB"
        line += f"   objective {result['objective']:<17.10g}"
        if peers and name.startswith("covey"):
            line += (
                f"{min(peers) / result['seconds']:.1f}x the fastest peer (target {case.target:g}x)"
            )
        print(line.rstrip(), flush=True)


def main() -> None:
    arguments = parse_arguments()
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # they can only slow the peers
        os.environ.pop(variable, None)
    os.environ.update(OMP_NUM_THREADS=str(arguments.threads), COVEY_DATA=arguments.data)
    for suite in (module.name for module in pkgutil.iter_modules(suites.__path__)):
        for case in importlib.import_module(f"suites.{suite}").CASES:
            if any(p == suite or fnmatch.fnmatchcase(case.name, p) for p in arguments.cases):
                print(f"{case.name}: {case.description}", flush=True)
                try:
                    print_results(case, run_case(suite, case, arguments))
                except Unavailable as reason:
                    print(f"  {reason}")


if __name__ == "__main__":
    main()
