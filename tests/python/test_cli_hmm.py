import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import covey
from support import printed_table


@pytest.fixture
def boxes(examples):
    return examples / "boxes.json"


@pytest.fixture
def panel(tmp_path):
    """Three series whose rows take turns."""
    rng = np.random.default_rng(0)
    regime = (np.arange(300) // 30 + np.arange(300) % 3) % 2
    frame = pd.DataFrame(
        {"unit": np.tile(list("xyz"), 100), "regime": np.array(["calm", "wild"])[regime]}
    )
    frame["level"], frame["count"] = rng.normal(7 * regime), rng.poisson(2 + 20 * regime)
    frame.loc[5, "level"] = np.nan
    frame.to_csv(tmp_path / "panel.csv", index=False)
    return frame


def test_the_three_problems_on_the_boxes(cli, boxes, examples, tmp_path):
    balls = examples / "balls.csv"
    assert json.loads(cli("score", boxes, balls, "--json").stdout)["probability"] == pytest.approx(
        0.130218
    )
    assert list(printed_table(cli("predict", boxes, balls)).state) == ["box 3"] * 3
    best = printed_table(
        cli("predict", boxes, "-", "--tokens", "words", "--best", 2, input="red white red\n")
    )
    assert_allclose(np.exp(best.log_probability), [0.0147, 0.01008])
    model, colours = covey.load(boxes), ["red", "white", "red"]
    for option, expected in [
        ("--probabilities", model.predict_proba),
        ("--filtered", model.filter),
    ]:
        assert_allclose(
            printed_table(cli("predict", boxes, balls, option)).iloc[:, 1:], expected(colours)
        )
    ahead = printed_table(cli("predict", boxes, balls, "--forecast", 2))
    assert_allclose(ahead[["p red", "p white"]], model.forecast(colours, n_steps=2).observations)
    cli("sample", boxes, "-n", 500, "-o", "drawn.csv")
    drawn = pd.read_csv(tmp_path / "drawn.csv").symbol
    five_steps = ("--start", boxes, "--max-iter", 5, "--tol", 0)
    cli("fit", "hmm", "drawn.csv", "--columns", "symbol", *five_steps, "-o", "m.json")
    model.set_params(init_params="", n_iter=5, tol=0).fit(drawn)
    assert_allclose(covey.load(tmp_path / "m.json").emissionprob_, model.emissionprob_)
    assert "box 2" in cli("show", "m.json").stdout


@pytest.mark.parametrize(
    "options",
    [
        ["level"],
        ["level", "--scale", "standard"],
        ["level", "--mix", 2, "-k", 2],
        ["count", "--family", "poisson"],
    ],
)
def test_interleaved_sequences(cli, panel, tmp_path, options):
    command = "fit hmm panel.csv --sequence unit -o m.json --labels out.csv --report r.html --json"
    fit = json.loads(cli(*command.split(), "--columns", *options).stdout)
    assert (fit["k"], fit["rows"], fit["sequences"]) == (2, 300, 3)
    assert_array_equal(pd.read_csv(tmp_path / "out.csv").state, panel.regime == "wild")
    assert_array_equal(
        printed_table(cli("predict", "m.json", "panel.csv")).state, panel.regime == "wild"
    )
    grouped = panel.sort_values("unit", kind="stable")[options[:1]]
    expected = covey.load(tmp_path / "m.json").score(grouped, [100] * 3)
    assert fit["log_likelihood"] == pytest.approx(expected)
    assert printed_table(
        cli("score", "m.json", "panel.csv", "--per-row")
    ).log_likelihood.sum() == pytest.approx(expected)


def test_known_states_give_their_names(cli, panel, tmp_path):
    panel.assign(regime=panel.regime.where(panel.index % 7 == 0)).to_csv(
        tmp_path / "part.csv", index=False
    )
    cli("fit", "hmm", "part.csv", "--sequence", "unit", "--states", "regime", "-o", "m.json")
    assert_array_equal(printed_table(cli("predict", "m.json", "panel.csv")).state, panel.regime)


def test_fasta_is_segmented(cli, tmp_path):
    rng = np.random.default_rng(0)
    poor, rich = (
        "".join(rng.choice(list("ACGT"), 3000, p=p))
        for p in ([0.4, 0.1, 0.1, 0.4], [0.1, 0.3, 0.5, 0.1])
    )
    (tmp_path / "g.fa").write_text(f">one x\n{poor}\nNNNN{rich.lower()}\n>two\n{rich}\n")
    cli("fit", "hmm", "g.fa", "-k", 2, "-o", "m.json", "--labels", "segments.csv")
    segments = pd.read_csv(tmp_path / "segments.csv")
    assert list(segments.sequence) == ["one", "one", "two"]
    assert_allclose(segments.end, [3000, 6004, 3000], atol=25)
    assert segments.state[0] != segments.state[1] == segments.state[2]
    again = printed_table(cli("predict", "m.json", "g.fa", "--probabilities"))
    assert again.iloc[:, :4].equals(segments)
    assert (again[["p0", "p1"]].max(axis=1) > 0.99).all()


def test_errors_name_the_place(cli, boxes, tmp_path):
    message = cli(
        "score", boxes, "-", "--tokens", "words", input="red\nred blue\n", status=1
    ).stderr
    assert "line 2" in message
    assert "blue" in message
    (tmp_path / "ab.txt").write_text("aabb\nabbb\n")
    one_way = ("--topology", "left-to-right", "--end-state", 1)
    cli("fit", "hmm", "ab.txt", "--tokens", "letters", "-k", 2, *one_way, "-o", "m.json")
    assert (
        "end state at position 1"
        in cli("predict", "m.json", "-", "--tokens", "letters", input="a", status=1).stderr
    )
    typed = json.loads(boxes.read_text())
    typed["transitions"][1][0] = 0.4
    (tmp_path / "bad.json").write_text(json.dumps(typed))
    assert "transitions out of state 1" in cli("show", "bad.json", status=1).stderr


@pytest.mark.parametrize("parts", [[], ["--out-of-core"]])
def test_a_start_finds_its_columns_by_name(cli, tmp_path, parts):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3)), columns=list("abc"))
    for names in ["ab", "cba", "ac", "a", "c"]:
        rows[list(names)].to_csv(tmp_path / f"{names}.csv", index=False)
    cli("fit", "hmm", "ab.csv", "-k", 2, "--max-iter", 2, "-o", "two.json")
    cli("fit", "hmm", "a.csv", "-k", 2, "--max-iter", 2, "-o", "one.json")

    def refit(data, start):
        cli("fit", "hmm", data, "--start", start, "--max-iter", 3, "-o", "m.json", *parts)
        return covey.load(tmp_path / "m.json").means_

    assert_allclose(refit("cba.csv", "two.json"), refit("ab.csv", "two.json"))
    assert_allclose(refit("cba.csv", "one.json"), refit("a.csv", "one.json"))
    assert refit("c.csv", "one.json").shape == (2, 1)
    lacking = cli("fit", "hmm", "ac.csv", "--start", "two.json", *parts, status=1)
    assert "lacks the model's column 'b'" in lacking.stderr
