"""asked.json: how the labels came about, which decides what each says of the accuracy."""

from collections.abc import Iterable, Mapping

from ssl_graph.inputs.source import Source
from ssl_graph.runs.atomic import write_json
from ssl_graph.runs.formats import FORMAT, read_json
from ssl_graph.runs.rounds import LabelFolder


class Asked:
    """Rows are the source's. The file knows them by their content, so that they may move."""

    def __init__(self, source: Source, folder: LabelFolder) -> None:
        self._source, self._path, self._checks = source, folder.asked, dict[int, str]()
        stored = read_json(self._path, ("reasons",)) if self._path.exists() else {}
        self._reasons: dict[str, str] = stored.get("reasons", {})
        self._replaced: dict[str, str] = stored.get("replaced", {})
        self.doubted: dict[str, str] = stored.get("doubts", {})  # Never changed in place.

    def checks(self, rows: Iterable[int]) -> list[str]:
        rows = list(rows)
        if new := [row for row in rows if row not in self._checks]:
            self._checks.update(zip(new, self._source.checksums(new), strict=True))
        return [self._checks[row] for row in rows]

    def reasons(self, rows: Iterable[int]) -> list[str]:
        """Why each was last asked about, or "" for a label that the user brought."""
        return self._look_up(self._reasons, rows)

    def doubts(self, rows: Iterable[int]) -> list[str]:
        """The class that the model has suggested in place of each one's label, or ""."""
        return self._look_up(self.doubted, rows)

    def note(
        self, reasons: Mapping[int, str], doubts: Mapping[int, str], labeled: Iterable[int]
    ) -> None:
        """A copy of a `labeled` row is noted with its id, or that row would take its reason."""
        taken = set(self.checks(labeled))
        for row, check in zip(reasons, self.checks(reasons), strict=True):
            self._reasons[self._with_id(row) if check in taken else check] = reasons[row]
        self.doubted = dict(zip(self.checks(doubts), doubts.values(), strict=True)) | self.doubted
        self.save()

    def replaced(self, rows: Iterable[int]) -> list[str]:
        """The first label of each that has been changed on the page, or ""."""
        return self._look_up(self._replaced, rows)

    def note_replaced(self, labels: Mapping[int, str]) -> None:
        checks = self.checks(labels)
        self._replaced = dict(zip(checks, labels.values(), strict=True)) | self._replaced
        self.save()

    def rename(self, old: str, new: str, labels: Mapping[int, str]) -> None:
        """A doubt between two classes ends when they are merged."""
        pairs = zip(self.checks(labels), labels.values(), strict=True)
        ended = {check for check, label in pairs if {label, self.doubted.get(check)} == {old, new}}
        self.doubted = {
            check: new if name == old else name
            for check, name in self.doubted.items()
            if check not in ended
        }
        self.save()

    def save(self) -> None:
        noted = {"reasons": self._reasons, "doubts": self.doubted, "replaced": self._replaced}
        write_json(self._path, {"format": FORMAT, **noted})

    def _look_up(self, noted: dict[str, str], rows: Iterable[int]) -> list[str]:
        rows = list(rows)
        if not noted:
            return [""] * len(rows)
        pairs = zip(rows, self.checks(rows), strict=True)
        return [noted.get(self._with_id(row)) or noted.get(check, "") for row, check in pairs]

    def _with_id(self, row: int) -> str:
        return f"{self._checks[row]} {self._source.ids[row]}"
