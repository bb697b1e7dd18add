import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import covey
from covey.cluster import BisectingKMeans, KMeans, MiniBatchKMeans
from covey.mixture import CategoricalMixture

X = np.random.default_rng(0).normal(size=(300, 3))


@pytest.mark.parametrize(
    "estimator",
    [
        KMeans(4, random_state=3, max_iter=77),
        KMeans(4, metric="cosine"),
        BisectingKMeans(5),
        BisectingKMeans(5, refine=True),
        MiniBatchKMeans(4, batch_size=50),
    ],
    ids=repr,
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_saved_model_is_the_same_in_python_and_on_the_command_line(
    cli, tmp_path, estimator, dtype
):
    rows = X.astype(dtype)
    covey.save(estimator.fit(rows), tmp_path / "m.json")
    loaded = covey.load(tmp_path / "m.json")
    assert repr(loaded) == repr(estimator)
    np.testing.assert_array_equal(loaded.cluster_centers_, estimator.cluster_centers_)
    np.testing.assert_array_equal(loaded.predict(rows), estimator.labels_)
    np.save(tmp_path / "x.npy", rows)
    assert cli("predict", "m.json", "x.npy").stdout.split()[1:] == list(map(str, estimator.labels_))


def test_a_mini_batch_model_goes_on_learning(tmp_path):
    estimator = MiniBatchKMeans(4, random_state=0).partial_fit(X[:200])
    covey.save(estimator, tmp_path / "m.json")
    np.testing.assert_array_equal(
        covey.load(tmp_path / "m.json").partial_fit(X[200:]).cluster_centers_,
        estimator.partial_fit(X[200:]).cluster_centers_,
    )


def test_names_from_a_data_frame_reach_the_command_line(cli, tmp_path):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    estimator = KMeans(3).fit(frame)
    covey.save(estimator, tmp_path / "m.json")
    assert list(covey.load(tmp_path / "m.json").feature_names_in_) == ["a", "b", "c"]
    output = cli("predict", "m.json", "-", input=frame[["c", "a", "b"]].to_csv()).stdout
    np.testing.assert_array_equal(pd.read_csv(io.StringIO(output)).cluster, estimator.labels_)


@pytest.mark.parametrize("scale", ["auto", "log"])
def test_a_scaled_model_takes_the_original_units(cli, examples, tmp_path, scale):
    options = ("-k", 3, "--scale", scale, "-o", "m.json", "--labels", "out.csv", "--json")
    summary = json.loads(cli("fit", "kmeans", examples / "penguins.csv", *options).stdout)
    table = pd.read_csv(tmp_path / "out.csv").dropna(subset="cluster")
    model = pickle.loads(pickle.dumps(covey.load(tmp_path / "m.json")))
    values = table[summary["columns"]]
    for rows in (table, table[table.columns[::-1]].rename(columns=str.upper), values.to_numpy()):
        np.testing.assert_array_equal(model.predict(rows), table.cluster)
    assert model.score(table) == pytest.approx(-summary["sse"])
    forward, back = (np.log, np.exp) if scale == "log" else (np.positive, np.positive)
    np.testing.assert_allclose(
        model.cluster_centers_, back(forward(values).groupby(table.cluster).mean())
    )
    with pytest.raises(ValueError, match="lacks the model's column 'body_mass_g'"):
        model.predict(table.drop(columns="body_mass_g"))

    covey.save(model, tmp_path / "again.json")
    first, again = (json.loads((tmp_path / n).read_text()) for n in ("m.json", "again.json"))
    assert first | {"fit": None} == again | {"fit": None}


def test_errors_leave_the_file_alone(tmp_path):
    path = tmp_path / "m.json"
    path.write_text("precious")
    with pytest.raises(NotFittedError):
        covey.save(KMeans(), path)
    with pytest.raises(TypeError, match="dict cannot be saved"):
        covey.save({}, path)
    with pytest.raises(OSError, match="cannot write"):
        covey.save(KMeans(2).fit(X), tmp_path / "absent" / "m.json")
    with pytest.raises(ValueError, match="not a model file"):
        covey.load(path)
    with pytest.raises(FileNotFoundError):
        covey.load(tmp_path / "absent.json")
    assert path.read_text() == "precious"


def test_a_scaled_model_weighs_its_change_of_units(cli, tmp_path):
    rows = np.exp(X[:40])
    np.save(tmp_path / "x.npy", rows)
    for method in ("mixture", "hmm"):
        cli("fit", method, "x.npy", "-k", 2, "--scale", "log", "-o", f"{method}.json")
    mixture, chain = covey.load(tmp_path / "mixture.json"), covey.load(tmp_path / "hmm.json")
    assert mixture.score(rows[:2], None, [1, 3]) == pytest.approx(mixture.score(rows[[0, 1, 1, 1]]))
    hidden = np.ma.masked_greater(rows, 3)
    assert mixture.score(hidden) == mixture.score(hidden.filled(np.nan)) != mixture.score(rows)
    assert chain.score(rows, [10, 30], sequence_weight=[1, 3]) == pytest.approx(
        chain.score(rows[:10]) + 3 * chain.score(rows[10:])
    )


@pytest.mark.parametrize("spell", [str, str.upper, str.lower])
def test_truth_values_are_the_same_in_a_file_and_in_a_data_frame(cli, tmp_path, spell):
    frame = pd.DataFrame({"word": list("aabbab"), "flag": [True, True, False, False, True, True]})
    frame.assign(flag=frame.flag.map(str).map(spell)).to_csv(tmp_path / "x.csv", index=False)
    fit = json.loads(cli("fit", "mixture", "x.csv", "-k", 2, "-o", "m.json", "--json").stdout)
    assert 6 * covey.load(tmp_path / "m.json").score(frame) == pytest.approx(fit["log_likelihood"])

    model = CategoricalMixture(2).fit(frame)
    covey.save(model, tmp_path / "m.json")
    assert covey.load(tmp_path / "m.json").categories_[1].tolist() == [False, True]
    scored = json.loads(cli("score", "m.json", "-", "--json", input=frame.to_csv()).stdout)
    assert scored["log_likelihood"] == pytest.approx(6 * model.score(frame))
