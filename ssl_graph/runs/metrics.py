"""A run's curves: metrics.csv, mirrored to W&B or TensorBoard."""

import csv
import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ssl_graph.errors import InputError, refusing
from ssl_graph.runs.atomic import write_atomically

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, float]
SCORES = ("error", "balanced_accuracy", "macro_f1", "calibration_error")  # After val_ and test_.


class MetricsLog:
    """One row for each logged step. Checkpoints hold `rows`, so a resume can restore the file."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self.tracker: Any = None  # It gets each new row too.
        self.rows: list[Row] = []
        self._columns: list[str] = []

    def restore(self, rows: list[Row]) -> None:
        self.rows = list(rows)
        self._columns = list(dict.fromkeys(key for row in rows for key in row))
        if self.path:
            write_atomically(self.path, self._as_csv(self.rows, header=True))

    def add(self, row: Row) -> None:
        self.rows.append(row)
        if row.keys() - self._columns:
            self.restore(self.rows)
        elif self.path:
            with self.path.open("ab") as file:
                file.write(self._as_csv([row], header=False))
        if self.tracker:
            self.tracker.log(row)

    def _as_csv(self, rows: list[Row], header: bool) -> bytes:
        text = io.StringIO()
        writer = csv.DictWriter(text, self._columns, lineterminator="\n")
        if header:
            writer.writeheader()
        writer.writerows({key: f"{value:.9g}" for key, value in row.items()} for row in rows)
        return text.getvalue().encode()


def read_metrics(path: Path, finished: bool) -> "pd.DataFrame":
    import pandas as pd

    # A run that is still going, or was killed, may have written half a line.
    content = path.read_bytes()
    whole_lines = content if finished else content.rpartition(b"\n")[0]
    with refusing(f"{path} is not as ssl-graph wrote it", ValueError):
        metrics = pd.read_csv(io.BytesIO(whole_lines.strip() or b"step"), dtype=float)
    if "step" not in metrics:
        raise InputError(f"{path} is not as ssl-graph wrote it: it has no column step")
    return metrics
