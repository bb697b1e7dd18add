"""The tagger's accuracy on public corpora, and the time of a pinyin sentence beside hmmlearn."""

from __future__ import annotations

import argparse
import math
import time
from collections.abc import Callable
from pathlib import Path

from covey.tagging import Pinyin, Tagger, read_tagged
from suites.tagging import Rows, dense_tagger

Corpus = tuple[Rows, Rows]


def edit_distance(a: str, b: str) -> int:
    row = list(range(len(b) + 1))
    for i, x in enumerate(a):
        above, row = row, [i + 1]
        for j, y in enumerate(b):
            row.append(min(above[j] + (x != y), above[j + 1] + 1, row[-1] + 1))
    return row[-1]


def convert_all(pinyin: Pinyin, lines: list[str]) -> list[str]:
    """A call for each line. One with an unknown syllable gives nothing."""
    sentences = []
    for line in lines:
        try:
            sentences.append(pinyin.convert(line))
        except ValueError:
            sentences.append("")
    return sentences


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def check_tagger(name: str, train: Corpus, test: Corpus) -> None:
    for tagger in [Tagger(1, lexical_count=0), Tagger(2, lexical_count=0), Tagger(1), Tagger()]:
        training = seconds(tagger.fit, *train)
        result = tagger.evaluate(*test)
        line = f"{name}, {tagger}: trained in {training:.2f} s; {result.accuracy:.2%} right"
        if not math.isnan(result.unseen_accuracy):
            line += f", {result.unseen_accuracy:.1%} of unseen symbols"
        print(line if result.f1 is None else f"{line}, word F1 {100 * result.f1:.2f}")


def check_pinyin(train: Corpus, test: Corpus, peer_sentences: int) -> None:
    """Characters right is 1 less the edit distance for each character."""
    X, y = test
    n_syllables = sum(map(len, X))
    peer = 0.0
    if peer_sentences:
        sample = X[:: len(X) // peer_sentences][:peer_sentences]
        peer = seconds(dense_tagger(*train), sample) / sum(map(len, sample)) * n_syllables / len(X)
        print(f"hmmlearn, first order: {1e3 * peer:.0f} ms for a sentence of the mean length")
    for order in (1, 2):
        pinyin = Pinyin(Tagger(order).fit(*train))
        for typing, gap in [("spaced", " "), ("unspaced", "")]:
            lines = [gap.join(syllables) for syllables in X]
            found = convert_all(pinyin, lines)
            errors = sum(map(edit_distance, found, map("".join, y)))
            each = min(seconds(convert_all, pinyin, lines) for _ in range(3)) / len(X)
            print(
                f"pinyin, order {order}, {typing}: {1 - errors / n_syllables:.2%} right, "
                f"{found.count('')} refused; {1e6 * each:.1f} us a sentence"
                + (f", {peer / each:,.0f}x hmmlearn" if peer else "")
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--peer-sentences", type=int, default=12, help="0 leaves hmmlearn out")
    arguments = parser.parse_args()

    def splits(name: str) -> tuple[Corpus, Corpus]:
        folder = arguments.data / "sequences"
        train, test = (folder / f"{name}_{split}.tsv" for split in ("train", arguments.split))
        return read_tagged(train), read_tagged(test)

    for name in ("en_pos", "zh_bmes", "zh_pinyin"):
        check_tagger(name, *splits(name))
    check_pinyin(*splits("zh_pinyin"), arguments.peer_sentences)


if __name__ == "__main__":
    main()
