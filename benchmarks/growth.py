"""How reading grows with ten times the documents, or the stretches. Keep the machine quiet.

    python benchmarks/growth.py

It times all of a round's work on the files but the model's: finding, checking and decoding them.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import soundfile

from ssl_graph.embedding.cache import content_key
from ssl_graph.inputs.kinds import read_source
from ssl_graph.reading.waves import duration, read_wave

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from documents import write_document

RATE = 16_000


def documents(folder, count):
    for suffix in (".pdf", ".docx", ".eml", ".html", ".txt"):
        write_document(first := folder / f"0{suffix}", "Please refund my last invoice. " * 5)
        for number in range(1, count // 5):
            first.with_stem(str(number)).write_bytes(first.read_bytes())
    began = time.perf_counter()
    source = read_source(folder)
    source.as_texts([]), source.checksums(range(count))
    return time.perf_counter() - began


def stretches(folder, count, suffix):
    """Each second of one recording, in a random order."""
    generator = np.random.default_rng(100)
    with soundfile.SoundFile(folder / f"a{suffix}", "w", RATE, 1) as file:
        for _ in range(count):
            file.write(0.1 * generator.normal(size=RATE))
    starts = generator.permutation(count)
    table = pd.DataFrame({"file": f"a{suffix}", "start": starts, "end": starts + 1})
    table.to_csv(folder / "t.csv", index=False)
    began = time.perf_counter()
    for sound in sorted(read_source(folder / "t.csv").as_sounds()):
        content_key(sound), read_wave(sound, RATE, 0, duration(sound))
    return time.perf_counter() - began


if __name__ == "__main__":
    for measure, *more in (documents,), *((stretches, each) for each in (".wav", ".mp3", ".ogg")):
        seconds = []
        for count in (10, 400, 4000):  # The first loads the libraries.
            with TemporaryDirectory() as scratch:
                seconds.append(measure(Path(scratch), count, *more))
        _, few, many = seconds
        print(measure.__name__, *more, f"{few:.2f} s and {many:.2f} s: {many / few:.1f} times")
