"""Runs the tests that scikit-learn and hmmlearn install, with their classes swapped for covey's."""

import json
import os
import re
import subprocess
import sys
import tomllib
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

import covey
from support import ROOT

FOLDER = ROOT / "tests/python/peers"
FAILURES = tomllib.loads((FOLDER / "failures.toml").read_text())["failure"]
#: hmmlearn marks all of test_gmm_hmm as failing itself, and covey has no variational HMMs.
MODULES = {
    "sklearn.cluster": ["k_means", "bisect_k_means", "hierarchical", "spectral"],
    "sklearn.mixture": ["gaussian_mixture", "bayesian_mixture", "mixture"],
    "sklearn.metrics.cluster": ["unsupervised"],
    "hmmlearn": [
        "base",
        "categorical_hmm",
        "gaussian_hmm",
        "gmm_hmm_multisequence",
        "gmm_hmm_new",
        "multinomial_hmm",
        "poisson_hmm",
    ],
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """For each peer, the error of each of its tests that reached covey, or None."""
    scratch = tmp_path_factory.mktemp("peers")
    modules = [f"{package}.tests.test_{n}" for package, names in MODULES.items() for n in names]
    options = ["-p", "swap", "-p", "no:cacheprovider", "-c", os.devnull, "--tb=no", "-q"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "--outcomes=all.json", "--pyargs", *modules],
        cwd=scratch,
        env=os.environ | {"PYTHONPATH": f"{FOLDER}{os.pathsep}{Path(covey.__file__).parents[1]}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == pytest.ExitCode.TESTS_FAILED, done.stdout + done.stderr
    by_peer = {"sklearn": {}, "hmmlearn": {}}
    for name, error in json.loads((scratch / "all.json").read_text()).items():
        by_peer[name.partition(".")[0]][name.partition(".tests.")[2]] = error
    return by_peer


def entry_for(name, error):
    for entry in FAILURES:
        if entry["error"] in error and any(fnmatchcase(name, glob) for glob in entry["tests"]):
            return entry
    return None


def test_every_failure_has_a_reason(outcomes):
    errors = outcomes["sklearn"] | outcomes["hmmlearn"]
    assert not {name: e for name, e in errors.items() if e and not entry_for(name, e)}


def test_every_reason_has_a_failure(outcomes):
    errors = outcomes["sklearn"] | outcomes["hmmlearn"]
    for glob in (glob for entry in FAILURES for glob in entry["tests"]):
        named = [error for name, error in errors.items() if fnmatchcase(name, glob)]
        assert named and all(named), f"{glob} names no test, or one that passes"


@pytest.mark.parametrize(("peer", "share"), [("sklearn", 0.85), ("hmmlearn", 0.6)])
def test_most_pass(outcomes, peer, share):
    assert list(outcomes[peer].values()).count(None) >= share * len(outcomes[peer])


def test_the_docs_give_these_counts(outcomes):
    counts = [
        Counter(
            (entry_for(name, error) or {}).get("kind") if error else "pass"
            for name, error in tests.items()
        )
        for tests in outcomes.values()
    ]
    page = (ROOT / "docs/moving.md").read_text()
    rows = re.findall(r"(?m)^\| (?:Fail: )?([^|]+) \| (\d+)[^|]* \| (\d+)[^|]* \|$", page)
    shown = {kind.lower(): [int(a), int(b)] for kind, a, b in rows}
    assert shown == {"reach covey": [count.total() for count in counts]} | {
        kind: [count[kind] for count in counts] for kind in counts[0] | counts[1]
    }
