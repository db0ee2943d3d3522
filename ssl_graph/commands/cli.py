"""The `ssl-graph` command. Each part imports what it needs, so that `--help` is quick."""

import io
import logging
import re
import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ssl_graph.commands.allocator import collect_garbage_seldom
from ssl_graph.commands.arguments import parse_command, parse_options, reading_keys, voter_keys
from ssl_graph.commands.exits import exit_codes
from ssl_graph.errors import InputError, require_extra
from ssl_graph.runs.log import logging_to_terminal

if TYPE_CHECKING:
    from ssl_graph.labeling.workspace import Workspace
    from ssl_graph.runs.rounds import LabelFolder

log = logging.getLogger(__name__)


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    command = parse_command(arguments[:1])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A class's name may not fit a code page.
    with exit_codes(), logging_to_terminal():
        if command == "train":
            from ssl_graph.commands import train

            train.main(arguments[1:])
        else:
            collect_garbage_seldom()
            actions: dict[str, Callable[[Namespace], None]] = {
                "demo": _demo,
                "label": _label,
                "serve": _serve,
                "history": _history,
                "revert": _revert,
                "rename": partial(_edit_classes, "rename"),
                "merge": partial(_edit_classes, "merge"),
                "split": partial(_edit_classes, "split"),
                "predict": _predict,
                "evaluate": _evaluate,
                "export": _export,
                "host": _host,
                "report": _report,
            }
            actions[command](parse_options(command, arguments[1:]))


def _workspace(given: Namespace, folder: "LabelFolder") -> "Workspace":
    from ssl_graph.labeling.workspace import Workspace

    reading = reading_keys(given) | {"target_column": given.target}
    about = given.overrides, given.config_dir, getattr(given, "questions", None), reading
    files = given.annotator_file, given.write
    workspace = Workspace(given.data, folder, *about, voter_keys(given), *files)
    workspace.add_labels(*given.labels)
    return workspace


def _demo(given: Namespace) -> None:
    from ssl_graph.commands.demo import write_examples

    write_examples(folder := given.out.expanduser())
    if not given.no_page:
        places = f"{folder.absolute()}/digits", f"--out={folder.absolute()}/digits_run"
        options = f"--classes={folder.absolute()}/digits.txt", f"--port={given.port}"
        _serve(parse_options("serve", [*places, *options, "features=gradients"]))


def _label(given: Namespace) -> None:
    from ssl_graph.runs.rounds import LabelFolder

    workspace = _workspace(given, LabelFolder(given.out))
    workspace.dry_run() if given.dry_run else workspace.round()


def _history(given: Namespace) -> None:
    from ssl_graph.labeling.history import COLUMNS, history
    from ssl_graph.reading.tables.safe_csv import spreadsheet_csv
    from ssl_graph.runs.atomic import write_atomically

    table = history(given.run)
    if given.out is None:
        shown = table.drop(columns=["chance", "check"]).loc[:, lambda t: (t != "").any()]
        log.info(shown.to_string(index=False) if len(table) else "No label has been given yet")
        return
    out = _prepare_output(given.out, ".csv")
    if (
        out.exists()
        and out.stat().st_size
        and ",".join(COLUMNS).encode() not in out.read_bytes()[:200]
    ):
        raise InputError(f"--out {out} holds something other than a history: choose another")
    write_atomically(out, spreadsheet_csv(table))
    log.info(f"Wrote {len(table):,} change(s) to {out}")


def _revert(given: Namespace) -> None:
    from ssl_graph.labeling.revert import revert

    revert(given.run, given.annotator, given.change, given.dry_run)


def _edit_classes(verb: str, given: Namespace) -> None:
    from ssl_graph.labeling.session import session_in

    getattr(session_in(given.run), verb)(*given.names)


def _serve(given: Namespace) -> None:
    from ssl_graph.page.guards import Place
    from ssl_graph.page.serving import serve

    if given.public_url and not re.fullmatch(r"https?://[^/?#\s]+[^?#\s]*", given.public_url):
        raise InputError(f"--public-url {given.public_url} must be like https://labels.example.org")
    if given.key and not given.certificate:
        raise InputError("--key goes with --certificate")
    place = Place(given.host, "https" if given.certificate else "http", given.public_url)
    about = given.port, given.annotator, given.certificate, given.key
    serve(partial(_workspace, given), given.out, place, *about)


def _loading(given: Namespace) -> dict[str, Any]:
    """The options of `load`. A worker may run in another folder."""
    paths = {key: getattr(given, key) for key in ("pretrained", "cache")}
    paths = {
        key: p and (Path(p).absolute() if key == "cache" or Path(p).exists() else p)
        for key, p in paths.items()
    }
    return paths | {"allow_custom_code": given.allow_custom_code}


def _predict(given: Namespace) -> None:
    from ssl_graph.models.drift import shifts
    from ssl_graph.models.parts import Job, has_parts, predict_parts
    from ssl_graph.models.pipeline import folder_of, load, reading_for
    from ssl_graph.models.writing import sort_files, write_predictions

    data, folder = given.data.expanduser(), given.copy_to or given.link_to
    out, write, is_one_file = _outputs_of_predict(given, data)
    model = load(given.run, **_loading(given))
    if given.probabilities or folder:
        model.require_classes("--probabilities" if given.probabilities else "sorting files")
    reading = reading_for(folder_of(given.run), reading_keys(given))
    if out and not is_one_file:
        job = Job(given.run.expanduser().absolute(), _loading(given), reading, given.probabilities)
        tally = predict_parts(job, model, data.absolute(), out.absolute(), given.cluster)
    elif has_parts(data, model) and not model.encoder.takes_text:
        raise InputError(f"{data} is a folder of tables, so --out must name a folder too")
    else:
        tally, placed = write_predictions(model, data, reading, out, given.probabilities, write)
        written = " and ".join(str(path) for path in (out, write) if path)
        log.info(f"Wrote {tally.rows:,} prediction(s) to {written}")
        if folder:
            sort_files(placed, folder.expanduser(), data, bool(given.link_to))
    for warning in shifts(tally, model.usual, model.classes).values():
        log.warning(f"Warning: {warning}")


def _outputs_of_predict(given: Namespace, data: Path) -> tuple[Path | None, Path | None, bool]:
    """The paths of --out and --write, and whether the predictions go into one file."""
    from ssl_graph.inputs.kinds import kind_of
    from ssl_graph.models.writing import holds_predicted_table, holds_predictions
    from ssl_graph.reading.table_writers import writable

    write = given.write and writable(given.write, data)
    if write and (given.cluster or not kind_of(data).has_columns):
        raise InputError("--write takes one table, and no cluster: use --out")
    if write and write.exists() and not holds_predicted_table(write):
        raise InputError(f"--write {write} holds more than earlier predictions: choose another")
    if given.out is None:
        if not write:
            raise InputError("say where the predictions go, with --out or --write")
        return None, write, True
    out = given.out.expanduser()
    if given.cluster or (not out.suffix and data.is_dir()):
        if given.copy_to or given.link_to or out.suffix.lower() == ".csv":
            raise InputError(
                "for predictions in parts, --out names a folder, and no files are sorted"
            )
        return out, None, False
    out = _prepare_output(out, ".csv")
    if out.exists() and (out.resolve() == data.resolve() or not holds_predictions(out)):
        raise InputError(f"--out {out} holds more than earlier predictions: choose another")
    if write and write.resolve() == out.resolve():
        raise InputError("--out and --write need two names")
    return out, write, True


def _host(given: Namespace) -> None:
    require_extra("serve", "hosting", "prometheus_client", "python_multipart")
    from ssl_graph.hosting.server import host
    from ssl_graph.models.pipeline import load

    host(partial(load, given.run, **_loading(given)), given.host, given.port)


def _evaluate(given: Namespace) -> None:
    from tabulate import tabulate

    from ssl_graph.models.evaluate import evaluate
    from ssl_graph.runs.atomic import write_json
    from ssl_graph.tasks.intervals import CLASS_FIGURES, ClassFigures, Figure

    out = given.out and _prepare_output(given.out, ".json")
    if out and out.exists() and out.stat().st_size and b'"skipped_rows"' not in out.read_bytes():
        raise InputError(f"--out {out} holds something other than earlier scores: choose another")
    model = given.pretrained, given.allow_custom_code
    scores = evaluate(
        given.run, given.data, given.target, given.labels, *model, **reading_keys(given)
    )
    log.info(f"{'Rows':18} {scores['rows']:,} scored, {scores['skipped_rows']:,} skipped")
    for name, score in scores.items():
        if isinstance(score, float) and not name.endswith(("_low", "_high")):
            figure = Figure.among(scores, name)
            text = f"{score:.2f}%" if figure.low is None else figure.in_full()
            title = name.replace("_", " ").capitalize().replace("f1", "F1").replace("R2", "R²")
            log.info(f"{title:18} {text}")
    if by_class := scores.get("classes"):
        rows = [[name, *ClassFigures(**own).in_words()] for name, own in by_class.items()]
        log.info(f"\n{tabulate(rows, ['class', *CLASS_FIGURES], disable_numparse=True)}")
        log.info("Brackets hold 90% intervals")
    for pair in scores.get("confused", [])[:5]:
        log.info("{labels:,} row(s) of {class!r} were taken for {taken_for!r}".format(**pair))
    if out:
        write_json(out, scores)


def _export(given: Namespace) -> None:
    from ssl_graph.models.export import export
    from ssl_graph.runs.packed import is_packed

    out = _prepare_output(given.out, ".zip", ".onnx")
    if out.suffix.lower() == ".zip" and out.exists() and out.stat().st_size and not is_packed(out):
        raise InputError(f"--out {out} holds something other than a model: choose another")
    export(given.run, out, given.pretrained, given.allow_custom_code, given.student, given.data)
    log.info(f"Wrote {out}")


def _report(given: Namespace) -> None:
    from ssl_graph.report.page import write_report

    log.info(f"Wrote {write_report(given.folder, given.baseline)}")


def _prepare_output(out: Path, *suffixes: str) -> Path:
    """The suffix keeps a slip of the hand from replacing an image, a model or a workbook."""
    out = out.expanduser()
    if out.suffix.lower() not in suffixes or out.is_dir():
        raise InputError(f"--out {out} must be a file whose name ends in {' or '.join(suffixes)}")
    out.parent.mkdir(parents=True, exist_ok=True)
    return out
