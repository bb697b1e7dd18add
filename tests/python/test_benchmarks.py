"""The sweep still runs, and its file of results keeps what a slice does not measure."""

import csv
import subprocess
import sys

from support import ROOT

COMPARE = ROOT / "benchmarks/compare.py"


def test_every_tiny_case_runs_through_python_and_updates_the_results(tmp_path):
    path = tmp_path / "results.csv"
    path.write_text(
        "case,work,contender,seconds,memory,objective,note\n"
        "K1,kept,faiss,1,2,3,\n"
        "tree-ward/fit/tiny,another shape,fastcluster,1,2,3,\n"
    )
    command = [sys.executable, COMPARE, "*/tiny", "--only", "covey", "--results", path]
    subprocess.run(command, check=True, capture_output=True)
    with path.open() as file:
        rows = list(csv.DictReader(file))
    assert [row["case"] for row in rows if row["contender"] != "covey"] == ["K1"]
    assert [row for row in rows if row["note"] or not float(row["seconds"]) > 0] == []
    assert len(rows) > 150
