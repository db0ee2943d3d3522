"""The page of a sweep, or of any folder with runs below it."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ssl_graph.report.comparisons import comparison_charts
from ssl_graph.report.paired import paired_tables
from ssl_graph.report.parts import Cell, Page, Section, Table
from ssl_graph.report.settings import ABSENT, SEEDS, Setting, ranked_settings, setting_of
from ssl_graph.runs.jobs import Job

_MEASURES = {"val_error": "validation error %", "test_error": "test error %", "seconds": "seconds"}
_BALANCED = {
    "val_balanced_accuracy": "validation balanced accuracy %",
    "test_balanced_accuracy": "test balanced accuracy %",
}


def sweep_page(path: Path, found: list[Job]) -> Page:
    jobs = list(_each_seed_once(path, found))
    settings = ranked_settings([job.result for job in jobs if job.result])
    headline = {"settings": str(len(settings))}
    headline |= {f"{status} runs": str(n) for status, n in Counter(j.status for j in jobs).items()}
    sections = [_left_out(path, jobs)]
    is_long_tailed = any(_is_long_tailed(result) for one in settings for result in one.results)
    measures = _MEASURES | (_BALANCED if is_long_tailed else {})
    if settings:
        sections += [
            Section("Settings", [_summary(settings, measures)]),
            Section("Paired differences", paired_tables(settings)),
            Section("Comparisons", charts=comparison_charts(settings)),
            Section("Runs", [_runs(settings, measures)]),
            _further_differences(settings),
        ]
    return Page(f"Sweep {path.name}", headline, sections)


def _is_long_tailed(result: dict[str, Any]) -> bool:
    split, labels = (
        result["config"].get("split", {}),
        result["config"]["dataset"]["labels_per_class"],
    )
    ratios = {split.get(key, 1) for key in ("imbalance", "unlabeled_imbalance")}
    return isinstance(labels, list) or ratios != {1}


def _seeds(result: dict[str, Any]) -> list[int]:
    return [result["config"][key] for key in SEEDS]


def _each_seed_once(path: Path, jobs: list[Job]) -> Iterator[Job]:
    """Two sweeps may share a run, which would pass for a further seed."""
    firsts: dict[str, Job] = {}
    for job in jobs:
        run = job.result and repr((sorted(setting_of(job.result).items()), _seeds(job.result)))
        if run and (first := firsts.setdefault(run, job)) is not job:
            reason = f"The settings and seeds of {first.folder.path.relative_to(path).as_posix()}"
            yield Job(job.folder, "repeated", reason=reason)
        else:
            yield job


def _summary(settings: list[Setting], measures: dict[str, str]) -> Table:
    ranks: Counter[str | None] = Counter()
    rows: list[list[Cell]] = []
    for setting in settings:
        ranks[dataset := setting.keys.get("dataset")] += 1
        rank = ranks[dataset] if setting.values("val_error") else None
        # The errors come first, so that no width hides them.
        rows.append(
            [rank, *map(setting.spread, measures), len(setting.results), *setting.keys.values()]
        )
    ranked = any(row[0] for row in rows)
    caption = "Mean ± standard deviation over seeds, " + (
        "ranked by validation error." if ranked else "unranked for want of validation labels."
    )
    return Table("summary", caption, ["rank", *measures.values(), "runs", *settings[0].keys], rows)


def _runs(settings: list[Setting], measures: dict[str, str]) -> Table:
    rows: list[list[Cell]] = [
        [*(result.get(key) for key in measures), *_seeds(result), *setting.keys.values()]
        for setting in settings
        for result in sorted(setting.results, key=_seeds)
    ]
    header = [*measures.values(), *SEEDS, *settings[0].keys]
    return Table("runs", "Every finished run.", header, rows)


def _further_differences(settings: list[Setting]) -> Section:
    def listed(setting: Setting) -> str:
        return ", ".join(
            f"{key}={value}"
            for key, value in setting.implied.items()
            if not key.endswith("_target_") and (value != ABSENT or "." not in key)
        )

    rows: list[list[Cell]] = [[one.name(), text] for one in settings if (text := listed(one))]
    table = Table(None, "Keys that vary only along with a choice.", ["setting", "keys"], rows)
    return Section("Further differences", [table] if rows else [])


def _left_out(path: Path, jobs: list[Job]) -> Section:
    rows: list[list[Cell]] = [
        [job.folder.path.relative_to(path).as_posix(), job.status, job.reason]
        for job in jobs
        if job.result is None
    ]
    table = Table(None, "They are in no mean on this page.", ["folder", "state", "reason"], rows)
    return Section("Jobs that do not count", [table] if rows else [])
