"""What several test files share. Fixtures are in conftest.py."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

pytest.register_assert_rewrite(
    "support.hmms", "support.kmeans", "support.mixtures", "support.parts"
)

ROOT = Path(__file__).parents[3]


def col(*values, dtype=np.float64):
    return np.array(values, dtype)[:, None]


def printed_table(done):
    return pd.read_csv(io.StringIO(done.stdout))
