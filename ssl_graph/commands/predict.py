"""`ssl-graph predict`: a finished run's labels for new data."""

import logging
from pathlib import Path

from ssl_graph.commands.stored_run import parser_for, prepare_output
from ssl_graph.errors import InputError

log = logging.getLogger(__name__)


def main(arguments: list[str]) -> None:
    parser = parser_for("predict", "Label new data with a finished run.", ".csv")
    parser.add_argument(
        "data", metavar="DATA", type=Path, help="an image, a folder of them, a table or an .npz"
    )
    options = parser.parse_args(arguments)

    from ssl_graph.inputs.tabular.safe_csv import spreadsheet_csv
    from ssl_graph.learners.pipeline import load, predictions_for
    from ssl_graph.runs.atomic import write_atomically

    out = prepare_output(options.out, ".csv")
    if out.exists() and (out.resolve() == options.data.resolve() or not _holds_predictions(out)):
        raise InputError(
            f"--out {out} exists and holds more than earlier predictions: choose another"
        )
    model = load(
        options.run, pretrained=options.pretrained, allow_custom_code=options.allow_custom_code
    )
    table = predictions_for(model, options.data)
    write_atomically(out, spreadsheet_csv(table))
    log.info(f"Wrote {len(table):,} prediction(s) to {out}")


def _holds_predictions(path: Path) -> bool:
    """Whether the file is empty or an earlier output, with no row that is marked as given."""
    lines = path.read_text("utf-8-sig", errors="replace").strip().splitlines()
    is_ours = not lines or lines[0] == "id,label,confidence,source"
    return is_ours and not any(line.lower().endswith(",given") for line in lines)
