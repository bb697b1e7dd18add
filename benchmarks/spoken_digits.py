"""The Free Spoken Digit Dataset: 6 speakers x 10 digits x 50 recordings, at 8 kHz."""

from __future__ import annotations

import io
import tarfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.io import wavfile

RATE = 8000


class Digit(NamedTuple):
    word: str
    speaker: str
    take: int  # 0 to 4 are the official test set
    samples: NDArray[np.int16]


def read_digits(data: Path) -> list[Digit]:
    digits = []
    with tarfile.open(data / "speech" / "fsdd.tar.gz") as archive:
        for member in archive:
            if member.name.endswith(".wav") and (file := archive.extractfile(member)):
                word, speaker, take = Path(member.name).stem.split("_")
                digits.append(
                    Digit(word, speaker, int(take), wavfile.read(io.BytesIO(file.read()))[1])
                )
    return sorted(digits, key=lambda digit: digit[:3])
