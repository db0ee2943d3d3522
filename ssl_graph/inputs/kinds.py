"""Finding the kind of input for a path or a Python value, and an encoder by its stored name."""

import os
import pkgutil
from collections.abc import Collection
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ssl_graph import inputs
from ssl_graph.errors import InputError
from ssl_graph.inputs.arrays.source import Arrays
from ssl_graph.inputs.embedded import subclasses_of
from ssl_graph.inputs.folders import Files
from ssl_graph.inputs.images.source import Images
from ssl_graph.inputs.source import Encoder, Source
from ssl_graph.inputs.tables.source import TableRows
from ssl_graph.inputs.text.source import Documents
from ssl_graph.reading.options import Reading


def kind_of(path: Path) -> type[Source]:
    """Return the kind of input that reads the most files at `path`."""
    if not path.exists():
        raise InputError(f"there is no file or folder {path}")
    counts = {kind: kind.reads(path) for kind in _declaring("suffixes", Source)}
    if any(counts.values()):
        return max(counts, key=counts.__getitem__)
    if path.is_dir():
        *first, last = (kind.noun for kind in counts if kind.has_folders)
        raise InputError(f"{path} holds no {', '.join(first)} or {last}")
    others = ", ".join(
        suffix for kind in counts if not kind.has_folders for suffix in kind.suffixes
    )
    raise InputError(
        f"{path} is not a folder, an image, an audio clip, a document, or one of {others}"
    )


def read_source(
    path: Path, reading: Reading | None = None, columns: Collection[str] = ()
) -> Source:
    return kind_of(path).read(path, reading or Reading(), columns)


def source_of(value: Any) -> Source:
    """Wrap the examples that a program holds: a DataFrame, a list of files, or an array."""
    if isinstance(value, pd.DataFrame):
        return TableRows.of(value.reset_index(drop=True))
    if isinstance(value, list | tuple) and value and isinstance(value[0], str | os.PathLike):
        files = [Path(file) for file in value]
        for kind in _declaring("suffixes", Files):
            if kind.reads(files[0]):
                return kind.of(files)
        return Images.of(files)  # An image needs no suffix.
    return Arrays.of(value)


def texts_in(value: Any, reading: Reading, columns: list[str]) -> Source | None:
    """Wrap what a model of text is given, or return None for what any model would take.

    Strings are texts, unless all of them name documents. One .txt file is a single text for a
    model of documents, which has no `columns`, and a table for any other.
    """
    if isinstance(value, Path):
        is_sentence = " " in value.name and not value.suffix[1:].isalnum()
        if is_sentence and not os.path.lexists(value):
            raise InputError(f"there is no file {str(value)[:60]!r}. Pass a text in a list")
        is_document = not columns and value.is_file() and Documents.takes(value)
        return Documents.read(value, reading, ()) if is_document else None
    if isinstance(value, pd.DataFrame) or np.array(value, object).ndim != 1 or not len(value):
        return None
    items = list(value)
    names_files = all(
        str(item).lower().endswith(Documents.suffixes) and os.path.lexists(item) for item in items
    )
    if names_files or isinstance(items[0], Path):
        return Documents.of(list(map(Path, items)))
    if all(isinstance(item, str) for item in items):
        return TableRows.of_texts(items)
    return TableRows.of(pd.DataFrame({"text": items}))


def restore_encoder(kind: str, values: dict[str, Any]) -> Encoder:
    return {encoder.name: encoder for encoder in _declaring("name", Encoder)}[kind].restore(values)


def _declaring(attribute: str, base: type) -> list[Any]:
    """Return the subclasses of `base` that set `attribute` themselves.

    Each module of `inputs` and each package's source.py is imported, so no kind needs registering.
    """
    for module in pkgutil.iter_modules(inputs.__path__):
        name = f"{inputs.__name__}.{module.name}"
        import_module(f"{name}.source" if module.ispkg else name)
    return [subclass for subclass in subclasses_of(base) if attribute in vars(subclass)]
