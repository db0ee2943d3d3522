"""Sound files as waves of one channel."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np

from ssl_graph.errors import Unreadable
from ssl_graph.reading.recordings import FORMATS, Stretch

_PREVIEW_RATE = 22_050
PHONE_FORMATS = (".m4a", ".aac")  # soundfile cannot read these.
Sound: TypeAlias = Path | Stretch


def duration(sound: Sound) -> float:
    if isinstance(sound, Stretch):
        return sound.duration()
    with _opened(sound) as file:
        if file.frames < 1:
            raise Unreadable("it holds no sound")
        return file.frames / file.samplerate


def read_wave(sound: Sound, rate: int, start: float, seconds: float) -> np.ndarray:
    """Return the mean of the channels from `start` seconds on, as float32 samples at `rate`."""
    from scipy.signal import resample_poly

    wave, own_rate = _samples(sound, start, seconds)
    if not len(wave) or not np.isfinite(wave).all():
        raise Unreadable("it is cut short, or holds NaN")
    # A file of floats may go far beyond ±1, if it was converted from whole numbers.
    return resample_poly(wave / max(1, np.abs(wave).max()), rate, own_rate)


def share_above(sound: Sound, frequency: float) -> float:
    """Return the share of the energy above `frequency`, in the clip's first ten seconds."""
    wave, rate = _samples(sound, 0, 10)
    if len(wave) < 2:
        return 0
    energy = np.abs(np.fft.rfft(wave - wave.mean())) ** 2
    is_above = np.fft.rfftfreq(len(wave), 1 / rate) > frequency
    return float(energy[is_above].sum() / max(energy.sum(), 1e-30))


def preview_mp3(sound: Sound, seconds: float) -> bytes:
    """Return the start of the clip, in a format that every browser plays."""
    import soundfile

    content, wave = io.BytesIO(), read_wave(sound, _PREVIEW_RATE, 0, seconds)
    soundfile.write(content, wave.clip(-1, 1), _PREVIEW_RATE, format="MP3")
    return content.getvalue()


def _samples(sound: Sound, start: float, seconds: float) -> tuple[np.ndarray, int]:
    """The mean of the channels, and its rate."""
    if isinstance(sound, Stretch):
        return sound.samples(start, seconds)
    with _opened(sound) as file:
        if start:
            file.seek(round(start * file.samplerate))
        wave = file.read(round(seconds * file.samplerate), "float32", always_2d=True)
        return wave.mean(axis=1), file.samplerate


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import soundfile

    try:
        with _stream_of(path) as stream, soundfile.SoundFile(stream) as file:
            yield file
    except OSError as error:
        raise Unreadable(error.strerror) from error
    except soundfile.SoundFileError as error:
        raise Unreadable("damaged, or not one of WAV, FLAC, Ogg, MP3, AIFF") from error


def _stream_of(path: Path) -> IO[bytes]:
    """Open the file in a format that soundfile reads."""
    if path.suffix.lower() in PHONE_FORMATS:
        return io.BytesIO(_as_wav(path, path.stat().st_mtime_ns))
    return path.open("rb")


@lru_cache(2)  # A long clip is read piece by piece.
def _as_wav(path: Path, modified: int) -> bytes:
    """`modified` serves only to convert a file again when it has changed."""
    if not find_spec("av"):
        raise Unreadable("M4A and AAC need: pip install 'ssl-graph[audio]'")
    import av
    import soundfile

    mono, form = av.AudioResampler("flt", "mono"), FORMATS[path.suffix.lower()]
    try:
        with path.open("rb") as stream, av.open(stream, "r", form) as file:
            frames = [part for frame in file.decode(audio=0) for part in mono.resample(frame)]
        wave = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    except (av.FFmpegError, IndexError, ValueError) as error:
        raise Unreadable("damaged, or it holds no sound") from error
    content = io.BytesIO()
    soundfile.write(content, wave, frames[0].sample_rate, "FLOAT", format="WAV")
    return content.getvalue()
