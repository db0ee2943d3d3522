"""From a folder to its report.html, and to the page's charts and tables as files."""

import base64
import logging
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from ssl_graph.errors import InputError
from ssl_graph.report.parts import Page
from ssl_graph.report.run import run_page
from ssl_graph.report.tables import as_csv, as_latex, as_markdown, as_text
from ssl_graph.runs.atomic import write_atomically
from ssl_graph.runs.folder import REPORT_MARK, RunFolder
from ssl_graph.runs.jobs import find_jobs

log = logging.getLogger(__name__)

_TABLE_FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}


def write_report(path: Path, baseline: Sequence[str] = ()) -> Path:
    """`baseline` names the settings of a sweep that the others are compared with."""
    folder = RunFolder(path)
    if not folder.path.is_dir():
        raise InputError(f"there is no folder {path}")
    if folder.report.exists() and not folder.holds_our_report():
        raise _not_ours(folder.report)
    jobs = find_jobs(folder.path)
    if folder.holds_a_run() or (folder.config.exists() and not jobs):
        if baseline:
            raise InputError(f"--baseline compares the runs of a sweep, and {path} is one run")
        page = run_page(folder)
        if jobs:
            log.warning(f"Warning: {path} is a run, so the {len(jobs)} below it are left out")
    elif jobs:
        from ssl_graph.report.sweep import sweep_page

        page = sweep_page(folder.path, jobs, baseline)
    else:
        raise InputError(f"{path} is not a run's folder, and has none below it")
    _replace_files(folder.report_files, _files(page))
    write_atomically(folder.report, _encoded(_html(page)))
    return folder.report


def _not_ours(path: Path) -> InputError:
    return InputError(f"{path} was not written by ssl-graph: move it out of the way")


def _replace_files(folder: Path, files: dict[str, bytes]) -> None:
    """A list of what we wrote tells the last report's files from those of the user."""
    listing = folder / ".written"
    folder.mkdir(exist_ok=True)
    ours = listing.read_text("utf-8", "replace").split() if listing.exists() else []
    present = {path.name for path in folder.iterdir()}
    if foreign := present.intersection(files).difference(ours):
        raise _not_ours(folder / min(foreign))
    for name in present.intersection(ours).difference(files):
        (folder / name).unlink()
    write_atomically(listing, "\n".join(files).encode())
    for name, content in files.items():
        write_atomically(folder / name, content)


def _files(page: Page) -> dict[str, bytes]:
    files = {f"{chart.name}.svg": chart.svg for part in page.sections for chart in part.charts}
    for table in (table for part in page.sections for table in part.tables if table.name):
        for suffix, render in _TABLE_FORMATS.items():
            files[f"{table.name}.{suffix}"] = _encoded(render(table))
    return files


def _html(page: Page) -> str:
    templates = Environment(
        loader=PackageLoader("ssl_graph.report", ""), autoescape=True, undefined=StrictUndefined
    )
    templates.filters |= {"text": as_text, "base64": lambda raw: base64.b64encode(raw).decode()}
    return templates.get_template("page.html").render(page=page, mark=REPORT_MARK)


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # A folder's name need not be valid text.
