"""Choosing and shrinking the images that a report shows."""

import base64
import io
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from ssl_graph.data.dataset import Picture
from ssl_graph.data.split import Split
from ssl_graph.estimators.selection import rows_to_label
from ssl_graph.inputs.vision.pixels import UnreadableImage, as_pixels
from ssl_graph.runs.folder import RunFolder
from ssl_graph.runs.thumbnails import Thumbnail, Thumbnails, write_thumbnails

NEXT_ROWS = 20
_SIDE = 96

Preview = Callable[[int], tuple[str, Picture | None]]


def store_sample_thumbnails(
    folder: RunFolder, split: Split, sample: dict[str, np.ndarray], seed: int
) -> None:
    """From the training rows that the run has predicted for its feature map."""
    rows, probabilities = sample["sample_rows"], sample["sample_probabilities"]

    def preview(i: int) -> tuple[str, Picture | None]:
        return split.dataset.preview(rows[i])

    unlabeled = np.flatnonzero(~np.isin(rows, split.labeled))
    if preview(0)[1] is not None:
        chosen = rows_to_label(sample["sample_features"], probabilities, unlabeled, NEXT_ROWS, seed)
        store_thumbnails(folder, preview, probabilities, split.dataset.classes, unlabeled, chosen)


def store_thumbnails(
    folder: RunFolder,
    preview: Preview,
    probabilities: np.ndarray,
    classes: list[str],
    unlabeled: np.ndarray,
    label_next: np.ndarray,
) -> None:
    """`unlabeled` and `label_next` are indices for `preview` and `probabilities`."""
    predicted, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)

    def shrunk(rows: np.ndarray) -> list[Thumbnail]:
        made = []
        for row in rows:
            (name, image), sure = preview(row), round(float(confidence[row]), 4)
            with suppress(UnreadableImage):  # The file has gone since it was read.
                if image is not None:
                    made.append(Thumbnail(name, classes[predicted[row]], sure, _as_jpeg(image)))
        return made

    count = 5 if len(classes) <= 30 else 2
    by_confidence, by_class = unlabeled[np.argsort(-confidence[unlabeled], kind="stable")], {}
    for label, name in enumerate(classes):
        members = by_confidence[predicted[by_confidence] == label]
        surest, least_sure = np.array_split(members, 2)
        by_class[name] = shrunk(surest[:count]), shrunk(least_sure[::-1][:count])
    write_thumbnails(folder.thumbnails, Thumbnails(by_class, shrunk(label_next)))


def _as_jpeg(image: Picture) -> str:
    side = _SIDE if isinstance(image, Path) else min(_SIDE, 2 * min(image.shape[1:]))
    content = io.BytesIO()
    Image.fromarray(as_pixels(image, (3, side, side)).transpose(1, 2, 0)).save(content, "JPEG")
    return base64.b64encode(content.getvalue()).decode()
