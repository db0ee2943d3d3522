"""Texts in batches of about one size, since the memory that they take follows their length."""

from collections.abc import Iterator, Sequence


def in_batches(texts: Sequence[str], characters: int) -> Iterator[Sequence[str]]:
    """Yield the texts in order. A batch ends as soon as it holds so many characters."""
    start, size = 0, 0
    for end, text in enumerate(texts, 1):
        size += len(text) + 1
        if size >= characters or end == len(texts):
            yield texts[start:end]
            start, size = end, 0
