"""Sound files as waves of one channel."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

import numpy as np

from ssl_graph.errors import Unreadable

_PREVIEW_RATE = 22_050
# What phones save, with FFmpeg's name of each format. If FFmpeg were left to guess the format, it
# would also open a playlist, and follow its addresses.
PHONE_FORMATS = {".m4a": "mov", ".aac": "aac"}


def duration(path: Path) -> float:
    with _opened(path) as file:
        if file.frames < 1:
            raise Unreadable("it holds no sound")
        return file.frames / file.samplerate


def read_wave(path: Path, rate: int, start: float, seconds: float) -> np.ndarray:
    """Return the mean of the channels from `start` seconds on, as float32 samples at `rate`."""
    from scipy.signal import resample_poly

    with _opened(path) as file:
        if start:
            file.seek(round(start * file.samplerate))
        wave = file.read(round(seconds * file.samplerate), "float32", always_2d=True).mean(axis=1)
        if not len(wave) or not np.isfinite(wave).all():
            raise Unreadable("it is cut short, or holds NaN")
        # A file of floats may go far beyond ±1, if it was converted from whole numbers.
        return resample_poly(wave / max(1, np.abs(wave).max()), rate, file.samplerate)


def share_above(path: Path, frequency: float) -> float:
    """Return the share of the energy above `frequency`, in the clip's first ten seconds."""
    with _opened(path) as file:
        wave = file.read(10 * file.samplerate, "float32", always_2d=True).mean(axis=1)
        if len(wave) < 2:
            return 0
        energy = np.abs(np.fft.rfft(wave - wave.mean())) ** 2
        is_above = np.fft.rfftfreq(len(wave), 1 / file.samplerate) > frequency
    return float(energy[is_above].sum() / max(energy.sum(), 1e-30))


def preview_mp3(path: Path, seconds: float) -> bytes:
    """Return the start of the clip, in a format that every browser plays."""
    import soundfile

    content, wave = io.BytesIO(), read_wave(path, _PREVIEW_RATE, 0, seconds)
    soundfile.write(content, wave.clip(-1, 1), _PREVIEW_RATE, format="MP3")
    return content.getvalue()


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

    mono, form = av.AudioResampler("flt", "mono"), PHONE_FORMATS[path.suffix.lower()]
    try:
        with path.open("rb") as stream, av.open(stream, "r", form) as file:
            frames = [part for frame in file.decode(audio=0) for part in mono.resample(frame)]
        wave = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    except (av.FFmpegError, IndexError, ValueError) as error:
        raise Unreadable("damaged, or it holds no sound") from error
    content = io.BytesIO()
    soundfile.write(content, wave, frames[0].sample_rate, "FLOAT", format="WAV")
    return content.getvalue()
