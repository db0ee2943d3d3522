"""Stretches of long recordings. Each is decoded by itself, so no recording is ever held whole."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ssl_graph.errors import Unreadable, require_extra

# FFmpeg's name of each format. If it were left to guess, it would also open a playlist, and follow
# its addresses.
FORMATS = {".wav": "wav", ".flac": "flac", ".ogg": "ogg", ".oga": "ogg", ".opus": "ogg"}
FORMATS |= {".mp3": "mp3", ".aif": "aiff", ".aiff": "aiff", ".m4a": "mov", ".aac": "aac"}
_RUN_UP = 0.3  # Seconds. A compressed frame builds on those before it.
_ONE_READER = threading.Lock()  # The threads share the open recordings.


class Stretch(NamedTuple):
    """Its times are in seconds. NaN stands for one that could not be read."""

    path: Path
    start: float = 0
    end: float = inf

    def duration(self) -> float:
        if not 0 <= self.start < self.end:
            raise Unreadable("its start and its end are no two times in rising order")
        with _opened(self.path) as (_, track):
            length = float(track.duration * track.time_base)
        if self.start >= length:
            raise Unreadable(f"it starts at {self.start:g} s, and its file ends at {length:g} s")
        return min(self.end, length) - self.start

    def samples(self, skipped: float, seconds: float) -> tuple[np.ndarray, int]:
        """The mean of the channels for so many seconds after the `skipped` ones, and its rate."""
        import av

        start, seconds = self.start + skipped, min(seconds, self.duration() - skipped)
        as_floats, parts = av.AudioResampler("fltp"), [np.zeros(0, np.float32)]
        with _opened(self.path) as (file, track):
            rate, origin = track.rate, track.start_time or 0
            earlier = origin + int((start - _RUN_UP) / track.time_base)
            # Only an M4A file has a frame before its start, which is the first one's run-up.
            file.seek(
                earlier if file.format.name.startswith("mov") else max(0, earlier), stream=track
            )
            for frame in file.decode(track):
                first = round((float((frame.pts - origin) * track.time_base) - start) * rate)
                left = round(seconds * rate) - first
                if left <= 0:
                    break
                for floats in as_floats.resample(frame):
                    parts.append(floats.to_ndarray().mean(axis=0)[max(0, -first) : left])
        return np.concatenate(parts), rate


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    """The file, and its track of sound."""
    require_extra("audio", "reading stretches", "av")
    import av

    try:
        with _ONE_READER:
            file = _kept_open(path, path.stat().st_mtime_ns)
            yield file, file.streams.audio[0]
    except (av.FFmpegError, LookupError, TypeError, ValueError) as error:
        raise Unreadable("damaged, or it holds no sound") from error
    except OSError as error:
        raise Unreadable(error.strerror) from error


@lru_cache(8)
def _kept_open(path: Path, modified: int) -> Any:
    """The first search for a place in a compressed file takes a pass over it."""
    import av

    return av.open(f"file:{path.absolute()}", "r", FORMATS[path.suffix.lower()])
