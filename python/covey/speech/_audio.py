"""Files and arrays as the extension's audio, and their features."""

from __future__ import annotations

import numbers
import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from covey import _core
from covey._validation import ParameterError, as_choice, as_float, as_int, as_threads, one_of

Path = str | os.PathLike[str]
#: A file, samples with their rate, or samples whose rate the call gives.
Sound = Path | tuple[ArrayLike, int] | ArrayLike

_REALS = ("window", "step", "preemphasis", "low_frequency", "dynamic_range")
_COUNTS = ("n_filters", "n_coefficients", "deltas", "delta_width")


def read_audio(path: Path, sample_rate: int | None = None) -> tuple[NDArray[np.float32], int]:
    """A WAV or FLAC file's samples, with the channels averaged, and their rate.

    With ``sample_rate``, they are resampled to it.
    """
    audio = _core.read_audio(os.fspath(path))
    if sample_rate is not None:
        audio = _core.resample(audio, as_int("sample_rate", sample_rate))
    return audio.samples, audio.sample_rate


def read_list(path: Path) -> tuple[list[str], list[str], list[str] | None]:
    """The paths, words and speakers, if any, of a list of recordings as the command takes it."""
    paths, words, speakers = _core.read_recording_list(os.fspath(path))
    return paths, words, speakers if any(speakers) else None


def mfcc(
    audio: Sound,
    sample_rate: int | None = None,
    *,
    resample_to: int | None = None,
    window: float = 0.025,
    step: float = 0.010,
    preemphasis: float = 0.97,
    n_filters: int = 23,
    low_frequency: float = 100,
    high_frequency: float | None = None,
    n_coefficients: int = 13,
    dynamic_range: float = 60,
    normalization: Literal["none", "level", "mean", "mean_variance"] = "level",
    deltas: int = 2,
    delta_width: int = 3,
    trim: bool = False,
    n_threads: int | None = None,
) -> NDArray[np.float32]:
    """Mel-frequency cepstral coefficients and their deltas, with a row for each frame.

    Parameters
    ----------
    audio, sample_rate
        A WAV or FLAC file, or samples and their rate. Channels are averaged.
    resample_to
        The rate at which to analyse the audio; by default its own.
    window, step
        In seconds. Frame t is centred on t + 1/2 steps.
    low_frequency, high_frequency
        The span of the mel filters in Hz; by default up to 95% of half the rate.
    dynamic_range
        A floor this many dB below the loudest frame is added; infinity adds none.
    normalization
        ``"level"`` undoes the gain. ``"mean"`` takes out each coefficient's mean over the speech,
        and ``"mean_variance"`` also divides by its standard deviation.
    deltas, delta_width
        How many orders of slopes to append, and the frames on each side that they are fitted to.
    trim
        Leave out the silence before and after the speech.
    """
    given = locals()
    options = feature_options(resample_to, {name: given[name] for name in _FEATURES})
    source = _source(audio, sample_rate, "the audio")
    if isinstance(source, str):
        if sample_rate is not None:
            raise ParameterError("a file knows its sample_rate; to change it, pass resample_to")
        source = _core.read_audio(source)
    return _core.mfcc(source, options, as_threads(n_threads))


_FEATURES = {
    name: default
    for name, default in (mfcc.__kwdefaults__ or {}).items()
    if name not in ("resample_to", "n_threads")
}


def feature_options(rate: int | None, changes: Mapping[str, Any]) -> _core.MfccOptions:
    """The defaults of ``mfcc``, with ``changes``."""
    for name in changes.keys() - _FEATURES.keys():
        one_of("an option of the features", name, _FEATURES)
    given = _FEATURES | dict(changes)
    sizes: dict[str, Any] = {name: as_float(name, given[name]) for name in _REALS}
    sizes |= {name: as_int(name, given[name]) for name in _COUNTS}
    high = given["high_frequency"]
    return _core.MfccOptions(
        sample_rate=None if rate is None else as_int("resample_to", rate),
        high_frequency=None if high is None else as_float("high_frequency", high),
        normalization=as_choice("normalization", given["normalization"], _core.Normalization),
        trim=bool(given["trim"]),
        **sizes,
    )


def as_recordings(
    X: Iterable[Sound], sample_rate: int | None, words: Any = None, speakers: Any = None
) -> _core.Recordings:
    if isinstance(X, str | os.PathLike) or _is_pair(X):
        raise ParameterError("X is one recording; expected a list of them")
    sounds = list(X)
    recordings = _core.Recordings()
    labels = zip(_texts("y", words, sounds), _texts("speakers", speakers, sounds), strict=True)
    for i, (word, speaker) in enumerate(labels):
        name = f"recording {i}" if len(sounds) > 1 else "the audio"
        recordings.add(_source(sounds[i], sample_rate, name), word, speaker)
    return recordings


def _texts(name: str, values: Any, sounds: list[Sound]) -> list[str]:
    """None and NaN become empty, and a list of words becomes one string."""
    if values is None:
        return [""] * len(sounds)
    texts = [
        " ".join(map(str, value))
        if isinstance(value, list | tuple | np.ndarray)
        else ("" if value is None or value != value else str(value))
        for value in ([values] if isinstance(values, str) else values)
    ]
    if len(texts) != len(sounds):
        raise ValueError(f"{name} has {len(texts)} entries; expected {len(sounds)}, as X has")
    return texts


def _is_pair(sound: Any) -> bool:
    return (
        isinstance(sound, tuple)
        and len(sound) == 2
        and isinstance(sound[0], numbers.Real) != isinstance(sound[1], numbers.Real)
    )


def _source(sound: Any, sample_rate: Any, name: str) -> Any:
    """A path, or the extension's audio."""
    if isinstance(sound, str | os.PathLike):
        return os.fspath(sound)
    if _is_pair(sound):  # scipy.io.wavfile puts the rate first
        sound, sample_rate = sound[::-1] if isinstance(sound[0], numbers.Real) else sound
    samples = np.asarray(sound)
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "iuf":
        raise ValueError(
            f"{name} is {samples.dtype} of shape {samples.shape}; expected a path, or samples in "
            "one column for each channel"
        )
    if sample_rate is None:
        raise ParameterError(f"{name} is an array, so it needs a sample_rate")
    if samples.dtype == np.int16:
        samples = samples * np.float32(2**-15)
    if samples.ndim == 2:  # librosa puts the channels first
        samples = samples.mean(axis=np.argmin(samples.shape)) if samples.size else samples.ravel()
    if isinstance(sample_rate, float) and sample_rate.is_integer():
        sample_rate = int(sample_rate)
    samples = np.ascontiguousarray(samples, dtype=np.float32)
    return _core.Audio(samples, as_int("sample_rate", sample_rate), name)
