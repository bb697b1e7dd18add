import os
import signal
import subprocess

import pytest

from support import ROOT

PROGRAM = os.environ.get("COVEY_PROGRAM", ROOT / "build/dev/cli/covey")


@pytest.fixture
def ctrl_c():
    """Makes SIGINT work here and in child processes, even in a background job, which ignores it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def cli(tmp_path):
    """Runs the covey command in `tmp_path`, and checks its exit status."""

    def run(*arguments, status=0, **options):
        command = [PROGRAM, *map(str, arguments)]
        options.setdefault("encoding", "utf-8")
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120, **options)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def program():
    return PROGRAM
