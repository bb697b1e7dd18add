"""Builds a pinyin input method from any Chinese text. Needs `pip install pypinyin`.

python examples/pinyin_from_text.py novel.txt news.txt -o pinyin.json
covey pinyin pinyin.json woaibeijing
"""

import argparse
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pypinyin import lazy_pinyin

import covey
from covey.tagging import Pinyin, Tagger

SAMPLE = """
我爱北京。北京的秋天很美。我的朋友在西安工作。西安是一座古老的城市。我们先去西安。
然后回北京。他在北京大学学习中文。我爱我的家。今天天气很好。我们一起去银行。
你好。这条路很长。孩子们长大了。现在是秋天。世界很大。我想去看看。
"""
HAN_RUN = re.compile(r"[\u3007\u3400-\u9fff\U00020000-\U000323af]+")


def readings(lines: Iterable[str]) -> Iterator[list[tuple[str, str]]]:
    """Each run of Chinese characters as (syllable, character) pairs, read in its context."""
    for line in lines:
        for run in HAN_RUN.findall(line):
            syllables = lazy_pinyin(run, errors=lambda unread: [""] * len(unread))
            yield [
                pair for pair in zip(syllables, run, strict=True) if pair[0].isascii() and pair[0]
            ]


def lines_of(paths: list[Path], encoding: str) -> Iterator[str]:
    for path in paths:
        with path.open(encoding=encoding) as file:
            try:
                yield from file
            except UnicodeDecodeError as error:
                raise ValueError(f"{path} is not {encoding} text; pass --encoding") from error


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("texts", nargs="*", type=Path, help="default: a few built-in sentences")
    parser.add_argument("-o", "--output", help="where to save the model")
    parser.add_argument("--encoding", default="utf-8", help="such as gb18030")
    arguments = parser.parse_args()
    if arguments.texts and not arguments.output:
        parser.error("-o must name the model file")

    lines = lines_of(arguments.texts, arguments.encoding) if arguments.texts else [SAMPLE]
    try:
        tagger = Tagger().fit(readings(lines))
        if arguments.output:
            covey.save(tagger, arguments.output)
    except (OSError, ValueError) as error:
        raise SystemExit(str(error)) from None
    print(f"The model knows {len(tagger.tags_):,} characters.")
    if not arguments.output:
        for keys in ("woaibeijing", "women xian qu xi'an"):
            print(keys, *(candidate.text for candidate in Pinyin(tagger).candidates(keys, 3)))


if __name__ == "__main__":
    main()
