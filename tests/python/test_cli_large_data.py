"""The command on data in parts, against the command in memory."""

import json
import os
import resource
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import covey

RNG = np.random.default_rng(0)
STATES = np.cumsum(RNG.random(6000) < 0.05) % 3
TABLE = pd.DataFrame(
    {
        "row": np.arange(6000),
        "trip": np.repeat(list("abc"), [2500, 1, 3499]),
        "x": np.where(RNG.random(6000) < 0.01, np.nan, RNG.standard_normal(6000) + 9 * STATES + 50),
        "y": 1000 * (RNG.standard_normal(6000) + 9 * (STATES == 1) + 50),
        "word": np.array(list("zyxwvu"))[2 * STATES + RNG.integers(2, size=6000)],
    }
)
PIECES = ("--out-of-core", "--part-values", 2000)


def assert_close(found, wanted, keys, rel):
    for key in keys:
        value = wanted[key]
        assert found[key] == (pytest.approx(value, rel) if isinstance(value, float) else value), key


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("kmeans", []),
        ("kmeans", ["--scale", "log", "--columns", "y,x"]),
        ("mixture", ["--scale", "standard", "--weights", "row"]),
        ("mixture", ["--columns", "word,trip", "--effort", 10]),
        ("hmm", ["--sequence", "trip", "--scale", "log"]),
        ("hmm", ["--columns", "word"]),
    ],
)
def test_shards_in_pieces_give_what_the_whole_table_gives(cli, tmp_path, method, options):
    TABLE.to_csv(tmp_path / "all.csv", index=False)
    TABLE[:2000].to_csv(tmp_path / "1.csv", index=False)
    TABLE[2000:].to_csv(tmp_path / "2.csv.gz", index=False)
    # Without a column that names them, each file would be a sequence.
    shards = ["all.csv"] if options == ["--columns", "word"] else ["1.csv", "2.csv.gz"]
    common = ["-k", 3, "--json", *options]
    wanted = json.loads(cli("fit", method, "all.csv", *common).stdout)
    outputs = ["-o", "m.json", "--labels", "fit.csv"]
    found = json.loads(cli("fit", method, *shards, *common, *PIECES, *outputs).stdout)
    assert found.keys() == wanted.keys()
    assert_close(found, wanted, found.keys() - {"iterations", "sizes"}, 1e-4)

    extra = [] if method == "hmm" else ["--per-row", "-o", "scores.csv"]
    results = []
    for data in (["all.csv"], [*shards, *PIECES]):
        labels = cli("predict", "m.json", *data, "--labels", "beside.csv", "-o", "-")
        score = json.loads(cli("score", "m.json", *data, "--json", *extra).stdout)
        files = [(tmp_path / name).read_text() for name in ["beside.csv", *extra[2:]]]
        assert files[0] == (tmp_path / "fit.csv").read_text()
        results.append((labels.stdout, labels.stderr, files, score))
    assert results[0][:3] == results[1][:3]
    assert_close(results[1][3], results[0][3], results[1][3], 1e-12)
    labels = pd.read_csv(tmp_path / "fit.csv").iloc[:, -1].dropna()
    assert np.bincount(labels.astype(int), minlength=3).tolist() == found["sizes"]


def test_shards_with_columns_in_another_order(cli, tmp_path):
    TABLE[:3000].to_csv(tmp_path / "1.csv", index=False)
    TABLE[3000:].iloc[:, ::-1].to_csv(tmp_path / "2.csv", index=False, sep=";")
    TABLE.to_csv(tmp_path / "all.csv", index=False)
    fit, shards = ["fit", "kmeans", "-k", 3, "-o", "m.json"], ["1.csv", "2.csv"]
    cli(*fit, *shards)
    assert cli("predict", "m.json", *shards).stdout == cli("predict", "m.json", "all.csv").stdout
    for command in (fit, ["predict", "m.json"], ["score", "m.json"]):
        error = cli(*command, *shards, "--labels", "out.csv", status=1).stderr
        assert "2.csv has the columns word, y, x" in error
    assert not (tmp_path / "out.csv").exists()


def test_arrays_in_parts(cli, tmp_path):
    X = TABLE[["x", "y"]].to_numpy(np.float32) / np.float32([1, 1000])
    np.save(tmp_path / "gaps.npy", X)
    np.save(tmp_path / "full.npy", np.nan_to_num(X, nan=59))
    for name in ("gaps.npy", "full.npy"):
        wanted = json.loads(cli("fit", "kmeans", name, "-k", 3, "--json").stdout)
        found = json.loads(cli("fit", "kmeans", name, "-k", "2..4", "--json", *PIECES).stdout)
        assert_close(found, wanted, ("k", "rows", "rows_left_out", "sse"), 1e-6)


def test_what_cannot_be_done_in_parts_says_so(cli, tmp_path):
    TABLE.to_csv(tmp_path / "a.csv", index=False)
    for arguments, message in [
        (["hierarchy", "-k", 2], "this method needs all rows"),
        (["kmeans", "--report", "r.html"], "--report needs all rows"),
        (["mixture"], "choosing k needs all rows"),
        (["hmm", "-k", 3, "--states", "trip"], "--states needs all rows"),
    ]:
        assert (
            message in cli("fit", arguments[0], "a.csv", "a.csv", *arguments[1:], status=2).stderr
        )
    with open(tmp_path / "a.csv", "a") as file:
        file.write("6000,c,oops,1,z\n")
    error = cli("fit", "kmeans", "a.csv", "-k", 2, *PIECES, status=1).stderr
    assert "a.csv, row 6002, column 'x': 'oops'" in error
    assert "an input" in cli("fit", "kmeans", "a.csv", "--checkpoint", "a.csv", status=2).stderr


def test_a_file_larger_than_memory_is_read_in_parts_unasked(cli, tmp_path):
    X = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.float32, (500_000, 64))
    X[::4] = 1  # the rest is a hole in the file
    X.flush()

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (100 << 20,) * 2)

    arguments = ["a.npy", "-k", 2, "--json", "--threads", 1, "--sample-rows", 1000]
    done = cli("fit", "kmeans", *arguments, preexec_fn=limit_memory)
    assert "too large for memory" in done.stderr
    assert sorted(json.loads(done.stdout)["sizes"]) == [125_000, 375_000]


def wait_for_change(path, process):
    before, deadline = path.exists() and path.read_bytes(), time.monotonic() + 300
    while process.poll() is None and (path.exists() and path.read_bytes()) == before:
        assert time.monotonic() < deadline
        time.sleep(0.001)


def test_kill_leaves_whole_files_and_the_fit_resumes_to_the_same_model(cli, program, tmp_path):
    np.save(tmp_path / "a.npy", RNG.random((20_000, 4)))
    fit = ["fit", "mixture", "a.npy", "-k", "4", "--tol", "0", "--max-iter", "600"]
    fit += ["--effort", "0", "--sample-rows", "100", "--threads", "1"]
    cli(*fit, "--out-of-core", "-o", "wanted.json")
    cli("fit", "kmeans", "a.npy", "-k", 1, "-o", "m.json")
    earlier, wanted = ((tmp_path / name).read_text() for name in ("m.json", "wanted.json"))
    fit += ["--checkpoint", "state", "-o", "m.json"]
    kills = 0
    for delay in RNG.random(8) * 0.01:
        with subprocess.Popen([program, *fit], cwd=tmp_path, stdout=subprocess.DEVNULL) as process:
            wait_for_change(tmp_path / "state", process)
            time.sleep(delay)
            process.kill()
        assert process.returncode in (0, -signal.SIGKILL)  # so the last checkpoint was whole
        kills += process.returncode != 0
        assert (tmp_path / "m.json").read_text() in (earlier, wanted)
    assert kills > 0
    cli(*fit)
    assert (tmp_path / "m.json").read_text() == wanted


@pytest.mark.parametrize("method", ["kmeans", "mixture", "hmm"])
def test_ctrl_c_saves_the_best_model_beside_the_old_one(program, tmp_path, ctrl_c, method):
    TABLE.to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "m.json").write_text("earlier")
    endless = ["--effort", "1e6"] if method == "kmeans" else ["--tol", "0", "--max-iter", "9999999"]
    command = [program, *f"fit {method} a.csv -k 6 -o m.json --n-init 1".split(), *endless]
    delay = 0.1
    while not (tmp_path / "m.interrupted.json").exists():
        assert delay < 200
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
            time.sleep(delay)
            process.send_signal(signal.SIGINT)
            message = process.communicate(timeout=300)[1]
        assert process.returncode == -signal.SIGINT
        delay *= 4  # it came before there was a model
    assert "best model so far is in m.interrupted.json" in message
    assert sorted(os.listdir(tmp_path)) == ["a.csv", "m.interrupted.json", "m.json"]
    assert (tmp_path / "m.json").read_text() == "earlier"
    model = covey.load(tmp_path / "m.interrupted.json")
    centers = getattr(model, "cluster_centers_" if method == "kmeans" else "means_")
    assert_allclose(centers.mean(axis=0), TABLE[["x", "y"]].mean(), rtol=0.2)
