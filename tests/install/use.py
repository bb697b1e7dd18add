"""Uses an installed package and its command, from a folder outside the checkout."""

import json
import subprocess
import sys
import wave
from pathlib import Path

import covey
import covey.speech

root = Path(__file__).parents[2]
package = Path(covey.__file__).parent
assert root not in package.parents, package
assert (package / "py.typed").exists() and (package / "_core.pyi").read_text()

assert covey.cluster.KMeans(2).fit([[0], [2], [10], [12]]).inertia_ == 4
series = [[0.1], [-0.1], [0.2], [9.9], [10.1], [10.2]]
assert list(covey.hmm.GaussianHMM(2).fit(series).predict(series)) == [0, 0, 0, 1, 1, 1]

with wave.open("hum.wav", "wb") as sound:
    sound.setparams((1, 2, 16000, 0, "NONE", ""))
    sound.writeframes(bytes(range(200)) * 160)
samples, rate = covey.speech.read_audio("hum.wav", sample_rate=8000)
assert len(samples) == rate == 8000

program = sys.argv[1]
fit = [program, "fit", "kmeans", root / "examples/penguins.csv", "-k", "3", "-o", "model.json"]
assert json.loads(subprocess.check_output([*fit, "--json"]))["rows"] == 342
small, large = covey.load("model.json").predict([[39, 18, 185, 3700], [48, 15, 220, 5200]])
assert small != large

# The command opens the audio libraries itself. This message comes after reading and resampling.
Path("list.csv").write_text("path,word\nhum.wav,hum\n")
train = [program, "speech", "train", "list.csv", "-o", "speech.json"]
assert b"steady" in subprocess.run(train, capture_output=True).stderr

# A reader that stops early, as `head` does, ends the command without a complaint.
sample = f"'{program}' sample '{root}/examples/boxes.json' -n 1000000 | head -n 1"
assert subprocess.run(sample, shell=True, capture_output=True).stderr == b""
