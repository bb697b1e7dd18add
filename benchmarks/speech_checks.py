"""Measures the recogniser's accuracy on spoken digits, with its default settings."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import numpy as np

from covey.speech import Evaluation, Recognizer
from spoken_digits import RATE, Digit, read_digits

DEV_SPEAKERS = ("george", "jackson")
STRINGS = 300


def train(digits: list[Digit]) -> Recognizer:
    return Recognizer().fit([d.samples for d in digits], [d.word for d in digits], sample_rate=RATE)


def evaluate(recognizer: Recognizer, digits: list[Digit]) -> Evaluation:
    words, speakers, _, samples = zip(*digits, strict=True)
    return recognizer.evaluate(samples, words, speakers, sample_rate=RATE)


def on_strings(recognizer: Recognizer, digits: list[Digit], style: str) -> Evaluation:
    """Joins 3 to 7 recordings at random. The recogniser is not told the speakers."""
    rng = np.random.default_rng(0)
    sounds, texts = [], []
    for _ in range(STRINGS):
        speaker = digits[rng.integers(len(digits))].speaker
        pool = [d for d in digits if style == "mixed speakers" or d.speaker == speaker]
        chosen = [pool[i] for i in rng.integers(len(pool), size=rng.integers(3, 8))]
        longest_pause = RATE // 2 if "pauses" in style else 0
        sound = np.concatenate(
            [np.pad(d.samples / 32768, (0, int(rng.integers(longest_pause + 1)))) for d in chosen]
        )
        if "noise" in style:  # white, 40 dB below the largest sample
            sound += 0.01 * abs(sound).max() * rng.standard_normal(len(sound))
        sounds.append(sound)
        texts.append([d.word for d in chosen])
    return recognizer.evaluate(sounds, texts, sample_rate=RATE)


def show(name: str, results: list[Evaluation]) -> float:
    alone = np.mean([result.unadapted_accuracy for result in results])
    adapted = np.mean([result.accuracy for result in results])
    print(f"{name:<34}{alone:>10.2%}{adapted:>10.2%}", flush=True)
    return float(adapted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    parser.add_argument("--dev", action="store_true", help="only what defaults may be chosen on")
    arguments = parser.parse_args()
    first = 5 if arguments.dev else 0
    digits = [d for d in read_digits(arguments.data) if d.take >= first]
    held_out = [d for d in digits if d.take < first + 5]
    recognizer = train([d for d in digits if d.take >= first + 5])

    print(f"{'Accuracy':<34}{'alone':>10}{'adapted':>10}")
    passed = show(f"recordings {first} to {first + 4}", [evaluate(recognizer, held_out)]) >= 0.993
    folds = {}
    for speaker in DEV_SPEAKERS if arguments.dev else sorted({d.speaker for d in digits}):
        of_others = train([d for d in digits if d.speaker != speaker])
        folds[speaker] = evaluate(of_others, [d for d in digits if d.speaker == speaker])
        show(f"new speaker: {speaker}", [folds[speaker]])
    show("mean of george and jackson", [folds[speaker] for speaker in DEV_SPEAKERS])
    if not arguments.dev:
        show("mean of the other four", [folds[s] for s in folds if s not in DEV_SPEAKERS])
        passed &= show("mean of all six", list(folds.values())) >= 0.9

    print("\nWord errors in strings")
    for style in ("joined", "pauses", "mixed speakers", "pauses and noise"):
        result = on_strings(recognizer, held_out, style)
        print(
            f"{style:<34}{result.word_error_rate:>10.2%}  {result.substitutions} substituted, "
            f"{result.deletions} deleted, {result.insertions} inserted"
        )
        passed &= style != "joined" or result.word_error_rate < 0.03
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
