"""The public EM loop."""

import runpy

import numpy as np
import pytest
from numpy.testing import assert_allclose

from covey.em import run_em
from support import ROOT


def test_the_em_loop_fits_two_coins():
    example = runpy.run_path(str(ROOT / "examples/two_coins.py"))
    assert_allclose(example["biases"], [0.80, 0.52], atol=0.005)
    assert example["summary"].converged
    assert np.diff(example["summary"].objective_history).min() > 0
    with pytest.raises(ZeroDivisionError):
        run_em(0, lambda model: (None, 1 / model), lambda model, _: model)
