"""The page of a sweep, or of any folder with runs below it."""

from collections import Counter
from pathlib import Path
from typing import Any

from ssl_graph.report.comparisons import comparison_charts
from ssl_graph.report.parts import Cell, Page, Section, Table
from ssl_graph.report.settings import Setting, ranked_settings
from ssl_graph.runs.jobs import Job

_MEASURES = {"val_error": "validation error %", "test_error": "test error %", "seconds": "seconds"}


def sweep_page(path: Path, jobs: list[Job]) -> Page:
    settings = ranked_settings([job.result for job in jobs if job.result])
    headline = {"settings": str(len(settings))}
    headline |= {f"{status} runs": str(n) for status, n in Counter(j.status for j in jobs).items()}
    sections = [_missing(path, jobs)]
    if settings:
        sections += [
            Section("Settings", [_summary(settings)]),
            Section("Comparisons", charts=comparison_charts(settings)),
            Section("Runs", [_runs(settings)]),
        ]
    return Page(f"Sweep {path.name}", headline, sections)


def _summary(settings: list[Setting]) -> Table:
    rows: list[list[Cell]] = [
        [
            rank if setting.values("val_error") else None,
            *setting.keys.values(),
            len(setting.results),
            *map(setting.spread, _MEASURES),
        ]
        for rank, setting in enumerate(settings, start=1)
    ]
    caption = "Mean ± standard deviation over seeds, ranked by validation error."
    return Table("summary", caption, ["rank", *settings[0].keys, "runs", *_MEASURES.values()], rows)


def _runs(settings: list[Setting]) -> Table:
    def seeds(result: dict[str, Any]) -> list[int]:
        return [result["config"][key] for key in ("seed", "split_seed")]

    rows: list[list[Cell]] = [
        [*setting.keys.values(), *seeds(result), *(result[key] for key in _MEASURES)]
        for setting in settings
        for result in sorted(setting.results, key=seeds)
    ]
    header = [*settings[0].keys, "seed", "split_seed", *_MEASURES.values()]
    return Table("runs", "Every finished run.", header, rows)


def _missing(path: Path, jobs: list[Job]) -> Section:
    rows: list[list[Cell]] = [
        [job.folder.path.relative_to(path).as_posix(), job.status, job.reason]
        for job in jobs
        if job.result is None
    ]
    table = Table(None, "They are in no mean on this page.", ["folder", "state", "reason"], rows)
    return Section("Failed and unfinished jobs", [table] if rows else [])
