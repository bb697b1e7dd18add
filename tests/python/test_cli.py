"""The covey command as a user meets it, with k-means as the method."""

import csv
import gzip
import io
import json
import os
import pty
import resource
import signal
import struct
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

MEASUREMENTS = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]


@pytest.fixture
def penguins(examples):
    return examples / "penguins.csv"


@pytest.fixture
def fit(cli):
    def run(data, *options, k=3, **keywords):
        return json.loads(
            cli("fit", "kmeans", data, "-k", k, "--json", *options, **keywords).stdout
        )

    return run


def test_penguins_need_no_flags(fit, penguins, tmp_path):
    summary = fit(penguins, "--labels", "out.csv")
    assert (summary["rows"], summary["columns"], summary["scale"]) == (
        342,
        MEASUREMENTS,
        "standard",
    )
    assert summary["columns_left_out"] == {
        "species": "text",
        "island": "text",
        "sex": "text",
        "year": "date",
    }
    labeled = pd.read_csv(tmp_path / "out.csv")
    pd.testing.assert_frame_equal(labeled.drop(columns="cluster"), pd.read_csv(penguins))
    assert list(labeled.index[labeled.cluster.isna()]) == [3, 271]
    labeled = labeled.dropna(subset="cluster")
    assert adjusted_rand_score(labeled.species, labeled.cluster) >= 0.75
    scaled = labeled[MEASUREMENTS] / labeled[MEASUREMENTS].std(ddof=0)
    gaps = scaled - scaled.groupby(labeled.cluster).transform("mean")
    assert summary["sse"] == pytest.approx((gaps**2).to_numpy().sum())


def test_centres_are_shown_in_the_original_units(cli, penguins, tmp_path):
    summary = cli("fit", "kmeans", penguins, "-k", 3, "-o", "m.json", "--labels", "out.csv").stdout
    masses = pd.read_csv(tmp_path / "out.csv").groupby("cluster").body_mass_g.mean()
    for text in (summary, cli("show", "m.json").stdout):
        assert [line.split()[-1] for line in text.splitlines()[-3:]] == [f"{m:.0f}" for m in masses]


def respelled(rows, spell, separator):
    def cell(text):
        return spell(float(text)) if text[0].isdigit() else text

    lines = io.StringIO()
    csv.writer(lines, delimiter=separator).writerows(
        [rows[0]] + [[*map(cell, row[:7]), row[7]] for row in rows[1:]]
    )
    return lines.getvalue()


def german(text):
    return text.translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    "spell",
    [
        lambda x: f"{x:,g}",
        lambda x: f"{x:,.3f}",
        lambda x: f"${x:,.2f}",
        lambda x: f"{x:g}%",
        lambda x: f"{x:.4E}",
        lambda x: german(f"{x:g}"),
        lambda x: german(f"{x:,g}"),
        lambda x: german(f"{x:,.2f} €"),
        lambda x: german(f"{x:,g}").replace(".", "\u202f"),
    ],
)
def test_spellings_of_numbers_give_the_clean_result(fit, penguins, spell, separator):
    rows = list(csv.reader(penguins.read_text().splitlines()))
    assert fit("-", input=respelled(rows, spell, separator)) == fit(penguins)


def test_containers_and_encodings_give_the_clean_result(cli, fit, penguins, tmp_path):
    clean = fit(penguins)
    (tmp_path / "p.csv.gz").write_bytes(gzip.compress(penguins.read_bytes()))
    assert fit("p.csv.gz") == clean
    (tmp_path / "p.txt").write_text(penguins.read_text().replace(",", "\t"), encoding="utf-16")
    assert "--encoding UTF-16" in cli("fit", "kmeans", "p.txt", status=1).stderr
    assert fit("p.txt", "--encoding", "UTF-16") == clean


def test_predict_matches_columns_by_name(cli, fit, penguins, tmp_path):
    summary = fit(penguins, "-o", "m.json", "--labels", "fit.csv")
    table = pd.read_csv(penguins)
    table[table.columns[::-1]].rename(columns=lambda n: n.upper().replace("_", " ")).to_csv(
        tmp_path / "other.csv"
    )
    predicted = pd.read_csv(io.StringIO(cli("predict", "m.json", "other.csv").stdout))
    assert predicted.cluster.equals(pd.read_csv(tmp_path / "fit.csv").cluster)
    score = json.loads(cli("score", "m.json", "other.csv", "--json", "-o", "rows.csv").stdout)
    assert score["sse"] == pytest.approx(summary["sse"])
    assert pd.read_csv(tmp_path / "rows.csv").squared_distance.sum() == pytest.approx(score["sse"])

    table.drop(columns="body_mass_g").to_csv(tmp_path / "fewer.csv")
    assert (
        "lacks the model's column 'body_mass_g'"
        in cli("predict", "m.json", "fewer.csv", status=1).stderr
    )
    np.save(tmp_path / "narrow.npy", np.ones((5, 3)))
    assert (
        "3 columns to use; the model expects 4"
        in cli("predict", "m.json", "narrow.npy", status=1).stderr
    )


def test_auto_scaling_spares_arrays_and_tables_without_a_header(fit, penguins, tmp_path):
    values = pd.read_csv(penguins)[MEASUREMENTS].dropna().to_numpy()
    np.save(tmp_path / "p.npy", values)
    np.savetxt(tmp_path / "p.txt", values)
    raw = fit(penguins, "--scale", "none")["sse"]
    for name in ("p.npy", "p.txt"):
        assert (fit(name)["scale"], fit(name)["sse"]) == ("none", raw)
    assert fit(penguins, "--columns", "bill_length_mm,bill depth mm")["scale"] == "none"
    assert fit("p.npy", "--scale", "log", k=1)["sse"] == pytest.approx(values.size)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f8", ">f8", "<f4", "<f2", "<i8", ">i4", "<u2", "i1", "?"])
def test_npy_arrays_of_every_type(fit, tmp_path, dtype, order):
    values = np.array(
        np.random.default_rng(0).normal(size=(7, 3)) * 9 % 100 - 2 * (dtype != "<u2"),
        dtype,
        order=order,
    )
    np.save(tmp_path / "a.npy", values)
    fit("a.npy", "--labels", "out.csv", k=1)
    written = pd.read_csv(tmp_path / "out.csv", dtype=str).astype(float)
    np.testing.assert_array_equal(written.iloc[:, :3].to_numpy().astype(dtype), values)


def test_without_k_the_evidence_is_shown(cli, tmp_path):
    random = np.random.default_rng(0)
    np.save(
        tmp_path / "four.npy", 20 * np.eye(4)[np.arange(200) % 4] + random.normal(size=(200, 4))
    )
    text = cli("fit", "bisect", "four.npy").stdout
    assert [line.split()[0] for line in text.splitlines() if "<- picked" in line] == ["4"]
    summary = json.loads(cli("fit", "kmeans", "four.npy", "-k", "3..6", "--json").stdout)
    assert (summary["k"], summary["criteria"]["k"]) == (4, [3, 4, 5, 6])


def npy(header, data=b""):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


def doubles(shape, data=b""):
    return npy(f"{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}", data)


BAD_DATA = {
    "is empty": lambda: b"",
    "row 3: there is 1 field": lambda: b"x,y\n1,2\n3\n5,6\n",
    "row 3, column 'y': 'inf'": lambda: b"x,y\n1,2\n3,inf\n5,6\n",
    "no column of measurements: a (text)": lambda: b"a,b\nx,y\nz,w\n",
    "every row": lambda: b"x,y\n1,\n,2\n",
    "fewer rows than clusters": lambda: b"x,y\n1,2\n",
    "gzip file that is cut short": lambda: gzip.compress(b"x,y\n1,2\n3,4\n")[:-6],
    "truncated": lambda: doubles((4, 2), bytes(63)),
    "row 2, column 'column1': inf": lambda: doubles((2,), struct.pack("<2d", 1, np.inf)),
    "too short for its 99999999999 x 8": lambda: doubles((99999999999, 8)),
    "is too large": lambda: doubles((2**40, 2**40)),
    "3 dimensions": lambda: doubles((1, 1, 1), bytes(8)),
    "the type 'O'": lambda: npy("{'descr': '|O', 'fortran_order': False, 'shape': (1,)}"),
    "over 1 MB": lambda: b"x,y\n1,2\n3," + b"4" * 2_000_000 + b"\n",
    "over 1,048,576 columns": lambda: b"1," * 2_000_000 + b"\n",
    "the row is over 32 MB": lambda: gzip.compress(b"1" * 2**24, 1) * 200,
    "or has an open quote": lambda: (
        gzip.compress(b"x\n" + b"1\n" * 9 + b'"') + gzip.compress(b"1\n" * 2**23, 1) * 200
    ),
}


def cap_memory():
    if "ASAN_OPTIONS" in os.environ:  # ASan reserves terabytes of address space
        return
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))


@pytest.mark.parametrize("message", BAD_DATA)
def test_bad_data_gives_one_message_and_spares_the_outputs(cli, tmp_path, message):
    (tmp_path / "data").write_bytes(BAD_DATA[message]())
    (tmp_path / "m.json").write_text("precious")
    command = "fit kmeans data -k 2 -o m.json --labels out.csv --threads 2"
    done = cli(*command.split(), status=1, preexec_fn=cap_memory)
    assert message in done.stderr
    lines = done.stderr.count("\n") - done.stderr.count("is read in parts")
    assert (done.stdout, lines) == ("", 1)
    assert (tmp_path / "m.json").read_text() == "precious"
    assert sorted(os.listdir(tmp_path)) == ["data", "m.json"]


def test_a_note_on_a_column_is_shown_only_if_it_could_be_used(cli, tmp_path):
    rows = (f"{i % 7}.5,{i % 5}.5,{'lost' if i % 4 == 1 else i}\n" for i in range(40))
    (tmp_path / "d.csv").write_text("x,y,z\n" + "".join(rows))
    for parts in ([], ["--out-of-core"]):
        fit = ("fit", "kmeans", "d.csv", "-k", 2, *parts)
        notes = cli(*fit, "-o", "m.json").stderr
        assert "'z' mixes numbers with text" in notes and "--missing" in notes
        assert cli(*fit, "--columns", "x,y").stderr == cli(*fit, "--exclude", "z").stderr == ""
        assert cli("predict", "m.json", "d.csv", *parts).stderr == ""


@pytest.mark.parametrize(
    "call",
    [
        "speech recognize m.json d.csv",
        "fit hmm d.csv --start m.json",
        "predict m.json d.csv",
        "show m.json",
    ],
)
def test_a_model_of_the_wrong_kind_is_named(cli, tmp_path, call):
    (tmp_path / "d.csv").write_text("x\n1\n2\n9\n")
    (tmp_path / "m.json").write_text('{"format_version": 1, "kind": "forest"}')
    assert "m.json: the model's kind is 'forest'" in cli(*call.split(), status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "expected one of fit, predict"),
        ("fit kmean d.csv", "'kmean' is unknown; expected one of kmeans"),
        ("fit kmeans", "DATA is required"),
        ("fit kmeans d.csv -k 0", "expected at least 1"),
        ("fit kmeans d.csv -k -2", "expected at least 1"),
        ("fit kmeans d.csv -k 5..2", "empty range"),
        ("fit kmeans d.csv -k 2-5", "write a range as 2..5"),
        ("fit hierarchy d.csv --height -1", "--height is -1; expected 0 or more"),
        ("fit kmeans d.csv -k 2.5", "'2.5' is not a whole number"),
        ("fit kmeans d.csv --scale big", "'big' is not one of"),
        ("fit kmeans d.csv --colums x", "--colums"),
        ("fit kmeans d.csv --encoding klingon", "unknown"),
        ("fit kmeans d.csv --labels ./d.csv", "would be overwritten"),
        ("fit kmeans d.csv -o a --report a", "two outputs"),
        ("fit kmeans d.csv --labels - --json", "two outputs would go to standard output"),
        ("sample m.json -n 3", "cannot be sampled"),
        ("predict m.json d.csv --probabilities", "no probabilities"),
    ],
)
def test_bad_calls_give_status_2(cli, tmp_path, arguments, message):
    (tmp_path / "d.csv").write_text("x\n1\n2\n9\n")
    (tmp_path / "m.json").write_text('{"format_version": 1, "kind": "kmeans", "centers": [[1]]}')
    assert message in cli(*arguments.split(), status=2).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format_version": 9}', "from a newer covey"),
        ('{"format_version": 1, "kind": "oracle"}', "expected one of kmeans"),
        ('{"format_version": 1, "kind": "kmeans", "centers": [[1', "damaged"),
        ('{"fit": ' + "[" * 10**6, "nested"),
    ],
    ids=["newer", "unknown", "cut", "deep"],
)
def test_bad_models_give_status_1(cli, tmp_path, text, message):
    (tmp_path / "m.json").write_text(text)
    assert message in cli("show", "m.json", status=1, preexec_fn=cap_memory).stderr


def test_a_failed_write_replaces_no_output(cli, penguins, tmp_path):
    (tmp_path / "m.json").write_text("precious")

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    outputs = ("-o", "m.json", "--labels", "out.csv")
    done = cli("fit", "kmeans", penguins, "-k", 3, *outputs, status=1, preexec_fn=small_disk)
    assert "cannot write out.csv" in done.stderr
    assert os.listdir(tmp_path) == ["m.json"]
    assert (tmp_path / "m.json").read_text() == "precious"


def test_labels_on_standard_output_are_only_labels(cli):
    done = cli("fit", "kmeans", "-", "-k", 1, "--labels", "-", input="n,x\n=1+1,-1\nb,-3\n")
    assert done.stdout == "n,x,cluster\n'=1+1,-1,0\nb,-3,0\n"
    assert "SSE" in done.stderr


def test_a_long_fit_draws_progress_on_a_terminal_and_stops_on_ctrl_c(program, tmp_path, ctrl_c):
    np.save(tmp_path / "a.npy", np.random.default_rng(0).random((100_000, 8)))
    screen, terminal = pty.openpty()
    command = [program, "fit", "kmeans", "a.npy", "-k", "500", "--n-init", "9999", "-o", "m.json"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"]" not in shown:
            shown += os.read(screen, 200)
        process.send_signal(signal.SIGINT)
        try:
            assert process.wait(timeout=60) == -signal.SIGINT
        finally:
            process.kill()
    os.close(screen)
    assert set(os.listdir(tmp_path)) - {"m.interrupted.json"} == {"a.npy"}
