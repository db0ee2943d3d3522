"""Sound files in every format, rate, length and number of channels."""

import base64
import io
import re
from pathlib import Path

import numpy as np
import pytest
from commands import read, refused, run
from examples import FORMS, tone

import ssl_graph
from ssl_graph.embedding.choice import Pretrained
from ssl_graph.inputs.audio.source import Sounds
from ssl_graph.reading.waves import read_wave

soundfile = pytest.importorskip("soundfile")
pytestmark = pytest.mark.usefixtures("in_scratch")


@pytest.mark.parametrize(("suffix", "rate", "channels"), FORMS)
def test_a_tone_keeps_its_pitch_and_loudness(suffix, rate, channels):
    soundfile.write(path := Path(f"a.{suffix}"), tone(440, rate, 2, channels), rate)
    wave = read_wave(path, 16_000, 0.5, 1)
    assert len(wave) == 16_000 and np.abs(np.fft.rfft(wave)).argmax() == 440
    assert wave.std() == pytest.approx(0.5 / 2**0.5, rel=0.05)


@pytest.mark.slow
def test_clips_are_labeled_and_the_report_plays_them(clips, tiny_models, capsys):
    Path("clips/unlabeled/broken.wav").write_text("no sound")
    soundfile.write("clips/unlabeled/empty.wav", np.zeros(0), 8000)
    run(f"label clips --out run features.model={tiny_models('audio')}")
    predictions = read("run/predictions.csv")
    assert predictions["label"].tolist() == [
        Path(name).name.split("-")[0] for name in predictions["id"]
    ]
    assert read("run/skipped.csv")["id"].tolist() == ["unlabeled/broken.wav", "unlabeled/empty.wav"]
    played = re.search(
        r'<audio .* src="data:audio/mpeg;base64,(.*?)"', Path("run/report.html").read_text()
    )
    assert soundfile.read(io.BytesIO(base64.b64decode(played[1])))[0].std() > 0.2
    assert ssl_graph.load("run").predict(["clips/high/high-0.wav"]).tolist() == ["high"]
    assert "features=pretrained" in refused(capsys, "label clips --out other features=pca")


def test_all_of_a_long_clip_counts_and_a_short_one_will_do(tiny_models):
    start = tone(200, 8000, 35)
    waves = {"a": np.r_[start, start], "b": np.r_[start, tone(2500, 8000, 35)], "c": start[:3]}
    for name, wave in waves.items():
        soundfile.write(f"{name}.wav", wave, 8000)
    source = Sounds.of([Path(f"{name}.wav") for name in waves])
    x = source.fit_encoder(0, Pretrained(str(tiny_models("audio")), None, 1))(source).x
    assert np.isfinite(x).all() and x[0] @ x[1] < 0.999
