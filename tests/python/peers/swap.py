"""A pytest plugin that runs scikit-learn's and hmmlearn's installed tests on covey's classes.

test_peers.py uses it. To look at one of their tests, from the root of the checkout:

    PYTHONPATH=tests/python/peers pytest -p swap -c /dev/null -p no:cacheprovider \\
        --pyargs hmmlearn.tests.test_base -k test_report
"""

import importlib
import json
import sys
from pathlib import Path

import numpy as np
import pytest

import covey

SWAPS = {
    "sklearn.cluster": covey.cluster,
    "sklearn.mixture": covey.mixture,
    "sklearn.metrics": covey.metrics,
    "sklearn.metrics.cluster": covey.metrics,
    "hmmlearn.hmm": covey.hmm,
    "hmmlearn.base": covey.hmm,
}
PACKAGE = str(Path(covey.__file__).parent)
outcomes = {}


def pytest_addoption(parser):
    parser.addoption("--outcomes", help="a JSON file for each test's error, or null if it passed")


def pytest_configure():
    peers = {importlib.import_module(name): ours for name, ours in SWAPS.items()}
    for peer, ours in peers.items():
        for name in set(ours.__all__) & set(vars(peer)):
            setattr(peer, name, getattr(ours, name))


class OtherWording(Exception):
    """The test passes once the texts of errors and warnings are left unchecked."""


def run_with_any_wording(item):
    def without_match(expect):
        return lambda *args, match=None, **kwargs: expect(*args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pytest, "raises", without_match(pytest.raises))
        patch.setattr(pytest, "warns", without_match(pytest.warns))
        item.runtest()


class Watcher:
    """Notes whether a test does more with covey than construct an object."""

    reached = False

    def __call__(self, frame, event, argument):
        code = frame.f_code
        if code.co_filename.startswith(PACKAGE) and not self.constructing(frame):
            self.reached = True
            sys.settrace(None)

    @staticmethod
    def constructing(frame):
        while frame.f_back.f_code.co_filename.startswith(PACKAGE):
            frame = frame.f_back
        return frame.f_code.co_name == "__init__"


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    np.random.seed(0)  # noqa: NPY002 (hmmlearn's tests draw from the global generator)
    item.watcher = Watcher()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    sys.settrace(item.watcher)
    try:
        return (yield)
    except (AssertionError, pytest.fail.Exception) as error:
        if "Regex pattern did not match" not in str(error):
            raise
        run_with_any_wording(item)
        raise OtherWording from error
    finally:
        sys.settrace(None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Every failure counts, and a pass only if it reached covey. The peers' own skips do not."""
    report = yield
    name = f"{item.module.__name__}::{item.nodeid.partition('::')[2]}"
    if report.failed:
        outcomes[name] = " ".join(call.excinfo.exconly().split())
    elif report.passed and call.when == "call" and item.watcher.reached:
        outcomes[name] = None
    return report


def pytest_sessionfinish(session):
    if path := session.config.getoption("outcomes"):
        Path(path).write_text(json.dumps(outcomes, indent=0))
