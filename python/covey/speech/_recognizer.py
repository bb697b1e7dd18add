"""The recogniser of spoken words."""

from __future__ import annotations

import copy
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from covey import _core
from covey._summary import summarize
from covey._validation import RandomState, as_float, as_int, as_seed, as_threads, is_auto
from covey.speech._audio import Sound, as_recordings, feature_options


class Word(NamedTuple):
    """Times are in seconds."""

    word: Any
    start: float
    end: float


class Hypothesis(NamedTuple):
    """``score`` is the log-probability of the best path and the whole recording."""

    text: str
    score: float
    words: list[Word]


@dataclass(frozen=True)
class Evaluation:
    """``accuracy`` is the share of recordings that are wholly right.

    ``confusion`` has a row for each of ``words`` as said, and a column for each as heard. Its last
    row counts insertions, and its last column deletions.
    """

    accuracy: float
    unadapted_accuracy: float
    word_error_rate: float
    substitutions: int
    deletions: int
    insertions: int
    words: list[str] = field(repr=False)
    confusion: NDArray[np.int64] = field(repr=False)
    heard: list[str] = field(repr=False)


class Recognizer(ClassifierMixin, BaseEstimator):
    """Learns a left-to-right GMM-HMM for each word, and recognises words alone or in strings.

    A recording is a path to a WAV or FLAC file, a pair of samples and their rate, or an array of
    samples whose rate the method's ``sample_rate`` gives. Where a method takes ``speakers``, the
    model is first adapted to the audio of each. ``connected`` listens for strings of words.

    Parameters
    ----------
    n_states
        For each word. ``"auto"`` follows the word's length.
    n_mix
        Gaussians in each state. ``"auto"`` is up to 8, as the data allows.
    n_iter
        Baum-Welch iterations, shared among the mixture sizes.
    n_copies
        Copies of each recording with pauses, noise and another level. ``"auto"`` is 1, or more for
        a word with few recordings.
    variance_floor
        As a share of each feature's variance. More suits new speakers, and less the known ones.
    word_penalty
        Taken from the log-probability for each word of a string. Raise it if words are inserted.
    model_rate
        All audio is resampled to this, and none may have a lower rate.
    features
        Further arguments of :func:`mfcc`, such as ``{"n_filters": 26}``.
    random_state
        Seeds the copies and k-means.
    n_threads
        By default, all usable CPUs.

    Attributes
    ----------
    classes_
        The words, sorted: integers if ``y`` held integers, and otherwise strings.
    summary_
        What the fit did.
    """

    def __init__(
        self,
        n_states: int | Literal["auto"] = "auto",
        n_mix: int | Literal["auto"] = "auto",
        *,
        n_iter: int = 12,
        n_copies: int | Literal["auto"] = "auto",
        variance_floor: float = 0.15,
        word_penalty: float = 90,
        model_rate: int = 8000,
        features: Mapping[str, Any] | None = None,
        random_state: RandomState = 0,
        n_threads: int | None = None,
    ) -> None:
        self.n_states = n_states
        self.n_mix = n_mix
        self.n_iter = n_iter
        self.n_copies = n_copies
        self.variance_floor = variance_floor
        self.word_penalty = word_penalty
        self.model_rate = model_rate
        self.features = features
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Iterable[Sound], y: Iterable[Any], *, sample_rate: int | None = None) -> Self:
        """Each recording holds its word once, with or without silence around it."""

        def count(name: str) -> int | None:
            return None if is_auto(getattr(self, name)) else as_int(name, getattr(self, name))

        options = _core.SpeechOptions(
            feature_options(as_int("model_rate", self.model_rate), self.features or {}),
            count("n_states"),
            count("n_mix"),
            as_int("n_iter", self.n_iter),
            count("n_copies"),
            as_float("variance_floor", self.variance_floor),
            as_float("word_penalty", self.word_penalty),
            as_seed(self.random_state),
        )
        words = [y] if isinstance(y, str) else list(y)
        integers = all(isinstance(w, numbers.Integral) and not isinstance(w, bool) for w in words)
        prepared, summary = _core.train_speech(
            as_recordings(X, sample_rate, words), options, integers, as_threads(self.n_threads)
        )
        self.summary_ = summarize(summary)
        return self._set_fitted(prepared)

    def predict(
        self,
        X: Iterable[Sound],
        *,
        speakers: Any = None,
        connected: bool = False,
        sample_rate: int | None = None,
    ) -> NDArray[Any]:
        """Each recording's word or, if ``connected``, its words with spaces between them."""
        found = self._recognize(as_recordings(X, sample_rate, None, speakers), connected, 1)
        if connected:
            return np.array([self._hypothesis(each[0]).text for each in found], dtype=str)
        words = [self._words[each[0].words[0].word] for each in found]
        return np.array(words, dtype=self.classes_.dtype)

    def recognize(
        self,
        audio: Sound,
        sample_rate: int | None = None,
        *,
        n_best: int = 1,
        connected: bool = False,
    ) -> list[Hypothesis]:
        """The best results for one recording, best first, with their scores and times."""
        found = self._recognize(as_recordings([audio], sample_rate), connected, n_best)
        return [self._hypothesis(hypothesis) for hypothesis in found[0]]

    def transcribe(self, audio: Sound, sample_rate: int | None = None) -> list[Word]:
        """The string of words in one recording, with their times."""
        return self.recognize(audio, sample_rate, connected=True)[0].words

    def adapted(
        self, X: Iterable[Sound], *, connected: bool = False, sample_rate: int | None = None
    ) -> Self:
        """A copy that is adapted to one speaker's recordings, by their audio alone."""
        recordings = as_recordings(X, sample_rate)
        prepared = self._fitted().adapt(recordings, bool(connected), as_threads(self.n_threads))
        return copy.copy(self)._set_fitted(prepared)

    def evaluate(
        self,
        X: Iterable[Sound],
        y: Iterable[Any],
        speakers: Any = None,
        *,
        connected: bool | None = None,
        sample_rate: int | None = None,
    ) -> Evaluation:
        """Compares what is heard with ``y``. By default it listens for strings if ``y`` has any."""
        recordings = as_recordings(X, sample_rate, y, speakers)
        result = self._fitted().evaluate(recordings, connected, as_threads(self.n_threads))
        return Evaluation(*(getattr(result, name) for name in Evaluation.__dataclass_fields__))

    def score(self, X: Iterable[Sound], y: Iterable[Any], **options: Any) -> float:
        """The share of recordings that are wholly right. Takes the options of ``evaluate``."""
        return self.evaluate(X, y, **options).accuracy

    def _recognize(
        self, recordings: _core.Recordings, connected: bool, n_best: int
    ) -> list[list[_core.Hypothesis]]:
        return self._fitted().recognize(
            recordings, bool(connected), as_int("n_best", n_best), as_threads(self.n_threads)
        )

    def _hypothesis(self, found: _core.Hypothesis) -> Hypothesis:
        words = [Word(self._words[each.word], each.start, each.end) for each in found.words]
        return Hypothesis(" ".join(str(each.word) for each in words), found.score, words)

    def _set_fitted(self, prepared: _core.Recognizer) -> Self:
        self._words = [int(word) if prepared.integer_words else word for word in prepared.words]
        self._prepared = prepared
        self.classes_ = np.sort(np.array(self._words))
        return self

    def _fitted(self) -> _core.Recognizer:
        if not hasattr(self, "_prepared"):
            raise NotFittedError("this Recognizer is not fitted yet; call fit first")
        return self._prepared
