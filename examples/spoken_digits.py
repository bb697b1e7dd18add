"""Has espeak-ng speak the digits into the folder digits/, learns them, and tries new voices."""

import csv
import subprocess
from pathlib import Path

from covey import speech

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
#: Each of espeak-ng's voice variants, with its words per minute.
TRAINING_VOICES = {"m1": 150, "m2": 200, "m3": 175, "m7": 220, "f1": 160, "f2": 210, "f4": 180}
TEST_VOICES = {"m4": 190, "f3": 170}


def say(text, path, voice, speed=175):
    options = ["-v", f"en-us+{voice}", "-s", str(speed), "-w", str(path)]
    subprocess.run(["espeak-ng", *options, text], check=True)


def record(folder, name, voices):
    """Writes a file for each voice and digit, and the list of them."""
    with (folder / name).open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["path", "word", "speaker"])
        for voice, speed in voices.items():
            for word in DIGITS:
                say(word, folder / f"{word}_{voice}.wav", voice, speed)
                rows.writerow([f"{word}_{voice}.wav", word, voice])


def make_recordings(folder):
    folder.mkdir(exist_ok=True)
    record(folder, "train.csv", TRAINING_VOICES)
    record(folder, "test.csv", TEST_VOICES)
    say("four, one, one, nine", folder / "code.wav", "m4")


if __name__ == "__main__":
    make_recordings(Path("digits"))
    paths, words, _ = speech.read_list("digits/train.csv")
    recognizer = speech.Recognizer().fit(paths, words)
    paths, words, _ = speech.read_list("digits/test.csv")
    print(f"{recognizer.score(paths, words):.0%} of the digits of two new voices are right")
    for word, start, end in recognizer.transcribe("digits/code.wav"):
        print(f"{start:.2f} to {end:.2f} s: {word}")
