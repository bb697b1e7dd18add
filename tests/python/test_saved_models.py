"""Model files that a release wrote still open whole, and give the results that it gave.

tests/fixtures/format1 is only ever added to. A new kind or field needs a file there, and an entry
in results.json, which `observe` gives.
"""

import json
import re

import pandas as pd
import pytest

import covey
from support import ROOT

FOLDER = ROOT / "tests/fixtures/format1"
RESULTS = json.loads((FOLDER / "results.json").read_text(encoding="utf-8"))
FILES = sorted(path.name for path in FOLDER.glob("*.*.json"))


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def observe(cli, name, columns=None):
    """What the command and the package make of the file."""
    if name.startswith("tagger"):
        return observe_tagger(cli, name)
    if name.startswith("speech"):
        return observe_speech(cli, name)
    return observe_on_rows(cli, name, columns)


def observe_tagger(cli, name):
    words = "the red fox can saw a can quickly"
    model = covey.load(FOLDER / name)
    best, second = model.best_taggings(words.split(), 2)
    return {
        "command_labels": " ".join(cli("tag", "run", FOLDER / name, input=words).stdout.split()),
        "estimator": type(model).__name__,
        "python_labels": " ".join([*best.tags, "|", *second.tags]),
        "python_score": best.log_probability,
    }


def observe_speech(cli, name):
    """glides.flac has tones that go up, down and down, which the models call 1, 2 and 2."""
    model, audio = covey.load(FOLDER / name), FOLDER / "glides.flac"
    (best,) = model.recognize(audio, connected=True)
    return {
        "command_labels": cli("speech", "recognize", FOLDER / name, audio, "--connected").stdout,
        "estimator": type(model).__name__,
        "python_labels": repr([tuple(word) for word in best.words]),
        "python_rough_score": best.score,
    }


def observe_on_rows(cli, name, columns):
    arguments = (FOLDER / name, FOLDER / "rows.csv", "--columns", columns)
    scores = json.loads(cli("score", *arguments, "--json").stdout)
    seen = {
        "columns": columns,
        "command_labels": "|".join(cli("predict", *arguments).stdout.splitlines()),
        "command_score": scores.get("sse", scores.get("log_likelihood")),
    }
    model = covey.load(FOLDER / name)
    rows = pd.read_csv(FOLDER / "rows.csv")[columns.split(",")]
    rows = rows if hasattr(model, "feature_names_in_") else rows.to_numpy()
    estimator = getattr(model, "estimator", model)
    seen["estimator"] = type(estimator).__name__
    seen["python_labels"] = " ".join(map(str, model.predict(rows)))
    if hasattr(estimator, "score"):
        seen["python_score"] = model.score(rows)
    return seen


def assert_holds(whole, part, place="the file"):
    """Every member of `part` is in `whole`, exactly."""
    if not isinstance(part, dict):
        assert whole == part, place
        return
    for name, value in part.items():
        assert name in whole, f"{place} has lost {name}"
        assert_holds(whole[name], value, name)


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_the_recorded_results(cli, name):
    recorded = RESULTS[name]
    assert observe(cli, name, recorded.get("columns")) == {
        key: pytest.approx(value, rel=1e-4 if "rough" in key else 1e-9)  # rough: from float32
        if key.endswith("score")
        else value
        for key, value in recorded.items()
    }
    assert cli("show", FOLDER / name).stdout


@pytest.mark.parametrize("name", FILES)
def test_a_file_loses_nothing_when_loaded_and_saved(tmp_path, name):
    covey.save(covey.load(FOLDER / name), tmp_path / name)
    original = read(FOLDER / name)
    if name.endswith(".command.json"):
        del original["fit"]  # the record of a run, which is no part of the model
    assert_holds(read(tmp_path / name), original)


def test_every_kind_has_a_file():
    sources = "".join(path.read_text() for path in ROOT.glob("src/**/*.cpp"))
    lists = re.findall(
        r'\.read\(\{("[^}]*)\}\)', sources
    )  # each reader names the kinds that it takes
    assert set(re.findall(r"\w+", " ".join(lists))) == {
        read(FOLDER / name)["kind"] for name in FILES
    }
    assert sorted(RESULTS) == FILES
