"""Mixtures on the command line and in model files."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.datasets import load_iris

from covey import load, save
from covey.mixture import (
    BayesianGaussianMixture,
    CategoricalMixture,
    GaussianMixture,
    PoissonMixture,
)
from support import printed_table

IRIS = load_iris().data
TYPED = {
    "format_version": 1,
    "kind": "mixture",
    "family": "gaussian",
    "weights": [0.25, 0.75],
    "covariance_type": "tied",
    "means": [[0], [3]],
    "covariances": [[4]],
}


@pytest.mark.parametrize(
    ("model", "X"),
    [
        *(
            (cls(n_components=3, covariance_type=kind), IRIS)
            for cls in (GaussianMixture, BayesianGaussianMixture)
            for kind in ("full", "tied", "diag", "spherical")
        ),
        (BayesianGaussianMixture(weight_concentration_prior_type="dirichlet_distribution"), IRIS),
        (PoissonMixture(2), np.round(IRIS)),
        (CategoricalMixture(2), np.round(IRIS * 2) / 2),
        (CategoricalMixture(2), np.where(IRIS > 3, "long", "short")),
    ],
)
def test_a_file_restores_the_model_exactly(model, X, tmp_path, cli):
    save(model.set_params(random_state=0).fit(X), tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.score_samples(X), model.score_samples(X))
    if hasattr(model, "partial_fit"):
        assert_array_equal(loaded.partial_fit(X[:9]).weights_, model.partial_fit(X[:9]).weights_)
    assert "cluster 0" in cli("show", "model.json").stdout
    assert printed_table(cli("sample", "model.json", "-n", 5)).shape == (5, 5)


def test_what_was_frozen_stays_so_in_a_loaded_model(tmp_path):
    model = GaussianMixture(2, weights_init=[0.5, 0.5], frozen={"weights"}).fit(IRIS)
    save(model, tmp_path / "model.json")
    assert_array_equal(load(tmp_path / "model.json").partial_fit(IRIS[:50]).weights_, [0.5, 0.5])


def test_a_typed_model(tmp_path, cli):
    (tmp_path / "model.json").write_text(json.dumps(TYPED))
    (tmp_path / "x.csv").write_text("x\n1.5\n-2.5\n")
    expected = np.log(norm.pdf([[1.5], [-2.5]], [0, 3], 2) @ [0.25, 0.75])
    assert_allclose(
        printed_table(cli("score", "model.json", "x.csv", "--per-row")).log_likelihood,
        expected,
        1e-6,
    )
    predicted = printed_table(cli("predict", "model.json", "x.csv", "--probabilities"))
    assert predicted.cluster.tolist() == [1, 0]
    assert predicted.p1[0] == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights": [0.5, 0.6]}, "sum of the weights"),
        ({"weights": [1]}, "1 weights"),
        ({"covariances": [[-4]]}, "not positive definite"),
        ({"covariances": [[4, 1]]}, "covariances"),
        ({"mean": 1}, "mean"),
    ],
)
def test_a_bad_model_file_is_explained(change, message, tmp_path, cli):
    (tmp_path / "model.json").write_text(json.dumps(TYPED | change))
    assert message in cli("show", "model.json", status=1).stderr


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_fit_keeps_incomplete_rows_and_reports_in_the_original_units(scale, tmp_path, cli):
    frame = pd.DataFrame(IRIS, columns=list("abcd"))
    frame.loc[3, "b"] = np.nan
    frame.to_csv(tmp_path / "iris.csv", index=False)
    options = ["-k", 3, "--scale", scale, "-o", "model.json", "--labels", "labels.csv", "--json"]
    fit = json.loads(cli("fit", "mixture", "iris.csv", *options).stdout)
    model = GaussianMixture(3, random_state=0).fit(frame)
    assert fit["rows"] == 150 and fit["converged"]
    assert fit["bic"] == pytest.approx(model.bic(frame), abs=0.05)
    assert_array_equal(pd.read_csv(tmp_path / "labels.csv").cluster, model.predict(frame))
    score = json.loads(cli("score", "model.json", "iris.csv", "--json").stdout)
    assert score["log_likelihood"] == pytest.approx(fit["log_likelihood"])
    assert_allclose(
        printed_table(cli("sample", "model.json", "-n", 5000))[list("abcd")].mean(),
        frame.mean(),
        0.05,
    )


def test_fit_chooses_by_bic(tmp_path, cli):
    np.save(tmp_path / "iris.npy", IRIS)
    fit = json.loads(cli("fit", "mixture", "iris.npy", "--covariance", "auto", "--json").stdout)
    assert (fit["k"], fit["covariance_type"]) == (2, "full")


def test_text_columns_give_latent_classes_and_weights_count(tmp_path, cli):
    (tmp_path / "votes.csv").write_text("a,b,n\nyes,up,30\nno,down,10\nyes,,30\n")
    cli("fit", "mixture", "votes.csv", "-k", 2, "--weights", "n", "-o", "model.json")
    assert_allclose(load(tmp_path / "model.json").weights_, [6 / 7, 1 / 7], atol=1e-3)
    (tmp_path / "new.csv").write_text("b,a\ndown,no\nup,maybe\n")
    assert "'maybe'" in cli("predict", "model.json", "new.csv", status=1).stderr


def test_what_is_no_count_is_located(tmp_path, cli):
    (tmp_path / "counts.csv").write_text("n\n4\n2.5\n7\n")
    error = cli("fit", "mixture", "counts.csv", "--family", "poisson", status=1).stderr
    assert "3" in error and "'n' holds 2.5" in error
