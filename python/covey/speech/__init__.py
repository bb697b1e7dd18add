"""Audio, MFCCs, and a recogniser of spoken words."""

from covey.speech._audio import mfcc, read_audio, read_list
from covey.speech._recognizer import Evaluation, Hypothesis, Recognizer, Word

__all__ = ["Evaluation", "Hypothesis", "Recognizer", "Word", "mfcc", "read_audio", "read_list"]
