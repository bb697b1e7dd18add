"""Names and symbols in any script and spelling."""

import unicodedata


def test_a_column_is_found_however_its_accents_are_stored(cli, tmp_path):
    rows = "1,2\n2,1\n8,9\n9,8\n"
    (tmp_path / "fit.csv").write_text("Größe,Âge\n" + rows)
    (tmp_path / "mac.csv").write_text(unicodedata.normalize("NFD", "größe,âge\n") + rows)
    cli("fit", "kmeans", "fit.csv", "-k", 2, "-o", "m.json")
    assert cli("predict", "m.json", "mac.csv").stdout == cli("predict", "m.json", "fit.csv").stdout


def test_wide_characters_keep_a_table_aligned(cli, tmp_path):
    (tmp_path / "data.csv").write_text("身長,体重キロ\n1,2\n2,1\n8,9\n9,8\n")
    table = cli("fit", "kmeans", "data.csv", "-k", 2).stdout.splitlines()[-3:]
    widths = {sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line) for line in table}
    assert len(widths) == 1, table


def test_numbers_as_symbols_match_in_any_spelling(cli, tmp_path):
    (tmp_path / "fit.txt").write_text("0 1 1 0 2 2 1\n")
    (tmp_path / "other.txt").write_text("-0 1.0 01 0.0 2 2e0 1\n")
    cli("fit", "hmm", "fit.txt", "--tokens", "words", "-k", 2, "-o", "m.json")
    first, second = (
        cli("score", "m.json", name, "--tokens", "words").stdout
        for name in ["fit.txt", "other.txt"]
    )
    assert first == second


def test_an_unseen_symbol_is_quoted_briefly(cli, examples, tmp_path):
    (tmp_path / "long.csv").write_text("colour\nred\nred\n" + "x" * 5000 + "\n")
    message = cli("score", examples / "boxes.json", "long.csv", status=1).stderr
    assert "has not seen" in message and len(message) < 300
