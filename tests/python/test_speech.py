import json
import os
import pickle
import runpy
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kaldi_native_fbank as kaldi
import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter, resample_poly, savgol_filter
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

import covey
from covey import speech


@pytest.fixture(scope="module")
def digits(tmp_path_factory, examples):
    folder = tmp_path_factory.mktemp("digits")
    runpy.run_path(examples / "spoken_digits.py")["make_recordings"](folder)
    return folder


@pytest.fixture(scope="module")
def recognizer(digits):
    return speech.Recognizer().fit(*speech.read_list(digits / "train.csv")[:2])


@pytest.fixture(scope="module")
def model(recognizer, digits):
    covey.save(recognizer, digits / "model.json")
    return digits / "model.json"


@pytest.fixture(scope="module")
def seven(digits):
    return speech.read_audio(digits / "seven_m4.wav")


def noisy(samples, seed=0, level=1e-3):
    return samples + level * np.random.default_rng(seed).standard_normal(len(samples))


@pytest.mark.parametrize(
    ("rate", "filters", "coefficients"), [(8000, 23, 13), (22050, 40, 20), (44100, 26, 13)]
)
def test_mfcc_equals_kaldis(digits, rate, filters, coefficients):
    samples = 32768 * noisy(speech.read_audio(digits / "code.wav", rate)[0])
    options = kaldi.MfccOptions()
    frames, bank = options.frame_opts, options.mel_opts
    frames.samp_freq, frames.dither, frames.snip_edges = rate, 0, False
    frames.window_type = "hamming"
    bank.num_bins, bank.low_freq, bank.high_freq = filters, 100, 0.475 * rate
    options.num_ceps, options.use_energy, options.cepstral_lifter = coefficients, False, 0
    peer = kaldi.OnlineMfcc(options)
    peer.accept_waveform(rate, samples.tolist())
    peer.input_finished()
    parts = [np.array([peer.get_frame(t) for t in range(peer.num_frames_ready)])]
    for _ in range(2):
        parts.append(savgol_filter(parts[-1], 7, 1, deriv=1, axis=0, mode="nearest"))
    ours = speech.mfcc(
        samples,
        rate,
        n_filters=filters,
        n_coefficients=coefficients,
        dynamic_range=np.inf,
        normalization="none",
    )
    np.testing.assert_allclose(ours, np.hstack(parts), atol=2e-3)


def test_normalisation_and_silence(seven):
    samples, rate = seven
    plain = speech.mfcc(seven)
    assert plain.shape == (round(len(samples) / 220), 39)
    np.testing.assert_allclose(speech.mfcc(samples / 50, rate), plain, atol=1e-3)
    padded = np.pad(samples, 50 * 220)
    # Digital silence lies on the floor, 60 dB down and spread over 23 filters.
    assert speech.mfcc(padded, rate)[0] == pytest.approx(
        [23**0.5 * np.log(1e-6 / 23)] + [0] * 38, abs=1e-3
    )
    trimmed = speech.mfcc(padded, rate, trim=True)
    assert 30 < len(trimmed) < len(plain)
    in_noise = speech.mfcc(noisy(padded, level=0.003), rate, trim=True)
    assert 0.7 * len(trimmed) < len(in_noise) < len(plain)

    steady = noisy(np.zeros(8000), level=0.1) * np.linspace(0.1, 1, 8000) ** 0.1
    standard = speech.mfcc(steady[:2400], 8000, normalization="mean_variance", deltas=0)
    np.testing.assert_allclose([standard.mean(0), standard.std(0) - 1], 0, atol=1e-4)
    centred = speech.mfcc(steady[:2400], 8000, normalization="mean", deltas=0)
    np.testing.assert_allclose(centred / centred.std(0), standard, atol=1e-4)


def test_resampling_keeps_a_tone_and_removes_what_would_alias(tmp_path):
    def tone(hertz, rate):
        return 0.4 * np.sin(2 * np.pi * hertz * np.arange(rate) / rate)

    soundfile.write(tmp_path / "a.wav", tone(1000, 44100) + tone(6500, 44100), 44100, "FLOAT")
    samples, rate = speech.read_audio(tmp_path / "a.wav", 8000)
    assert (len(samples), rate) == (8000, 8000)
    np.testing.assert_allclose(samples[400:-400], tone(1000, 8000)[400:-400], atol=1e-4)


@pytest.mark.parametrize(
    ("name", "subtype", "endian"),
    [
        *(("a.wav", s, "FILE") for s in ("PCM_24", "ULAW", "IMA_ADPCM", "MS_ADPCM", "GSM610")),
        ("a.wav", "PCM_16", "BIG"),
        ("a.aiff", "PCM_16", "FILE"),
    ],
)
def test_audio_that_lacks_any_of_its_end_is_refused(tmp_path, name, subtype, endian):
    path = tmp_path / name
    soundfile.write(path, 0.5 * np.sin(np.arange(6400) / 9), 8000, subtype, endian)
    whole = path.read_bytes()
    np.testing.assert_allclose(speech.read_audio(path)[0], soundfile.read(path)[0], atol=1e-6)
    for lost in (2, 100, len(whole) // 2):
        path.write_bytes(whole[:-lost])
        with pytest.raises(ValueError, match=f"cut short at .* promises {lost} more bytes"):
            speech.read_audio(path)


def test_new_voices_alone_and_in_strings(recognizer, digits):
    paths, words, _ = speech.read_list(digits / "test.csv")
    assert recognizer.predict(paths).tolist() == words
    ranked = recognizer.recognize(paths[3], n_best=20)
    assert sorted(each.text for each in ranked) == recognizer.classes_.tolist()
    assert ranked[0].text == words[3]
    assert np.all(np.diff([each.score for each in ranked]) < 0)

    chosen = [4, 4, 9, 0, 6, 1]
    pieces = [speech.read_audio(paths[i], 16000)[0] for i in chosen]
    edges = np.cumsum([0, *map(len, pieces)]) / 16000
    for level in (0, 0.002):
        found = recognizer.transcribe(noisy(np.concatenate(pieces), level=level), 16000)
        assert [each.word for each in found] == [words[i] for i in chosen]
        for (_, start, end), begins, piece in zip(found, edges, pieces, strict=False):
            heard = begins + np.flatnonzero(abs(piece) > 0.02)[[0, -1]] / 16000
            assert [start, end] == pytest.approx(heard, abs=0.12)
    assert recognizer.predict([digits / "code.wav"], connected=True) == ["four one one nine"]


def test_any_format_rate_and_layout_gives_the_same(recognizer, seven, tmp_path):
    samples, rate = seven
    expected = recognizer.recognize(seven)[0]
    doubled = resample_poly(samples, 2, 1)
    sounds = [
        (rate, (samples * 32768).astype(np.int16)),
        (np.stack([samples, samples]), float(rate)),
        (samples.tolist(), rate),
    ]
    for name, data, own_rate, subtype in [
        ("a.flac", samples, rate, "PCM_16"),
        ("b.wav", np.c_[doubled, 0 * doubled], 2 * rate, "PCM_24"),
        ("c.flac", np.c_[doubled / 20, doubled / 30], 2 * rate, "PCM_24"),
        ("ü d.WAV", samples + 0.2, rate, "DOUBLE"),
    ]:
        soundfile.write(tmp_path / name, data, own_rate, subtype)
        sounds.append(tmp_path / name)
    for sound in sounds:
        found = recognizer.recognize(sound)[0]
        assert (found.text, found.score) == ("seven", pytest.approx(expected.score, rel=0.02))
    for subtype in ("ULAW", "IMA_ADPCM", "PCM_U8"):
        soundfile.write(tmp_path / "e.wav", np.c_[samples, samples], rate, subtype)
        assert recognizer.predict([tmp_path / "e.wav"]) == ["seven"]


def test_adaptation_needs_no_words_and_suits_a_new_microphone(recognizer, digits):
    paths, words, _ = speech.read_list(digits / "train.csv")
    sounds = [
        (lfilter([1], [1, -1.2, 0.8], speech.read_audio(path, 8000)[0]), 8000) for path in paths
    ]
    result = recognizer.evaluate(sounds, words, ["one room"] * len(words))
    assert result.accuracy >= max(result.unadapted_accuracy, 0.95)
    before = recognizer.recognize(sounds[0])[0].score
    adapted = recognizer.adapted(sounds[10:])
    assert adapted.recognize(sounds[0])[0].score > before + 50
    assert recognizer.recognize(sounds[0])[0].score == before
    # One word, however often it is said, tells little about a voice.
    narrow = recognizer.adapted(sounds[10::10]).recognize(sounds[0])[0].score
    assert before < narrow < before + 30
    wrong = recognizer.evaluate(sounds, words[::-1], ["one room"] * len(words))
    assert wrong.heard == result.heard


def test_it_is_an_estimator_that_saves_and_pickles(recognizer, digits, model, seven, tmp_path):
    expected = recognizer.recognize(seven, n_best=3)
    for twin in (covey.load(model), pickle.loads(pickle.dumps(recognizer))):
        assert twin.recognize(seven, n_best=3) == expected
    with ThreadPoolExecutor(4) as pool:
        assert (
            list(pool.map(lambda _: recognizer.recognize(seven, n_best=3), range(8)))
            == [expected] * 8
        )

    paths = np.array(speech.read_list(digits / "train.csv")[0])[np.arange(70) % 10 < 3]
    numbers = np.tile([10, 9, -2], 7)
    small = speech.Recognizer(4, 1, n_copies=0, model_rate=16000, features={"deltas": 1})
    with pytest.raises(NotFittedError):
        small.predict(paths)
    assert cross_val_score(small, paths, numbers, cv=2).mean() > 0.7
    covey.save(small.fit(paths, numbers), tmp_path / "small.json")
    loaded = covey.load(tmp_path / "small.json")
    assert loaded.predict(paths).tolist() == numbers.tolist()
    assert (loaded.classes_.tolist(), loaded.n_states) == ([-2, 9, 10], 4)
    with pytest.raises(ValueError, match=r"sampled at 8000 Hz.*a model of 16000 Hz"):
        loaded.recognize(speech.read_audio(paths[0], 8000))
    # One recording of each is enough to start with.
    assert speech.Recognizer().fit(paths[:3], ["a", "b c", "d"]).score(paths[1:2], ["b c"]) == 1


def test_bad_calls_name_the_cause(recognizer, seven):
    samples, rate = seven
    for call, message in [
        (lambda: recognizer.predict([samples]), "needs a sample_rate"),
        (lambda: recognizer.predict(seven), "one recording; expected a list"),
        (lambda: recognizer.predict([seven, ([], rate)]), "recording 1 is empty"),
        (lambda: recognizer.recognize(samples, 0), "sample rate of 0 Hz"),
        (lambda: recognizer.recognize(seven, n_best=0), "n_best is 0"),
        (lambda: recognizer.fit([seven], ["a", "b"]), "y has 2 entries; expected 1"),
        (lambda: recognizer.fit([seven, seven], ["a", None]), "recording 1 has no word"),
        (lambda: recognizer.fit([], []), "no recordings"),
        (lambda: recognizer.fit([(np.tile(samples, 99), rate)], ["a"]), "too long for one word"),
        (lambda: speech.Recognizer(99).fit([seven], ["a"]), "takes at least 0.990 s"),
        (lambda: speech.Recognizer(features={"mels": 3}).fit([seven], ["a"]), "'mels'"),
        (lambda: speech.mfcc(seven, n_filters=500), "too narrow"),
        (lambda: speech.mfcc(seven, n_coefficients=24), "n_coefficients is 24; expected 1 to 23"),
        (lambda: speech.mfcc(seven, high_frequency=20000), "expected 1 to 11025"),
        (lambda: speech.mfcc(seven, window=np.nan), "window is nan"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert recognizer.predict([seven]) == ["seven"]
    with pytest.warns(UserWarning, match="recording 2 is so short that 'a' gets 6 states"):
        speech.Recognizer().fit([seven, seven, (samples[3000:4300], rate)], ["a"] * 3)


def test_the_commands(cli, digits, model, recognizer, tmp_path):
    summary = json.loads(
        cli("speech", "train", digits / "train.csv", "-o", "m.json", "--json").stdout
    )
    assert (summary["recordings"], summary["words"]) == (70, 10)
    ours, pythons = (json.loads(path.read_text()) for path in (tmp_path / "m.json", model))
    assert ours | {"fit": None} == pythons | {"fit": None}
    assert "(silence)" in cli("show", model).stdout
    assert "covey speech" in cli("predict", model, digits / "test.csv", status=2).stderr

    two, six, code = digits / "two_f3.wav", digits / "six_m4.wav", digits / "code.wav"
    assert cli("speech", "recognize", model, two).stdout == "two\n"
    assert (
        cli("speech", "recognize", model, two, six, "--adapt").stdout == f"{two}: two\n{six}: six\n"
    )
    lines = [f"{each.text}  {each.score:.1f}" for each in recognizer.recognize(two, n_best=3)]
    assert cli("speech", "recognize", model, two, "-n", 3).stdout.splitlines() == lines
    (found,) = json.loads(cli("speech", "recognize", model, code, "--connected", "--json").stdout)[
        "results"
    ]
    assert found["hypotheses"][0]["words"] == [w._asdict() for w in recognizer.transcribe(code)]
    # Into a pipe, espeak-ng writes a header with no true length.
    piped = subprocess.run(["espeak-ng", "-v", "en-us", "--stdout", "five"], capture_output=True)
    assert (
        cli("speech", "recognize", model, "-", input=piped.stdout, encoding=None).stdout
        == b"five\n"
    )
    cli("speech", "adapt", model, two, six, "-o", "adapted.json")
    assert cli("speech", "recognize", "adapted.json", six).stdout == "six\n"

    (tmp_path / "list.csv").write_text(f"Word;Path\r\ntwo;{two}\r\ntwo;{six}\r\nten;{six}\r\n")
    done = cli("speech", "eval", model, "list.csv", "--json")
    result = json.loads(done.stdout)
    assert (result["accuracy"], result["heard"]) == (1 / 3, ["two", "six", "six"])
    assert result["confusion"][result["words"].index("two")][result["words"].index("six")] == 1
    assert "lacks these words, which count as errors: ten" in done.stderr
    text = cli("speech", "eval", model, digits / "test.csv").stdout
    assert "100.00%" in text and "of 2 speakers" in text and "Said (rows)" in text
    (tmp_path / "list.csv").write_text(f"path,word\n{code},four one nine\n")
    assert (
        "33.33% of 3: 0 substituted, 0 deleted, 1 inserted"
        in cli("speech", "eval", model, "list.csv").stdout
    )


def test_words_as_people_type_them(cli, digits, tmp_path):
    rows = [
        ("Fünf", "five_m1"),
        ("fu\u0308nf", "five_m2"),
        ("null", "zero_m1"),
        ("NULL", "zero_m2"),
    ]
    lines = [f"{digits}\\{name}.wav,{word}\n" for word, name in rows]
    (tmp_path / "list.csv").write_text("".join(["path,word\n", *lines]), encoding="utf-8")
    cli("speech", "train", "list.csv", "-o", "m.json")
    result = json.loads(cli("speech", "eval", "m.json", "list.csv", "--json").stdout)
    assert (result["words"], result["accuracy"]) == (["Fünf", "null"], 1)


def test_bad_audio_is_named_with_the_place(cli, digits, model, seven, tmp_path):
    samples, rate = seven
    whole = (digits / "seven_m4.wav").read_bytes()
    soundfile.write(tmp_path / "good.flac", np.tile(samples, 4), rate)
    flac = (tmp_path / "good.flac").read_bytes()
    cases = {
        "zero.wav": (b"", "is empty: it has 0 bytes"),
        "none.wav": (samples[:0], "is empty: it has no samples"),
        "tick.wav": (samples[3000:3100], "is too short: it ends at 0.005 s"),
        "short.wav": (samples[3000:3800], "is too short: it ends at 0.036 s; a word takes"),
        "silent.wav": (np.full(rate, 0.1), "is silent from its start to its end at 1.000 s"),
        "hiss.wav": (noisy(np.zeros(rate), level=0.01), "is silent but for a steady noise"),
        "nan.wav": (np.r_[samples[:2205], np.nan], "is damaged at 0.100 s: sample 2205 is nan"),
        "text.wav": (b"path,word\n" * 9, "is not audio"),
        "head.wav": (whole[:22] + struct.pack("<H", 0) + whole[24:], "has a damaged header"),
        "cut.wav": (whole[: 44 + 8820], "is cut short at 0.200 s; its header promises"),
        "cut.flac": (flac[: len(flac) // 2], "cut short"),
        "hole.flac": (flac[:9000] + bytes(200) + flac[9200:], "is damaged"),
    }
    for name, (content, message) in cases.items():
        if isinstance(content, bytes):
            (tmp_path / name).write_bytes(content)
        else:
            soundfile.write(tmp_path / name, content, rate, "FLOAT")
        complaint = cli("speech", "recognize", model, name, status=1).stderr
        assert f"{name} " in complaint and message in complaint

    (tmp_path / "m.json").write_text("kept")
    (tmp_path / "list.csv").write_text("path,word\ngood.flac,a\n\ncut.wav,a\nlost.wav,b\n")
    lines = cli("speech", "train", "list.csv", "-o", "m.json", status=1).stderr.splitlines()
    assert "2 recordings cannot be used" in lines[0]
    assert "list.csv, row 4: cut.wav is cut short" in lines[1]
    assert "list.csv, row 5: cannot open lost.wav" in lines[2]
    assert (tmp_path / "m.json").read_text() == "kept"
    assert "overwritten" in cli("speech", "train", "list.csv", "-o", "good.flac", status=2).stderr
    for rows, message in [
        ("path,word\ngood.flac,a\ngood.flac,\n", "list.csv, row 3 has no word"),
        ("path,word\ngood.flac,a\n,b\n", "list.csv, row 3 has no path"),
        ("path,label\ngood.flac,a\n", "'word'"),
    ]:
        (tmp_path / "list.csv").write_text(rows)
        assert message in cli("speech", "train", "list.csv", "-o", "m.json", status=1).stderr


def state_at_pipe(command, pipe):
    """The command's mapped files and its CPUs, once it has come to opening the pipe."""
    os.mkfifo(pipe)
    environment = os.environ | {"OMP_PROC_BIND": "true"}
    with (
        subprocess.Popen([*command, pipe], env=environment, stderr=subprocess.DEVNULL) as process,
        open(pipe, "w"),
    ):
        return Path(f"/proc/{process.pid}/maps").read_text(), os.sched_getaffinity(process.pid)


def test_a_command_without_audio_does_not_load_its_libraries(program, tmp_path):
    mapped, _ = state_at_pipe([program, "show"], tmp_path / "pipe")
    assert "libtbb" in mapped and "libsndfile" not in mapped and "libsoxr" not in mapped


def test_openmp_settings_do_not_pin_the_command(program, model, seven, tmp_path):
    soundfile.write(tmp_path / "fast.wav", seven[0], 2 * seven[1])
    command = [program, "speech", "recognize", "--threads=1", model, tmp_path / "fast.wav"]
    mapped, cpus = state_at_pipe(command, tmp_path / "pipe")
    assert "libsoxr" in mapped and cpus == os.sched_getaffinity(0)
