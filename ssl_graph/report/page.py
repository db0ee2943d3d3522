"""From a folder to its report.html, and to the page's charts and tables as files."""

import base64
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from ssl_graph.errors import InputError
from ssl_graph.report.parts import Page
from ssl_graph.report.run import run_page
from ssl_graph.report.sweep import sweep_page
from ssl_graph.report.tables import as_csv, as_latex, as_markdown, as_text
from ssl_graph.runs.atomic import write_atomically
from ssl_graph.runs.folder import REPORT_MARK, RunFolder
from ssl_graph.runs.jobs import find_jobs

_TABLE_FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}


def write_report(path: Path) -> Path:
    folder = RunFolder(path)
    if not folder.path.is_dir():
        raise InputError(f"there is no folder {path}")
    if folder.has_foreign_report():
        raise InputError(f"{folder.report} was not written by ssl-graph: move it out of the way")
    if folder.config.exists():
        page = run_page(folder)
    elif jobs := find_jobs(folder.path):
        page = sweep_page(folder.path, jobs)
    else:
        raise InputError(f"{path} is not a run's folder, and has none below it")

    folder.report_files.mkdir(exist_ok=True)
    for name, content in _files(page).items():
        write_atomically(folder.report_files / name, content)
    write_atomically(folder.report, _encoded(_html(page)))
    return folder.report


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
