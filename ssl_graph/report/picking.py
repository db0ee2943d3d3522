"""Choosing and shrinking the examples that a report shows."""

import base64
import io
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ssl_graph.data.dataset import Clip, Preview
from ssl_graph.data.split import Split
from ssl_graph.errors import Unreadable
from ssl_graph.estimators.selection import doubtful_rows
from ssl_graph.reading.pixels import as_pixels
from ssl_graph.runs.folder import RunFolder
from ssl_graph.runs.thumbnails import Thumbnail, Thumbnails, write_thumbnails
from ssl_graph.tasks.decision import Decision, OneOf

_NEXT_ROWS, _SIDE, _CHARACTERS, _SECONDS = 20, 96, 300, 6

Show = Callable[[int], tuple[str, Preview | None]]


def store_sample_thumbnails(
    folder: RunFolder, split: Split, sample: dict[str, np.ndarray], seed: int
) -> None:
    """From the training rows that the run has predicted for its feature map."""
    rows, probabilities = sample["sample_rows"], sample["sample_probabilities"]

    def show(i: int) -> tuple[str, Preview | None]:
        return split.dataset.preview(rows[i])

    unlabeled = np.flatnonzero(~np.isin(rows, split.labeled))
    if split.dataset.classes and show(0)[1] is not None:
        features, gallery = (
            sample["sample_features"],
            Picker(show, probabilities, OneOf(split.dataset.classes)),
        )
        margins = np.ptp(np.sort(probabilities, axis=1)[:, -2:], axis=1)
        chosen = doubtful_rows(features, margins, unlabeled, _NEXT_ROWS, seed)
        write_thumbnails(
            folder.thumbnails, Thumbnails(gallery.by_class(unlabeled), gallery.of(chosen))
        )


class Picker(NamedTuple):
    """Rows are indices for `show` and `probabilities`."""

    show: Show
    probabilities: np.ndarray
    decision: Decision

    def of(self, rows: Iterable[int], captions: Iterable[str] = ()) -> list[Thumbnail]:
        """`captions` take the place of the predicted classes."""
        made = []
        for row, caption in zip_longest(rows, captions):
            (name, preview), p = self.show(row), self.probabilities[[row]]
            label = self.decision.labels(p)[0]
            sure = float(self.decision.columns(p).get("confidence", [0])[0])
            with suppress(Unreadable):  # The file has gone since it was read.
                if preview is not None:
                    about = (label, sure) if caption is None else (caption, 0.0)
                    made.append(Thumbnail(name, *about, **_shrunk(preview)))
        return made

    def by_class(self, rows: np.ndarray) -> dict[str, tuple[list[Thumbnail], list[Thumbnail]]]:
        """The surest of each predicted class, and the least sure."""
        count, found = 5 if len(self.decision.classes) <= 30 else 2, {}
        chosen = self.decision.chosen(p := self.probabilities[rows])
        for column, name in enumerate(self.decision.classes):
            order = np.argsort(-p[:, column], kind="stable")
            surest, least_sure = np.array_split(rows[order[chosen[order, column]]], 2)
            found[name] = self.of(surest[:count]), self.of(least_sure[::-1][:count])
        return found


def _shrunk(preview: Preview) -> dict[str, Any]:
    if isinstance(preview, str):
        return {"text": preview[:_CHARACTERS] + "…" * (len(preview) > _CHARACTERS)}
    if isinstance(preview, Clip):
        return {"mp3": base64.b64encode(preview.mp3(_SECONDS)).decode()}
    side = _SIDE if isinstance(preview, Path) else min(_SIDE, 2 * min(preview.shape[1:]))
    content = io.BytesIO()
    Image.fromarray(as_pixels(preview, (3, side, side)).transpose(1, 2, 0)).save(content, "JPEG")
    return {"jpeg": base64.b64encode(content.getvalue()).decode()}
