"""HMMs against hmmlearn, and what they can do beyond it."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
from hmmlearn import hmm as peer
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import covey
from covey import hmm
from support.hmms import CLASSES, KINDS, LENGTHS, assert_same_parameters, draw, random_model


@pytest.mark.parametrize("name", CLASSES)
def test_the_peers_arguments_and_methods_are_there(name):
    ours, theirs = getattr(hmm, name), getattr(peer, name)
    listed = [
        [(p.name, p.kind) for p in inspect.signature(c).parameters.values()] for c in (ours, theirs)
    ]
    assert listed[0][: len(listed[1])] == listed[1]
    assert {n for n in dir(theirs) if not n.startswith(("_", "set_"))} <= set(dir(ours))
    assert clone(ours(3, n_iter=7)).get_params() == ours(3, n_iter=7).get_params()
    with pytest.raises(NotFittedError):
        ours().score([[0]])


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_inference_matches_the_peer(kind):
    X, _ = draw(*kind)
    ours, theirs = random_model(hmm, *kind), random_model(peer, *kind)
    for method in ("score", "predict_proba", "predict"):
        assert_allclose(
            getattr(ours, method)(X, LENGTHS), getattr(theirs, method)(X, LENGTHS), atol=1e-10
        )
    assert ours.decode(X, LENGTHS)[0] == pytest.approx(theirs.decode(X, LENGTHS)[0])
    assert_allclose(ours.get_stationary_distribution(), theirs.get_stationary_distribution())
    if kind[0] != "GMMHMM":  # the peer counts the weights of one state only
        theirs.n_features = ours.emissionprob_.shape[1] if "e" in ours.params else X.shape[1]
        assert (ours.aic(X), ours.bic(X)) == pytest.approx((theirs.aic(X), theirs.bic(X)))


def priors_for(name, covariance_type):
    matrices = covariance_type in ("tied", "full")
    priors = {
        "startprob_prior": np.array([1.5, 2, 1]),
        "transmat_prior": 1 + np.arange(9).reshape(3, 3),
    }
    if name == "CategoricalHMM":
        priors["emissionprob_prior"] = 1.5
    if covariance_type:
        priors |= {"means_prior": np.array([1.0, -1]), "means_weight": 2.0, "covars_weight": 5.0}
        priors["covars_prior"] = np.array([[2, 0.5], [0.5, 1]]) if matrices else 0.7
    return priors | ({"weights_prior": 3.0} if name == "GMMHMM" else {})


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("frozen", ["", "sm", "tce"])
def test_iterations_with_priors_match_the_peer(kind, frozen):
    X, _ = draw(*kind)
    letters = set(getattr(hmm, kind[0])().params) - set(frozen)
    if kind[0] == "GMMHMM" and not frozen:
        letters -= {"c"}  # the peer takes the scatter about the old means
    if kind[0] == "GaussianHMM":
        letters |= {"m"}  # with frozen means, the peer leaves out the weights of the states
    options = priors_for(*kind) | {"n_iter": 3, "params": "".join(letters)}
    ours = random_model(hmm, *kind, tol=0, **options).fit(X, LENGTHS)
    theirs = random_model(peer, *kind, tol=-np.inf, **options)
    if kind[0] == "GMMHMM":
        theirs._init = lambda *_: None  # it would run k-means, and discard the result
    assert_same_parameters(ours, theirs.fit(X, LENGTHS))


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_files_and_pickles_restore_a_fit(kind, tmp_path):
    X, _ = draw(*kind)
    model = clone(random_model(hmm, *kind, end_states=[0, 2], random_state=0, n_iter=5, tol=0)).fit(
        X, LENGTHS
    )
    covey.save(model, tmp_path / "model.json")
    for restored in (covey.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert type(restored) is type(model)
        assert restored.score(X) == model.score(X)
        assert_array_equal(restored.sample(5, 3)[0], model.sample(5, 3)[0])


def test_every_form_of_input():
    X, _ = draw("GaussianHMM", "diag")
    model = random_model(hmm, "GaussianHMM", "diag")
    parts = np.split(X, np.cumsum(LENGTHS)[:-1])
    assert_allclose(model.score_sequences(parts), [model.score(part) for part in parts])
    assert_array_equal(model.predict(parts), model.predict(X, LENGTHS))
    assert model.score(X.reshape(3, 100, 2)) == model.score(X, [100] * 3)
    assert model.score(np.asfortranarray(X)) == model.score(X.tolist()) == model.score(X)
    assert model.score(np.ma.masked_less(X, 0)) == model.score(np.where(X < 0, np.nan, X))
    frame = pd.DataFrame(X, columns=["a", "b"])
    assert model.fit(frame).score(frame[["b", "a"]]) == model.score(X)
    first = model.online_filter().update(frame[["b", "a"]].iloc[0])
    assert_array_equal(first, model.filter(X[:1])[0])
    with pytest.raises(ValueError, match="'calm' at row 0, column 2; expected a number"):
        model.fit(frame.assign(regime="calm"))
    with pytest.raises(ValueError, match="params is None; expected letters"):
        model.set_params(params=None).fit(X)

    symbols = random_model(hmm, "CategoricalHMM")
    expected = symbols.score([[0], [4], [1], [1]], [2, 2])
    assert symbols.score([[0, 4], [1, 1]]) == expected
    for dtype in ["i1", "u1", "i2", "u2", "i4", "u4", "u8", "f2", "f4", ">i4", object]:
        assert symbols.score(np.array([0, 4, 1, 1], dtype), [2, 2]) == expected
    assert symbols.score([0, None, 1]) == symbols.score([0, np.nan, 1])


def test_short_calls_on_a_large_vocabulary_and_long_ones_on_a_small():
    ours, theirs = random_model(hmm, "CategoricalHMM"), random_model(peer, "CategoricalHMM")
    X = ours.sample(140_000, 0)[0]
    assert_allclose(
        ours.predict_proba(X), theirs.set_params(implementation="scaling").predict_proba(X)
    )
    assert (
        ours.decode(np.r_[X, [[np.nan]]])[0]
        < ours.decode(X)[0]
        == pytest.approx(theirs.decode(X)[0])
    )
    with pytest.raises(ValueError, match="symbol 5 at row 140000"):
        ours.decode(np.r_[X, [[5]]])
    ours.emissionprob_ = theirs.emissionprob_ = np.random.default_rng(0).dirichlet([1] * 50_000, 3)
    X = np.array([[49_999], [7], [7], [0]])
    assert ours.score(X) == pytest.approx(theirs.set_params(n_features=None).score(X))
    assert ours.forecast(X).observations.shape == (1, 50_000)
    ours.emissionprob_[1, 99] += 0.1
    with pytest.raises(ValueError, match="sum of"):
        ours.score(X)


def test_supervised_strings_are_counted():
    words = [["the", "dog", "runs"], ["the", "runs"], ["dog", "runs", "runs"]]
    tags = [["D", "N", "V"], ["D", "N"], ["N", "V", "V"]]
    model = hmm.CategoricalHMM(3).fit(words, states=tags, sequence_weight=[1, 2, 1])
    assert (list(model.symbols_), list(model.state_names_)) == (["dog", "runs", "the"], list("DNV"))
    assert_allclose(model.startprob_, [0.75, 0.25, 0])
    assert_allclose(model.emissionprob_, [[0, 0, 1], [0.5, 0.5, 0], [0, 1, 0]])
    assert_allclose(model.transmat_, [[0, 1, 0], [0, 0, 1], [0, 0, 1]])
    assert set(model.sample(9, 0)[0].ravel()) <= set(model.symbols_)
    with pytest.raises(ValueError, match="symbol 'cat' at row 1"):
        model.predict(["the", "cat", "runs"])
    assert_array_equal(
        model.set_params(handle_unknown="missing").predict(["the", "cat", "runs"]), [0, 1, 2]
    )
    assert list(model.fit("ACCA").symbols_) == ["A", "C"]


def test_a_few_labels_name_the_states():
    X, states = draw("GaussianHMM", "diag", 1500)
    known = np.where((np.arange(1500) % 50 == 0) & (states != 1), states, -1)
    model = hmm.GaussianHMM(3, random_state=0).fit(X, states=known)
    assert np.mean(model.predict(X) == states) > 0.9
    assert_array_equal(model.predict(X, states=known)[known >= 0], known[known >= 0])


def test_left_to_right_with_an_end_state():
    rng = np.random.default_rng(0)
    paths = [np.repeat(np.arange(4), rng.integers(3, 12, 4)) for _ in range(40)]
    X = [rng.normal(np.array([5, 0, 5, 10])[path]) for path in paths]
    model = hmm.GaussianHMM(4, topology="left_to_right", end_states=[-1], random_state=0).fit(X)
    assert np.mean(model.predict(X) == np.concatenate(paths)) > 0.98
    assert np.count_nonzero(model.transmat_) == 7
    assert_allclose(model.get_expected_durations(), [7, 7, 7, np.inf], rtol=0.15)
    with pytest.raises(ValueError, match="end state at position 2"):
        model.predict(X[0][:3])
    banded = hmm.GaussianHMM(4, topology="banded", random_state=0).fit(X)
    assert not np.triu(banded.transmat_ + banded.transmat_.T, 2).any()


def test_sparse_transitions_stay_sparse(tmp_path):
    k = 20_000
    ring = scipy.sparse.eye_array(k, k=1) + scipy.sparse.eye_array(k, k=1 - k)
    model = hmm.GaussianHMM(k, init_params="", params="t", n_iter=2, tol=0)
    model.startprob_, model.transmat_ = np.full(k, 1 / k), 0.5 * (scipy.sparse.eye_array(k) + ring)
    model.means_, model.covars_ = 10.0 * np.arange(k)[:, None], np.ones((k, 1))
    X, states = model.sample(60, 0)
    assert_array_equal(model.predict(X), states)
    with pytest.warns(UserWarning, match="no data"):
        model.fit(X)
    first = states[0]
    assert model.transmat_[first, first + 1] == pytest.approx(1 / np.sum(states == first))
    covey.save(model, tmp_path / "model.json")
    assert (covey.load(tmp_path / "model.json").transmat_ != model.transmat_).nnz == 0


def test_the_best_paths_hold_all_the_probability():
    model = random_model(hmm, "CategoricalHMM")
    scores, paths = model.decode_nbest([0, 3, 1, 1], 100)
    assert paths.shape == model.decode_nbest([0, 3, 1, 1], 10**9)[1].shape == (81, 4)
    with pytest.raises(ValueError, match=r"paths is 1000000000; expected at most \d+ for 90 rows"):
        model.decode_nbest([0] * 90, 10**9)
    assert_array_equal(paths[0], model.predict([0, 3, 1, 1]))
    assert np.logaddexp.reduce(scores) == pytest.approx(model.score([0, 3, 1, 1]))


def test_bic_finds_the_number_of_states():
    X, _ = draw("PoissonHMM", n=600)
    best = hmm.choose_states(hmm.PoissonHMM(random_state=0), X, candidates=range(1, 5))
    assert best.n_components == 3
    assert best.bic(X) == pytest.approx(min(candidate.bic for candidate in best.candidates_))


def test_partial_fit_goes_on_from_a_fit_and_a_pickle():
    X, _ = draw("GaussianHMM", "diag", 3000)
    once = random_model(hmm, "GaussianHMM", "diag", n_iter=1, tol=0).fit(X)
    assert_same_parameters(random_model(hmm, "GaussianHMM", "diag").partial_fit(X), once, atol=1e-5)
    model = hmm.GaussianHMM(3, random_state=0, learning_decay=1).fit(X, [100] * 30)
    resumed = pickle.loads(pickle.dumps(model)).partial_fit(X[:5] + 1)
    assert_allclose(resumed.means_, model.means_, atol=0.02)
    online = hmm.CategoricalHMM(2, n_features=3, random_state=0).partial_fit([0, 1, 0, 0])
    assert online.partial_fit([2, 2, 1]).emissionprob_[:, 2].max() > 0.1


def test_assigned_parameters_are_not_replaced_in_silence():
    with pytest.warns(UserWarning, match="fit replaces startprob_"):
        random_model(hmm, "PoissonHMM", init_params="auto").fit(draw("PoissonHMM")[0])
