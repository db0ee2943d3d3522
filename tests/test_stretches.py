"""A table with a file, a start and an end has a row for each stretch of a recording."""

import io
import json
from collections import Counter
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
import soundfile
from commands import read, run

from ssl_graph.inputs.kinds import read_source
from ssl_graph.reading.recordings import FORMATS, Stretch

pytestmark = pytest.mark.usefixtures("in_scratch", "without_reports")
RATE, PITCHES = 16_000, {"owl": 300, "wren": 3000}


def record(suffix=".wav", files=2, seconds=8):
    """Owl and wren take turns each second. Returns the table, in which the files do too."""
    time = np.arange(RATE) / RATE
    for number in range(files):
        pitches = [
            [*PITCHES.values()][second % 2] + second + 9 * number for second in range(seconds)
        ]
        wave = np.concatenate([0.5 * np.sin(2 * np.pi * pitch * time) for pitch in pitches])
        soundfile.write(f"rec{number}{suffix}", wave, RATE)
    rows = [
        (f"rec{n}{suffix}", s, s + 1, [*PITCHES][s % 2])
        for s in range(seconds)
        for n in range(files)
    ]
    return pd.DataFrame(rows, columns=["file", "start_time", "end_time", "label"])


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".mp3", ".ogg"])
@pytest.mark.parametrize(
    ("start", "end", "spell"),
    [
        ("Begin Time (s)", "End Time (s)", "{:.1f}".format),
        ("start_ms", "end_ms", "{}000".format),
        ("onset", "offset", "0:00:0{},0".format),
    ],
)
def test_a_row_plays_just_its_stretch(suffix, start, end, spell):
    table = record(suffix)
    times = {start: table.pop("start_time").map(spell), end: table.pop("end_time").map(spell)}
    table.assign(**times).to_csv("t.csv", index=False)
    source = read_source(Path("t.csv"))
    for row in (14, 1, 6):
        wave, rate = soundfile.read(io.BytesIO(source.preview(row).mp3(120)))
        pitch = np.abs(np.fft.rfft(wave)).argmax() * rate / len(wave)
        assert len(wave) / rate == pytest.approx(1, abs=0.1)
        assert pitch == pytest.approx(PITCHES[table["label"][row]], abs=30)


def test_stretches_are_rows_and_their_file_is_their_group(tiny_models, monkeypatch):
    table = record(files=12, seconds=4)
    truth = table.pop("label")
    table.assign(label=truth)[::5].to_csv("l.csv", index=False)
    table.loc[48], table.loc[49] = ("rec0.wav", 90, 91), ("rec0.wav", 3, 2)
    table.to_csv("t.csv", index=False)
    opened, open_file = Counter(), av.open
    monkeypatch.setattr(
        av, "open", lambda path, *rest: opened.update([path]) or open_file(path, *rest)
    )
    monkeypatch.setattr("ssl_graph.inputs.audio.source.Sounds.rehearse", lambda *_: None)
    monkeypatch.setattr("ssl_graph.labeling.files.write_thumbnails", lambda *_: None)
    monkeypatch.setattr("ssl_graph.labeling.files._thumbnails", lambda *_: None)
    run(f"label t.csv --labels l.csv --out run features.model={tiny_models('audio')}")

    assert [*read("run/predictions.csv")["label"]] == [*truth]
    assert set(opened.values()) == {1} and len(opened) == 12
    assert [*read_source(Path("t.csv")).groups] == [*table["file"]]
    assert json.loads(Path("run/assessment.json").read_text())["groups"]["all"] <= 12
    assert json.loads(Path("run/result.json").read_text())["inputs"]["kind"] == "sound_embeddings"
    late, reversed_ = read("run/skipped.csv")["reason"]
    assert "ends at 4 s" in late and "rising order" in reversed_


def test_clips_that_are_cut_already_stay_whole():
    record(files=3, seconds=2)
    files = [f"rec{number}.wav" for number in range(3)]
    pd.DataFrame({"file": files, "start": [0, 1, 58], "end": [2, 3, 60]}).to_csv("t.csv")
    assert [sound.name for sound in read_source(Path("t.csv")).as_sounds()] == files


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".aiff", ".mp3", ".m4a", ".aac", ".opus"])
def test_a_stretch_has_the_samples_of_the_whole_recording(suffix, capfd):
    rate, path = 48_000, Path(f"a{suffix}")
    time = np.arange(20 * rate) / rate
    wave = (0.5 * np.sin(2 * np.pi * (200 + 20 * time) * time)).astype(np.float32)
    with av.open(str(path), "w") as file:
        track = file.add_stream(file.default_audio_codec.replace("libvorbis", "flac"), rate)
        frame = av.AudioFrame.from_ndarray(wave[None], "flt", "mono")
        frame.rate, frame.pts = rate, 0
        file.mux([*track.encode(frame), *track.encode(None)])
    with av.open(str(path), "r", FORMATS[suffix]) as file:
        as_floats = av.AudioResampler("fltp")
        frames = [part for frame in file.decode(audio=0) for part in as_floats.resample(frame)]
    whole = np.concatenate([frame.to_ndarray().mean(axis=0) for frame in frames])
    for start in (12.5, 0, 3.25, 18):
        found, _ = Stretch(path, start, start + 1.5).samples(0, 9)
        first = round(start * rate)
        np.testing.assert_allclose(found, whole[first : first + round(1.5 * rate)], atol=0.02)
    assert not capfd.readouterr().err


def test_raven_s_times_run_on_across_its_files():
    table = record(seconds=2).assign(**{"File Offset (s)": [0, 0, 1, 1]})
    table.loc[table["file"] == "rec1.wav", ["start_time", "end_time"]] += 2
    table.to_csv("t.csv", index=False)
    found = [sound[1:] for sound in read_source(Path("t.csv")).as_sounds()]
    assert found == [(0, 1), (0, 1), (1, 2), (1, 2)]
