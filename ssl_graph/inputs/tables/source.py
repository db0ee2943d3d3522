"""A table, from a file or a DataFrame."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import Preview
from ssl_graph.embedding.choice import Backbone, Pretrained
from ssl_graph.errors import InputError
from ssl_graph.inputs.audio.source import Sounds
from ssl_graph.inputs.folders import Files
from ssl_graph.inputs.source import RECIPES, Encoder, Recipe, Tabular
from ssl_graph.inputs.tables.encoder import Columns
from ssl_graph.inputs.tables.fitting import NOTHING_TO_LEARN_FROM, fit_table, ignored
from ssl_graph.inputs.tables.paths import PathColumn, find_path_column
from ssl_graph.inputs.tables.stretches import stretches_in
from ssl_graph.inputs.tables.uses import counts_rows
from ssl_graph.inputs.text.encoder import tidy_text, without_html
from ssl_graph.inputs.text.tokens import Tokens
from ssl_graph.reading.catalog import FRAME, ContentForm
from ssl_graph.reading.options import Reading
from ssl_graph.reading.originals import Original, OriginalFile, without_predictions
from ssl_graph.reading.table_files import SUFFIXES, Table, TableFile, is_table, read_table
from ssl_graph.reading.tables.contents import as_typed, by_value, without_opening_quotes
from ssl_graph.reading.tables.dialect import Dialect
from ssl_graph.reading.tables.names import IDENTIFIER, INDEX_NAMES, find_column, listing
from ssl_graph.reading.tables.numbers import Readings, spellings
from ssl_graph.reading.tables.prose import text_columns, wordy_columns
from ssl_graph.reading.tables.references import PUBMED, RIS, TEXTS
from ssl_graph.reading.tables.typed import tidy
from ssl_graph.reading.waves import Sound
from ssl_graph.tasks.task import task_of

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class TableRows(Tabular):
    """A row's id is its number in a file, counted from 1, or its index in a DataFrame."""

    noun = "a table's rows"
    suffixes = SUFFIXES
    has_columns = True

    index: pd.Index
    dialect: Dialect = Dialect("a DataFrame")  # noqa: RUF009
    records: pd.DataFrame | None = None  # As `Export.records`, without the target.
    opening: "TableRows | None" = None  # The first chunk, which says what the columns are.
    reread: Callable[[], Original] | None = None
    target_cells: pd.Series | None = None  # An earlier round may have had them as a column.

    @classmethod
    def reads(cls, path: Path) -> int:
        return int(not path.is_dir() and is_table(path))

    @classmethod
    def read(cls, path: Path, reading: Reading, columns: Collection[str]) -> Self:
        target = reading.target_column
        about = path, [target] if target else columns, reading
        reread, table = OriginalFile(*about), read_table(*about)
        if not columns:  # A stored model gets every column that it may have learned from.
            table = table._replace(cells=without_predictions(table.cells, target, path))
        rows = cls.with_target(table, pd.RangeIndex(1, len(table.cells) + 1), reading, path)
        return replace(rows, reread=reread).with_columns_left()

    @classmethod
    def read_in_chunks(
        cls, path: Path, reading: Reading, columns: Collection[str]
    ) -> Iterable["TableRows"]:
        reread, file = OriginalFile(path, columns, reading), TableFile(path, columns, reading)
        chunks = _Chunks(file, reading, path, reread)
        return chunks if file.is_divided else list(chunks)

    @classmethod
    def of(cls, frame: pd.DataFrame, reading: Reading | None = None) -> Self:
        table = frame.reset_index(drop=True).rename(columns=str)
        if table.empty or not table.columns.is_unique:
            raise InputError("the table needs rows, and a different name for each column")
        if len(set(map(str, frame.index))) < len(frame):
            raise InputError("the index names the rows, and has repeats: call reset_index() first")
        found = Table(tidy(table), cls.dialect)
        rows = cls.with_target(found, frame.index, reading or Reading(), FRAME)
        return replace(
            rows, reread=partial(_with_its_index, frame.copy(deep=False))
        ).with_columns_left()

    @classmethod
    def of_texts(cls, texts: list[str]) -> Self:
        """They need no tidying as cells, which would take longer than one prediction."""
        cells = [text.encode(errors="replace").decode() for text in texts]
        table = pd.DataFrame({"text": cells}, dtype="string")
        return cls.with_target(Table(table, cls.dialect), table.index, Reading(), FRAME)

    @classmethod
    def with_target(cls, found: Table, index: pd.Index, reading: Reading, path: Path) -> Self:
        """A target that the table lacks may be a label file's."""
        table, dialect, export, repeats = found
        wanted = [export.target if export else None, reading.target_column]
        target = find_column(table, filter(None, wanted)) or reading.target_column
        parser = task_of(reading).parser_type.of(reading)
        if names := repeats.get(target or ""):
            table[target] = parser.in_columns(table[names], path).set_axis(table.index)
            table = table.drop(columns=names[1:])
        cells = table.get(target)
        target, labels = parser.take_from_data(table, target, path, reading, export is not None)
        records, opinions = None, {}
        if export:
            stated = find_column(export.records, filter(None, [reading.target_column]))
            records = export.records.drop(columns=stated or [])
            opinions = export.opinions if target in export.questions else {}
        ids = list(map(str, index))
        about = ["train"] * len(ids), table, index, dialect, records
        rows = cls(path, ids, labels, *about, reading=reading, target=target, opinions=opinions)
        return replace(rows, target_cells=cells)

    def with_columns_left(self) -> Self:
        if self.table.columns.empty:
            raise InputError(NOTHING_TO_LEARN_FROM)
        return self

    @cached_property
    def text_columns(self) -> list[str]:
        out = ignored(self)
        if self.path_column and self.path_column.folder:
            out = out | set(self.path_column.roles)
        if self.dialect.format in (RIS, PUBMED) and self.reading.text_columns is None:
            return [name for name in TEXTS if name in self.table and name not in out]
        numbers = {
            name: values for name, values in self.readings.numbers.items() if name not in out
        }
        found = text_columns(self.table, numbers, self.reading)
        if self.reading.text_columns is not None or self.table.shape[1] == 1:
            return found
        # Labels may have been joined on the text itself.
        key = find_column(self.table, filter(None, [self.reading.id_column]))
        is_text = (
            key in found and self.reading.does("text_keys") and wordy_columns(self.table[[key]])
        )
        return [name for name in found if name != key or is_text]

    @cached_property
    def path_column(self) -> PathColumn | None:
        if self.opening:
            return self.opening.path_column
        out = ignored(self)
        names = [name for name in self.table if name not in out]
        return find_path_column(
            self.table, names, self.path.parent, self.reading.does("file_places")
        )

    @cached_property
    def named_files(self) -> Files | None:
        """The images or clips that a column names."""
        column = self.path_column
        if column is None or not column.folder:
            return None
        files = column.files(self.table)
        about = self.path, self.ids, self.labels, self.splits, files
        if column.times:
            return Sounds(
                *about, stretches_in(self.table, column.times, files), reading=self.reading
            )
        return column.kind(*about, reading=self.reading)

    @property
    def ignored_columns(self) -> set[str]:
        return ignored(self)

    def without_named_files(self) -> Self:
        twin = replace(self)
        vars(twin)["path_column"] = None
        return twin

    @property
    def files(self) -> list[Path]:
        return self.named_files.files if self.named_files else []

    @property
    def paths(self) -> Sequence[str]:
        return self.path_column.paths(self.table) if self.path_column else []

    @property
    def groups(self) -> Sequence[str]:
        """The stretches of one recording belong together."""
        return self.paths if self.path_column and self.path_column.times else []

    @property
    def _learns_from_files(self) -> Files | None:
        return self.named_files if self.reading.does("named_files") else None

    @property
    def recipe(self) -> Recipe:
        if files := self._learns_from_files:
            return files.recipe
        return RECIPES["embedded" if self.text_columns else "columns"]

    @cached_property
    def keys(self) -> list[Any]:
        return self.index.tolist()

    @property
    def columns(self) -> list[str]:
        return list(self.table.columns)

    def in_columns(self, names: Mapping[str, str]) -> Self:
        readings = self.readings
        if self.target in names.values():
            readings = Readings(self.table.assign(**{str(self.target): self.target_cells}))
        readings = readings.in_columns(names)
        twin = replace(self, table=readings.table, reading=self.reading.but(text_columns=None))
        vars(twin)["readings"] = readings  # Reading the numbers again would take long.
        return twin

    @cached_property
    def identifiers(self) -> list[str]:
        """The columns that tell all rows apart, and are named so or count them. Named ones lead."""
        named = [name for name in self.table.columns if IDENTIFIER.search(name)]
        counting = [
            name
            for name, values in self.readings.numbers.items()
            if not (values[:10] % 1).any() and counts_rows(pd.unique(values), len(values))
        ]
        found = sorted(dict.fromkeys(named + counting), key=lambda name: name in INDEX_NAMES)
        return [name for name in found if self.table[name].astype("string").is_unique]

    @cached_property
    def key_candidates(self) -> list[str]:
        """Also columns of text or whole numbers in which nearly all rows differ."""
        numbers = self.readings.numbers
        whole = (name for name, values in numbers.items() if not np.nan_to_num(values % 1).any())
        distinct = (
            n for n in whole if self.table[n].astype("string").nunique() >= 0.9 * len(self.ids)
        )
        return list(dict.fromkeys([*self.identifiers, *distinct]))

    def key_column(self, stated: str | None) -> str | None:
        column = None if stated is None else find_column(self.table, [stated])
        return next(iter(self.identifiers), self._name_column) if column is None else column

    @cached_property
    def _name_column(self) -> str | None:
        """The first of short text that tells all rows apart."""
        for name, values in self.readings.numbers.items():
            cells = self.table[name]
            if name not in self.text_columns and np.isnan(values).all() and cells.dtype == "string":
                lengths = cells.str.len()
                if lengths.min() > 0 and lengths.max() <= 80 and cells.is_unique:
                    return name
        return None

    def fit_encoder(self, image_size: int, pretrained: Pretrained | None) -> Encoder:
        def fit_files(files: Files, are_alone: bool) -> Encoder | None:
            if pretrained or are_alone:
                return files.fit_encoder(image_size, pretrained)
            log.warning(f"Warning: beside other columns, the {files.noun} need features=pretrained")
            return None

        return self._fitted(pretrained, fit_files)

    def rehearse(self, image_size: int) -> None:
        encoder = self._fitted(None, lambda files, _: files.rehearse(image_size))
        if isinstance(encoder, Columns) and encoder.columns:  # For its warnings about cells.
            replace(encoder, text=None)(self)

    def _fitted(
        self, pretrained: Pretrained | None, fit_files: Callable[[Files, bool], Any]
    ) -> Any:
        if (column := self.path_column) and not column.folder:
            column.warn_of_absence(self.path)
        files = self._learns_from_files
        if not (self.text_columns or files):
            refuse_pretrained(pretrained)
        file_columns = column.roles if column and files else {}
        fit = partial(fit_files, files) if files else None
        return fit_table(self, self.dialect, self.text_columns, file_columns, pretrained, fit)

    def encoder_for(self, backbone: Backbone) -> Encoder:
        if files := self._learns_from_files:
            log.info(f"Columns  model=pretrained uses only the {files.noun}")
            return files.encoder_for(backbone)
        if not self.text_columns:
            raise InputError(
                "model=pretrained takes images or text, and the table has none: see --text"
            )
        log.info(f"Columns  model=pretrained uses only the text in {listing(self.text_columns)}")
        return Tokens.fit(self, self.text_columns, backbone)

    def original(self) -> Original:
        return self.reread() if self.reread else super().original()

    def preview(self, row: int) -> Preview | None:
        if files := self._learns_from_files:
            return files.preview(row)
        cells = (str(self.table[name].iloc[row]) for name in self.text_columns)
        return without_html(" ".join(cells)) if self.text_columns else None

    def contents(self, rows: Sequence[int]) -> Iterator[bytes]:
        return by_value(self.table, self.readings.numbers, rows, self.reading.day_first)

    def other_contents(self, rows: Sequence[int], form: ContentForm) -> Iterator[bytes]:
        if form == ContentForm.AS_TYPED:
            return as_typed(self.table, self.readings.numbers, rows)
        if form == ContentForm.UNQUOTED:
            table = without_opening_quotes(self.table) if self.records is None else self.records
            return by_value(table, Readings(table).numbers, rows, self.reading.day_first)
        return by_value(self.table, self.readings.numbers, rows, not self.reading.day_first)

    def cells(self, rows: Sequence[int]) -> pd.DataFrame:
        if not len(rows):  # Only the names are wanted, and thousands of columns take time.
            return pd.DataFrame(np.empty((0, self.table.shape[1])), columns=self.table.columns)
        if isinstance(rows, range) and rows == range(len(self.ids)):
            return self.table
        return self.table.take(np.asarray(rows)).reset_index(drop=True)

    def as_texts(self, columns: list[str]) -> tuple[list[str], dict[int, str]]:
        """A lone text needs no particular name."""
        found = [find_column(self.table, [name]) for name in columns]
        if not columns or (None in found and self.table.shape[1] == 1):
            first = (self.opening or self).table
            found = [*(first.columns if first.shape[1] == 1 else wordy_columns(first))]
        if not found or None in found:
            raise InputError(
                f"this model takes text in the column(s) {listing(columns or ['text'], 20)}, "
                f"not among {listing(self.table.columns, 50)}"
            )
        cells = (self.table[name].astype("string").to_numpy(object, na_value="") for name in found)
        return [tidy_text(" ".join(row)) for row in zip(*cells, strict=True)], {}

    def as_array(self) -> np.ndarray:
        numbers = self.readings.numbers
        for name, values in numbers.items():
            gaps = np.isnan(values)
            words = spellings(self.table[name][gaps], values[gaps]) != "" if gaps.any() else gaps
            if words.sum() > len(gaps) / 2:
                raise InputError(f"this model takes numbers, and column {name!r} holds text")
        return np.array(list(numbers.values())).T

    def as_images(self) -> Any:
        return self.named_files.as_images() if self.named_files else super().as_images()

    def as_sounds(self) -> Sequence[Sound]:
        return self.named_files.as_sounds() if self.named_files else super().as_sounds()

    def as_table(self, names: list[str]) -> Self:
        """A model that read a tool's export as a plain table needs the tool's own columns.

        One that has learned from the times of stretches has heard whole recordings.
        """
        if (column := self.path_column) and set(column.times) & set(names):
            whole = replace(self)
            vars(whole)["path_column"] = column._replace(times=())
            return whole
        if self.records is None:
            return self
        own = [n for n in names if n in self.records and find_column(self.table, [n]) is None]
        return replace(self, table=self.table.join(self.records[own])) if own else self


@dataclass(frozen=True)
class _Chunks:
    file: TableFile
    reading: Reading
    path: Path
    reread: OriginalFile

    def __iter__(self) -> Iterator[TableRows]:
        first, opening = 1, None
        for table in self.file:
            index = pd.RangeIndex(first, first + len(table.cells))
            first = index.stop
            rows = TableRows.with_target(table, index, self.reading, self.path)
            yield replace(rows, opening=opening, reread=self.reread)
            opening = opening or rows


def _with_its_index(frame: pd.DataFrame) -> Original:
    is_plain = frame.index.equals(pd.RangeIndex(len(frame))) and not frame.index.name
    return Original(frame.reset_index(drop=is_plain or frame.index.name in frame.columns))


def refuse_pretrained(pretrained: Pretrained | None) -> None:
    if pretrained:
        raise InputError(
            "features=pretrained embeds images, text and audio, and these rows have none"
        )
