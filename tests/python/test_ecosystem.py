"""Every estimator among scikit-learn's tools, data frames and threads."""

import copy
import pickle
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal, assert_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.validation import check_is_fitted

import covey
from covey import cluster, hmm, mixture

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

GROUPS = np.tile(np.repeat([0, 1, 2], 20), 4)
#: Whole numbers, so that the models of counts and of categories take them too.
X = np.random.default_rng(0).binomial(30, np.array([[0.1, 0.9], [0.5, 0.1], [0.9, 0.7]])[GROUPS])
NAMES = ["left", "right"]
ESTIMATORS = [
    cluster.KMeans(3),
    cluster.MiniBatchKMeans(3),
    cluster.BisectingKMeans(3),
    cluster.AgglomerativeClustering(3),
    cluster.SpectralClustering(3),
    mixture.GaussianMixture(3),
    mixture.BayesianGaussianMixture(n_components=3),
    mixture.PoissonMixture(3),
    mixture.CategoricalMixture(3, handle_unknown="ignore"),
    hmm.GaussianHMM(3, n_init=1),
    hmm.GMMHMM(3, 2, n_init=1, n_iter=20),
    hmm.PoissonHMM(3, n_init=1),
    hmm.MultinomialHMM(3, n_init=1),
    hmm.MultiCategoricalHMM(
        3, n_init=1, n_iter=20, emissionprob_prior=1.1, handle_unknown="missing"
    ),
    hmm.CategoricalHMM(3, n_init=1, n_iter=20, n_features=31, emissionprob_prior=1.1),
]
QUERIES = ("predict", "predict_proba", "score", "score_samples", "transform", "filter", "impute")


@pytest.fixture(params=ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def estimator(request):
    seeded = "random_state" in request.param.get_params()
    return clone(request.param).set_params(**{"random_state": 0} if seeded else {})


@pytest.fixture
def rows(estimator):
    return X[:, :1] if isinstance(estimator, hmm.CategoricalHMM) else X


def answers(model, rows):
    return [getattr(model, name)(rows) for name in QUERIES if hasattr(model, name)]


def test_every_estimator_is_listed():
    public = [
        getattr(module, name) for module in (cluster, mixture, hmm) for name in module.__all__
    ]
    assert {cls for cls in public if hasattr(cls, "fit")} == {*map(type, ESTIMATORS), hmm.BaseHMM}


def test_a_clone_is_unfitted_and_a_pickle_is_the_same(estimator, rows):
    expected = answers(estimator.fit(rows), rows)
    with pytest.raises(NotFittedError):
        check_is_fitted(clone(estimator))
    assert_equal(answers(clone(estimator).fit(rows), rows), expected)
    assert_equal(answers(pickle.loads(pickle.dumps(estimator)), rows), expected)
    assert_equal(answers(copy.deepcopy(estimator), rows), expected)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_data_frame_gives_what_its_array_does(estimator, rows, library):
    names = NAMES[: rows.shape[1]]
    frame = library.DataFrame(dict(zip(names, rows.T, strict=True)))
    expected = answers(clone(estimator).fit(rows), rows)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*feature names")
        assert_equal(answers(estimator.fit(frame), frame), expected)
        assert names[0] in covey.report(estimator, frame, compare_k=False)
    assert list(estimator.feature_names_in_) == names
    if len(names) > 1:
        with pytest.raises(ValueError, match="right"):
            estimator.predict(library.DataFrame({"left": rows[:, 0], "other": rows[:, 1]}))
    assert not hasattr(estimator.fit(rows), "feature_names_in_")


@pytest.mark.parametrize("model", [mixture.GaussianMixture(2), hmm.GaussianHMM(2, n_init=1)])
def test_the_nulls_of_data_frames_are_missing_values(model):
    cells = {"left": [None, *X[1:, 0].tolist()], "right": X[:, 1].tolist()}
    rows = np.array(list(cells.values()), dtype=float).T
    expected = clone(model).set_params(random_state=0).fit(rows).score(rows)
    for frame in (pl.DataFrame(cells), pd.DataFrame(cells).convert_dtypes()):
        assert clone(model).set_params(random_state=0).fit(frame).score(frame) == expected


def test_a_pipeline_gives_what_its_steps_do(estimator, rows):
    pipeline = make_pipeline(FunctionTransformer(np.flipud), clone(estimator)).fit(rows)
    assert_equal(answers(pipeline, rows)[0], estimator.fit(rows[::-1]).predict(rows[::-1]))
    if hasattr(estimator, "score"):
        assert pipeline.score(rows) == estimator.score(rows[::-1])


def test_a_pipeline_passes_on_lengths_and_weights():
    scaled = StandardScaler().fit_transform(X)
    chain, blend = hmm.GaussianHMM(3, random_state=0), mixture.GaussianMixture(3, random_state=0)
    # As with hmmlearn, the lengths take the place of y.
    pipeline = make_pipeline(StandardScaler(), clone(chain)).fit(X, [100, 140])
    assert pipeline.score(X, [9, 231]) == chain.fit(scaled, [100, 140]).score(scaled, [9, 231])
    pipeline = make_pipeline(StandardScaler(), clone(blend))
    pipeline.fit(X, gaussianmixture__sample_weight=GROUPS + 1)
    assert pipeline.score(X) == blend.fit(scaled, sample_weight=GROUPS + 1).score(scaled)


@pytest.mark.parametrize("library", [pd, pl])
def test_k_means_is_a_transformer_of_frames(library):
    frame = library.DataFrame({"left": X[:, 0], "right": X[:, 1], "group": GROUPS})
    steps = make_column_transformer((cluster.KMeans(3), NAMES), remainder="passthrough")
    result = steps.set_output(transform=library.__name__).fit_transform(frame)
    assert list(result.columns) == [*(f"kmeans__kmeans{j}" for j in range(3)), "remainder__group"]
    assert adjusted_rand_score(result.to_numpy()[:, :3].argmin(axis=1), GROUPS) == 1


def test_a_grid_search_gives_the_same_in_worker_processes(estimator, rows):
    count = "n_clusters" if hasattr(estimator, "n_clusters") else "n_components"
    scored = hasattr(estimator, "score")
    search = GridSearchCV(
        estimator,
        {count: [2, 3]},
        scoring=None if scored else "adjusted_rand_score",
        cv=KFold(2),
        error_score="raise",
    )
    y = None if scored else GROUPS
    alone, shared = (clone(search).set_params(n_jobs=n).fit(rows, y) for n in (1, 2))
    assert_array_equal(*(run.cv_results_["mean_test_score"] for run in (alone, shared)))
    assert np.isfinite(shared.best_score_)
    assert_array_equal(alone.predict(rows), shared.predict(rows))


def at_once(work, inputs):
    """Calls `work` on all inputs from as many threads, which start together, a few times."""
    barrier = threading.Barrier(len(inputs))

    def repeat(given):
        barrier.wait()
        return [work(given) for _ in range(3)]

    with ThreadPoolExecutor(len(inputs)) as pool:
        return list(pool.map(repeat, inputs))


def assert_safe_at_once(model, work, inputs):
    """The threads get a model that has not been used, so that they race for whatever it caches."""
    state = pickle.dumps(model)
    expected = [[work(pickle.loads(state), given)] * 3 for given in inputs]
    assert_equal(at_once(lambda given: work(model, given), inputs), expected)
    assert pickle.dumps(model) == state


def test_concurrent_calls_on_one_model(estimator, rows, tmp_path):
    def work(model, given):
        covey.save(model, tmp_path / "model.json")
        drawn = model.sample(50) if hasattr(model, "sample") else None
        return answers(model, given), drawn, covey.load(tmp_path / "model.json").predict(given[:9])

    if isinstance(estimator, hmm.MultinomialHMM):
        rows = np.column_stack([rows[:, 0], 30 - rows[:, 0]])  # sampling needs one total
    picks = np.random.default_rng(1).integers(len(rows), size=20_000)
    inputs = [rows[picks[:size]].astype(dtype) for size in (9, 20_000) for dtype in ("f4", "f8")]
    assert_safe_at_once(estimator.fit(rows), work, inputs)


def test_concurrent_calls_share_the_factors_of_a_large_mixture():
    rows = np.random.default_rng(0).normal(size=(3000, 24))
    model = mixture.GaussianMixture(4, n_init=1, max_iter=2, random_state=0).fit(rows)
    assert_safe_at_once(model, answers, [rows, rows.astype("f4"), rows[:7], rows[:7].astype("f4")])


def test_concurrent_calls_on_one_tagger_and_its_input_method():
    rng = np.random.default_rng(0)
    syllables, characters = np.array(["ni", "hao", "ma", "ni", "hao"]), np.array(list("你好吗泥号"))
    picks = [rng.integers(5, size=rng.integers(1, 30)) for _ in range(900)]
    texts = [syllables[pick].tolist() for pick in picks]
    tagger = covey.tagging.Tagger().fit(texts, [characters[pick].tolist() for pick in picks])

    def work(models, some):
        tagger, pinyin = models
        return tagger.predict(some), [pinyin.candidates("".join(text)) for text in some[:30]]

    models = tagger, covey.tagging.Pinyin(tagger)
    assert_safe_at_once(models, work, [texts[:1], texts[:400], texts[400:]])


def test_concurrent_fits_of_clones(estimator, rows):
    assert_safe_at_once(estimator, lambda e, x: answers(clone(e).fit(x), x), [rows, rows[::-1]])


def test_concurrent_reports_leave_the_warning_filters_alone():
    frame = pd.DataFrame(X, columns=NAMES)
    filters = list(warnings.filters)
    model = cluster.KMeans(3, random_state=0).fit(frame)
    assert_safe_at_once(model, covey.report, [frame, frame[:100], frame[100:]])
    assert warnings.filters == filters
