"""Supervised hidden Markov models over strings, and a pinyin input method."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from covey import _core
from covey._validation import as_int, as_threads, is_auto

__all__ = [
    "Candidate",
    "Evaluation",
    "Pinyin",
    "Span",
    "Tagger",
    "Tagging",
    "find_spans",
    "read_tagged",
]

Sequences = Iterable[Sequence[str]]


class Tagging(NamedTuple):
    tags: list[str]
    log_probability: float


class Candidate(NamedTuple):
    text: str
    syllables: str
    log_probability: float


class Span(NamedTuple):
    begin: int
    end: int
    type: str


@dataclass(frozen=True)
class Evaluation:
    """Shares from 0 to 1, or NaN where there is nothing to count.

    ``confusions`` counts each (expected, found) pair of different tags, most frequent first. The
    last three are for the spans that tags such as B and I mark, and are None for other tags.
    """

    accuracy: float
    unseen_accuracy: float
    sequence_accuracy: float
    confusions: dict[tuple[str, str], int] = field(repr=False)
    f1: float | None = None
    precision: float | None = None
    recall: float | None = None


class Tagger(BaseEstimator):
    """Learns to give each symbol of a sequence a tag, such as each word its part of speech.

    ``X`` is a list of sequences, each a list of strings, and ``y`` has the tags in the same shape.
    Where the symbols or the tags are single characters, a string can be a sequence.

    Parameters
    ----------
    order
        How many earlier tags a tag depends on: 1 or 2.
    lexical_count
        Symbols seen this often get states of their own; 0 gives none, as in the textbook model.
        ``"auto"`` is 10, or 0 if that does better on held-out parts of the training data.
    n_threads
        By default, all usable CPUs.

    Attributes
    ----------
    tags_
        The tags seen in training.
    n_lexical_states_
        The number of states beyond those of the tags.
    """

    def __init__(
        self,
        order: int = 2,
        *,
        lexical_count: int | Literal["auto"] = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.order = order
        self.lexical_count = lexical_count
        self.n_threads = n_threads

    def fit(self, X: Sequences | Iterable[Sequence[tuple[str, str]]], y: Any = None) -> Self:
        """Without ``y``, each sequence of ``X`` holds (symbol, tag) pairs."""
        count = self.lexical_count
        prepared = _core.train_tagger(
            *_symbols_and_tags(X, y),
            as_int("order", self.order),
            None if is_auto(count) else as_int("lexical_count", count),
            as_threads(self.n_threads),
        )
        return self._set_fitted(prepared)

    def predict(self, X: Sequences) -> list[list[str]]:
        """The most probable tags of each sequence."""
        return self._fitted().predict(self._checked(list(X)), as_threads(self.n_threads))

    def tag(self, symbols: Sequence[str]) -> list[str]:
        """The most probable tags of one sequence."""
        return self._fitted().predict(self._checked([symbols]), 1)[0]

    def best_taggings(self, symbols: Sequence[str], n: int = 5) -> list[Tagging]:
        """The ``n`` most probable taggings of one sequence, best first, or all there are."""
        found = self._fitted().best_taggings(self._checked([symbols])[0], as_int("n", n))
        return [Tagging(*tagging) for tagging in found]

    def evaluate(self, X: Any, y: Any = None) -> Evaluation:
        """Compares the predicted tags with the right ones, which are given as to ``fit``."""
        symbols, tags = _symbols_and_tags(X, y)
        threads = as_threads(self.n_threads)
        return Evaluation(**self._fitted().evaluate(self._checked(symbols), tags, threads))

    def score(self, X: Any, y: Any = None) -> float:
        """The share of symbols that get the right tag."""
        return self.evaluate(X, y).accuracy

    def _set_fitted(self, prepared: _core.Tagger) -> Self:
        self._prepared = prepared
        self.tags_ = list(prepared.tags)
        self.n_lexical_states_ = prepared.n_lexical
        return self

    def _fitted(self) -> _core.Tagger:
        # check_is_fitted takes longer than tagging a sentence.
        if not hasattr(self, "_prepared"):
            raise NotFittedError("This Tagger is not fitted yet; call fit first")
        return self._prepared

    def _checked(self, sequences: list[Any]) -> list[Any]:
        if not self._fitted().reads_characters:
            for i, sequence in enumerate(sequences):
                if isinstance(sequence, str):
                    raise TypeError(
                        f"sequence {i} is the string {sequence[:40]!r}; expected a list of symbols"
                    )
        return sequences


class Pinyin:
    """Turns typed keys into sentences, by a tagger of syllables with their characters.

    The keys may be spaced or not, as in ``"woaibeijing"`` and ``"xi'an"``. Digits and punctuation
    are copied. Keys that cannot be split into the model's syllables raise ``ValueError``.
    """

    def __init__(self, tagger: Tagger) -> None:
        self._prepared = tagger._fitted()
        self._decoder = _core.PinyinDecoder(self._prepared)

    def convert(self, keys: str) -> str:
        """The most probable sentence."""
        return self._decoder.convert(keys, 1)[0][0]

    def candidates(self, keys: str, n: int = 5) -> list[Candidate]:
        """The ``n`` most probable sentences, best first, or all if they are fewer."""
        return [Candidate(*found) for found in self._decoder.convert(keys, as_int("n", n))]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (Tagger()._set_fitted(self._prepared),)


def read_tagged(
    path: str | os.PathLike[str], encoding: str | None = None
) -> tuple[list[list[str]], list[list[str]]]:
    """``X`` and ``y`` from lines of ``symbol<TAB>tag``, with a blank line after each sequence."""
    if not os.path.exists(path):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))
    return _core.read_tagged(os.path.abspath(path), encoding or "")


def find_spans(tags: Sequence[str]) -> list[Span]:
    """The words or names that one sequence's tags mark, such as B, M, E and S, or B-PER and O."""
    return [Span(*span) for span in _core.find_spans(list(tags))]


def _symbols_and_tags(X: Any, y: Any) -> tuple[list[Any], list[Any]]:
    if y is not None:
        symbols, tags = list(X), list(y)
        if len(symbols) != len(tags):
            raise ValueError(f"X has {len(symbols)} sequences, but y has {len(tags)}")
        return symbols, tags
    symbols, tags = [], []
    for i, sequence in enumerate(X):
        pairs = list(sequence)
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
            raise ValueError(f"without y, sequence {i} must hold (symbol, tag) pairs")
        symbols.append([pair[0] for pair in pairs])
        tags.append([pair[1] for pair in pairs])
    return symbols, tags
