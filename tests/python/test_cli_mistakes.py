"""Calls that cannot give what was meant, and say so."""

import os
import subprocess


def test_a_closed_pipe_is_reported_if_it_costs_a_file(program, tmp_path):
    (tmp_path / "d.csv").write_text("a,b\n" + "1.5,2.5\n3.5,0.5\n" * 50_000)
    fit = f"'{program}' fit kmeans d.csv -k 2 --labels -"

    def first_line(command):
        command += " | head -n 1"
        return subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)

    assert first_line(fit).stderr == ""
    assert "cannot write standard output" in first_line(fit + " -o m.json").stderr
    assert os.listdir(tmp_path) == ["d.csv"]


def test_an_option_for_another_kind_of_model_is_refused(cli, examples):
    cli("fit", "kmeans", examples / "penguins.csv", "-k", 2, "-o", "m.json")
    done = cli("predict", "m.json", examples / "penguins.csv", "--forecast", 3, status=2)
    assert "--forecast is for hmm models, and m.json holds a kmeans model" in done.stderr


def test_an_empty_column_is_named(cli, tmp_path):
    (tmp_path / "d.csv").write_text("a,b\n1,\n2,\n4,\n")
    for method in ["mixture", "hmm"]:
        done = cli("fit", method, "d.csv", "--columns", "a,b", "-k", 1, status=1)
        assert "column 'b' of d.csv has no values" in done.stderr


def test_an_endless_forecast_is_refused(cli, examples):
    files = examples / "boxes.json", examples / "balls.csv"
    assert "fewer steps" in cli("predict", *files, "--forecast", 2**62, status=1).stderr
