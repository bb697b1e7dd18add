"""Features, training and recognition on spoken digits. The objective is accuracy, if not stated."""

from __future__ import annotations

import functools
import importlib
import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from harness import Case, Data, Trial, data_folder
from spoken_digits import RATE, read_digits

STATES, MIX, ITERATIONS = 8, 4, 10
WORDS = "0123456789"


@functools.cache
def digits() -> Data:
    """The official split, with covey's features for those who bring none."""
    from covey.speech import mfcc

    data: Data = {}
    every = read_digits(data_folder())
    for part in ("train", "test"):
        own = [d for d in every if (d.take < 5) == (part == "test")]
        data[part] = [(d.samples, RATE) for d in own]
        data[f"{part}_words"] = np.array([d.word for d in own])
        data[f"{part}_features"] = [mfcc(sound).astype(np.float64) for sound in data[part]]
    return data


def sequences_of(data: Data, word: str) -> tuple[Any, list[int]]:
    own = [data["train_features"][i] for i in np.flatnonzero(data["train_words"] == word)]
    return np.concatenate(own), [len(rows) for rows in own]


def fit_words(library: str, data: Data, iterations: int, **options: Any) -> Callable[[], Any]:
    """Exactly `iterations` of Baum-Welch for each word, from one start that is made beforehand."""
    from covey.hmm import GMMHMM

    logging.disable()
    module = importlib.import_module(library)
    shape: Data = {"n_components": STATES, "n_mix": MIX, "covariance_type": "diag"}
    sequences = [sequences_of(data, word) for word in WORDS]
    starts = [
        GMMHMM(**shape, topology="left_to_right", n_iter=1, n_init=1, random_state=0).fit(*own)
        for own in sequences
    ]

    def run() -> list[Any]:
        models = []
        for start, own in zip(starts, sequences, strict=True):
            model = module.GMMHMM(
                **shape,
                n_iter=iterations,
                tol=-np.inf if library != "covey.hmm" else 0,
                init_params="",
                **options,
            )
            for name in ("startprob_", "transmat_", "weights_", "means_", "covars_"):
                setattr(model, name, getattr(start, name).copy())
            if library == "hmmlearn.hmm":
                model._init = lambda *_: None  # it would run k-means, and discard the result
            models.append(model.fit(*own))
        return models

    return run


def classify(models: list[Any], data: Data) -> list[str]:
    return [WORDS[np.argmax([m.score(rows) for m in models])] for rows in data["test_features"]]


def accuracy(data: Data, heard: Any) -> float:
    return float(np.mean(data["test_words"] == heard))


def train_hmms(library: str, **options: Any) -> Callable[[Data], Trial]:
    return lambda data: Trial(
        fit_words(library, data, ITERATIONS, **options),
        lambda models: accuracy(data, classify(models, data)),
    )


def train_recognizer(**options: Any) -> Callable[[Data], Trial]:
    def set_up(data: Data) -> Trial:
        from covey.speech import Recognizer

        return Trial(
            lambda: Recognizer(**options).fit(data["train"], data["train_words"]),
            lambda fitted: accuracy(data, fitted.predict(data["test"])),
        )

    return set_up


def recognize_with_covey(data: Data) -> Trial:
    from covey.speech import Recognizer

    fitted = Recognizer().fit(data["train"], data["train_words"])
    return Trial(lambda: fitted.predict(data["test"]), functools.partial(accuracy, data))


def recognize_with_hmmlearn(data: Data) -> Trial:
    from hmmlearn.hmm import GMMHMM

    models = []
    for fitted in fit_words("covey.hmm", data, ITERATIONS)():
        models.append(GMMHMM(STATES, MIX, covariance_type="diag"))
        for name in ("startprob_", "transmat_", "weights_", "means_", "covars_"):
            setattr(models[-1], name, getattr(fitted, name))
    return Trial(lambda: classify(models, data), functools.partial(accuracy, data))


def sounds(count: int, seconds: float, rate: int) -> Data:
    noise = np.random.default_rng(0).standard_normal((count, int(seconds * rate)), np.float32)
    return {"sounds": 0.1 * noise, "rate": rate}


def count_frames(features: list[Any]) -> float:
    return sum(map(len, features))


def covey_mfcc(data: Data) -> Trial:
    from covey.speech import mfcc

    return Trial(lambda: [mfcc(x, data["rate"]) for x in data["sounds"]], count_frames)


def librosa_mfcc(data: Data) -> Trial:
    import librosa

    rate = data["rate"]
    window = rate // 40
    sizes = {"n_fft": 1 << window.bit_length(), "win_length": window, "hop_length": rate // 100}

    def one(x: Any) -> Any:
        return librosa.feature.mfcc(y=x, sr=rate, n_mfcc=13, n_mels=23, **sizes).T

    one(data["sounds"][0][:rate])  # compiles
    return Trial(lambda: [one(x) for x in data["sounds"]], count_frames)


def kaldi_mfcc(data: Data) -> Trial:
    import kaldi_native_fbank as kaldi

    options = kaldi.MfccOptions()
    options.frame_opts.samp_freq, options.frame_opts.dither = data["rate"], 0
    options.frame_opts.snip_edges = False
    lists = data["sounds"].tolist()

    def one(samples: list[float]) -> range:
        computer = kaldi.OnlineMfcc(options)
        computer.accept_waveform(data["rate"], samples)
        computer.input_finished()
        return range(computer.num_frames_ready)

    return Trial(lambda: [one(samples) for samples in lists], count_frames)


MFCC = {"covey": covey_mfcc, "librosa, no deltas": librosa_mfcc, "Kaldi, no deltas": kaldi_mfcc}
CASES = [
    Case(
        "W1",
        "ten word models of 8 states x 4 Gaussians, 10 iterations, on 2,700 recordings",
        digits,
        {
            "covey GMMHMM": train_hmms("covey.hmm"),
            "covey, from audio": train_recognizer(
                n_states=STATES, n_mix=MIX, n_iter=ITERATIONS, n_copies=0
            ),
            "covey, audio, defaults": train_recognizer(),
            "hmmlearn scaling": train_hmms("hmmlearn.hmm", implementation="scaling"),
        },
        30,
    ),
    Case(
        "W2",
        "recognising 300 digits; covey's default model from audio, hmmlearn's 8 x 4 from features",
        digits,
        {"covey": recognize_with_covey, "hmmlearn log": recognize_with_hmmlearn},
    ),
    Case(
        "W3",
        "MFCCs of 300 sounds of 0.5 s at 8 kHz; counts frames",
        lambda: sounds(300, 0.5, 8000),
        MFCC,
    ),
    Case(
        "W4", "MFCCs of 2 minutes at 44.1 kHz; counts frames", lambda: sounds(1, 120, 44100), MFCC
    ),
]
