import json
import os
import pty
import subprocess
import sys

import pytest

import covey
from covey.tagging import Tagger, read_tagged


def write_corpus(path, *lines):
    rows = ["".join(word.replace("/", "\t") + "\n" for word in line.split()) for line in lines]
    path.write_text("\n".join(rows * 10), encoding="utf-8")


@pytest.fixture
def trained(cli, tmp_path):
    write_corpus(tmp_path / "en.tsv", "they/P can/V fish/N", "a/D can/N", "they/P can/V fish/N")
    write_corpus(tmp_path / "words.tsv", "我/S 爱/S 北/B 京/E", "西/B 安/E")
    write_corpus(tmp_path / "pinyin.tsv", "wo/我 ai/爱 bei/北 jing/京", "xi/西 an/安", "xian/先")
    for name in "en", "words", "pinyin":
        cli("tag", "train", f"{name}.tsv", "-o", f"{name}.json")
    return cli


def test_the_command_and_python_make_the_same_model(trained, tmp_path):
    summary = trained("tag", "train", "en.tsv", "-o", "m.json.gz", "--order", 1, "--json").stdout
    assert json.loads(summary).items() >= {"sequences": 30, "tokens": 80, "order": 1}.items()
    loaded = covey.load(tmp_path / "m.json.gz")
    fitted = Tagger(1).fit(*read_tagged(tmp_path / "en.tsv"))
    assert loaded.best_taggings(["can", "can"]) == fitted.best_taggings(["can", "can"])
    covey.save(fitted, tmp_path / "python.json")
    assert trained("tag", "run", "python.json", input="a can").stdout == "a\tD\ncan\tN\n\n"
    shown = trained("show", "python.json").stdout
    assert "tagger" in shown
    assert "fish" in shown


def test_run_reads_lines_or_a_column(trained, tmp_path):
    expected = "they\tP\ncan\tV\nfish\tN\n\na\tD\ncan\tN\n\n"
    for text in ["they can fish\n\n a  can\r\n", "they\ncan\nfish\n\n\na\ncan", expected]:
        assert trained("tag", "run", "en.json", input=text).stdout == expected
    as_lines = trained("tag", "run", "en.json", "--layout", "words", input="a\nfish\n").stdout
    assert as_lines == "a\tD\n\nfish\tN\n\n"
    (tmp_path / "long.txt").write_text("they can fish\na can\n" * 20_000)
    trained("tag", "run", "en.json", "long.txt", "-o", "out.tsv")
    assert (tmp_path / "out.tsv").read_text() == expected * 20_000
    assert trained("tag", "run", "en.json", input="").stdout == ""


def test_run_gives_alternatives_and_spans(trained):
    assert trained("tag", "run", "en.json", "-n", 5, input="a can").stdout == (
        "a\tD\tD\ncan\tN\tV\n\n"
    )
    result = json.loads(trained("tag", "run", "en.json", "-n", 2, "--json", input="a can").stdout)
    best, second = result["taggings"]
    assert (result["symbols"], best["tags"]) == (["a", "can"], ["D", "N"])
    assert best["log_probability"] > second["log_probability"]
    words = trained("tag", "run", "words.json", "--spans", input="我爱西安").stdout
    assert words == "我\n爱\n西安\n\n"
    assert "lacks" in trained("tag", "run", "en.json", "--spans", input="a", status=2).stderr


def test_a_formula_is_written_as_text_and_read_back(trained, tmp_path):
    symbols = ["=1+1", "@SUM(A1)", "@user", "-", "=)", "'s"]
    trained("tag", "run", "en.json", "-o", "out.tsv", input=" ".join(symbols))
    written = (tmp_path / "out.tsv").read_text().split()[::2]
    assert written == ["'=1+1", "'@SUM(A1)", *symbols[2:]]
    assert read_tagged(tmp_path / "out.tsv")[0] == [symbols]


def test_eval(trained, tmp_path):
    write_corpus(tmp_path / "test.tsv", "我/B 爱/E 西/B 安/E")
    result = json.loads(trained("tag", "eval", "words.json", "test.tsv", "--json").stdout)
    assert (result["accuracy"], result["tokens"], result["f1"]) == (0.5, 40, 0.4)
    assert "50.00% (20 of 40 tokens)" in trained("tag", "eval", "words.json", "test.tsv").stdout
    assert "f1" not in json.loads(trained("tag", "eval", "en.json", "en.tsv", "--json").stdout)


def test_a_malformed_line_is_named_and_the_old_model_stays(cli, tmp_path):
    (tmp_path / "model.json").write_text("old")
    for line, message in [
        (b"dog N", "bad.tsv, line 3: 'dog N' has no tab"),
        (b"dog\t", "bad.tsv, line 3: 'dog<TAB>' has no tag"),
        (b"\tN", "bad.tsv, line 3: '<TAB>N' has no symbol"),
        (b"dog\tN\t1", "line 3: 'dog<TAB>N<TAB>1' has more than two columns"),
        (b"caf\xe9\tN", "bad.tsv, line 3: this is not UTF-8"),
    ]:
        (tmp_path / "bad.tsv").write_bytes(b"a\tD\r\n\r\n" + line + b"\n")
        assert message in cli("tag", "train", "bad.tsv", "-o", "model.json", status=1).stderr
    assert "holds no tagged" in cli("tag", "train", "-", "-o", "m", input="\n", status=1).stderr
    cli("tag", "train", "bad.tsv", status=2)
    cli("tag", "train", "bad.tsv", "-o", "bad.tsv", status=2)
    assert (tmp_path / "model.json").read_text() == "old"


def test_pinyin(trained, examples):
    for keys in [["woaibeijing"], ["wo ai bei jing"], ["wo", "ai", "beijing"]]:
        assert trained("pinyin", "pinyin.json", *keys).stdout == "我爱北京\n"
    assert trained("pinyin", "pinyin.json", "xi'an").stdout == "西安\n"
    found = json.loads(trained("pinyin", "pinyin.json", "xian", "--json").stdout)["candidates"]
    assert {(c["text"], c["syllables"]) for c in found} == {("先", "xian"), ("西安", "xi an")}
    error = trained("pinyin", "pinyin.json", "woaiqq", status=1).stderr
    assert "pinyin.json cannot read the keys: unknown syllable at column 5: 'qq'" in error
    assert "boxes.json: " in trained("pinyin", examples / "boxes.json", "wo", status=1).stderr

    done = trained("pinyin", "pinyin.json", input="wo\r\nwo zz\rxian", status=1)
    assert done.stdout == "我\n\n" + "\t".join(c["text"] for c in found) + "\n"
    assert "standard input, line 2: unknown syllable at column 4: 'zz'" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "typed", "answer"),
    [
        (["pinyin", "pinyin.json"], "zz\nwoai\n", "1. 我爱  (wo ai)\n"),
        (["tag", "run", "en.json"], "a can\n", "a\tD\n"),
    ],
)
def test_a_terminal_gets_an_answer_for_each_line(
    trained, program, tmp_path, arguments, typed, answer
):
    keyboard, terminal = pty.openpty()
    with subprocess.Popen(
        [program, *arguments], cwd=tmp_path, stdin=terminal, stdout=subprocess.PIPE
    ) as process:
        os.write(keyboard, typed.encode())
        line = process.stdout.readline().decode()
        os.write(keyboard, b"\x04")
        process.communicate(timeout=120)
    os.close(keyboard)
    os.close(terminal)
    assert (line, process.returncode) == (answer, 0)


def test_the_example_builds_a_model_from_text(cli, tmp_path, examples):
    (tmp_path / "text.txt").write_text("我去银行。abc 你行不行\n西安很大", encoding="utf-8")
    script = [sys.executable, examples / "pinyin_from_text.py", "text.txt", "-o", "model.json"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run(script, cwd=tmp_path, check=True, env=environment)
    assert cli("pinyin", "model.json", "woquyinhang,buxing", "-n", 1).stdout == "我去银行,不行\n"
