"""References in the formats RIS and PubMed, which are known by their first lines."""

import io
import logging
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from ssl_graph.errors import InputError, require_extra
from ssl_graph.reading.tables.names import fold, listing

TEXTS = ("title", "abstract", "keywords")  # The columns that a model reads.
RIS, PUBMED = "RIS", "PubMed"
_STARTS = {
    RIS: r"TY  - .*\s+[A-Z][A-Z0-9]  -",
    PUBMED: r"PMID- *\d+\s+[A-Z ]{4}-",
    "BibTeX": r"@[a-zA-Z]+\{[^,\s]*,\s+\w+ *=",
    "Web of Science": r"FN .*\s+VR 1",
    "EndNote": r"%0 .*\s+%[A-Z0-9] ",
}
_HEAD = 2000  # bytes. A database may put some lines of its own above the first reference.
# Each column, from the first of these fields that a reference has: rispy's, then PubMed's.
_FIELDS = {
    "pubmed_id": ["PMID"],
    "doi": ["doi", "LID"],
    "title": ["title", "primary_title", "TI", "BTI"],
    "abstract": ["abstract", "notes_abstract", "AB"],
    "keywords": ["keywords", "OT", "MH"],
    "authors": ["authors", "first_authors", "FAU", "AU"],
    "journal": ["journal_name", "secondary_title", "alternate_title3", "JT"],
    "year": ["year", "publication_year", "DP"],
    "label": ["label"],
}

log = logging.getLogger(__name__)


def bibliography_format(path: Path) -> str | None:
    with suppress(OSError), path.open("rb") as file:
        # The tags are ASCII, which every encoding spells so, but for the zeros of UTF-16.
        head = file.read(_HEAD).replace(b"\0", b"").decode("ascii", "ignore")
        lines = "\n".join(head.splitlines())
        return next((n for n, start in _STARTS.items() if re.search(f"(?m)^{start}", lines)), None)
    return None


def references_table(text: str, form: str, path: Path, expected: Collection[str]) -> pd.DataFrame:
    """A row for each reference. An `expected` field becomes a column too, under its own name."""
    if form not in (RIS, PUBMED):
        raise InputError(f"{path} holds references in the format of {form}: export them as RIS")
    require_extra("references", f"reading {path}", "rispy", "Bio")
    records = _ris(text) if form == RIS else _pubmed(text)
    used = {field for fields in _FIELDS.values() for field in fields}
    others = sorted({field for record in records for field in record} - used)
    wanted = {field: [field] for field in others if fold(field) in map(fold, expected)}
    if unused := [field for field in others if field not in wanted]:
        log.info(
            f"{path.name}: passed over the fields {listing(unused, 30)}. --target can name one"
        )
    columns = {
        name: [_first_of(fields, record) for record in records]
        for name, fields in (_FIELDS | wanted).items()
    }
    columns["year"] = [date[:4] for date in columns["year"]]
    columns["doi"] = ["".join(re.findall(r"10\.\d+/[^\s;]+", doi)[:1]) for doi in columns["doi"]]
    # A model's columns must be there, even where a new file has nothing for them.
    kept = {*TEXTS, *expected}
    return pd.DataFrame({n: cells for n, cells in columns.items() if any(cells) or n in kept})


def _ris(text: str) -> list[dict[str, Any]]:
    import rispy

    # rispy would join a reference that lacks its end to the next one, or drop it if it is the last.
    closed = re.sub(r"(?m)^(?=TY  - )", "ER  - \n", text) + "\nER  - \n"
    records = rispy.loads(re.sub(r"\n\s*\n", "\n", closed), enforce_list_tags=False)
    return [record.pop("unknown_tag", {}) | record for record in records]


def _pubmed(text: str) -> list[dict[str, Any]]:
    from Bio import Medline

    return [record for record in Medline.parse(io.StringIO(text)) if "PMID" in record]


def _first_of(fields: list[str], record: dict[str, Any]) -> str:
    value = next(filter(None, map(record.get, fields)), "")
    return "; ".join(filter(None, value)) if isinstance(value, list) else value
