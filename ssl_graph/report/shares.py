"""The shares of --by: as shares.csv, and as the charts of the report and of the page."""

import pandas as pd

from ssl_graph.report.parts import Cell, Chart, Section, Table
from ssl_graph.report.sketches import Point, over_time, ranges
from ssl_graph.tasks.assessment import Assessment, Group, SharesBy
from ssl_graph.tasks.share_words import of_the_groups

_DRAWN_CLASSES, _DRAWN_GROUPS, _TOLD = 8, 30, 12
_MARKS = {1: " ▲", 0: "", -1: " ▼"}


def shares_table(assessment: Assessment) -> pd.DataFrame:
    rows = [
        [shares.by, group.name, name, *shares.figure_of(group, name), group.rows, group.answers]
        for shares in assessment.shares
        for group in shares.groups
        for name in group.classes
    ]
    measure = assessment.shares[0].measure if assessment.shares else "share"
    columns = ["by", "group", "class", measure, "low", "high", "rows", "answers"]
    return pd.DataFrame(rows, columns=columns).drop(columns=[] if assessment.classes else "class")


def share_sections(assessment: Assessment) -> list[Section]:
    """One for all rows, and one for each --by. The largest classes are drawn."""
    overall = assessment.shares_of_all_rows()
    largest = sorted(overall, key=lambda name: -(overall[name].value or 0))
    section = Section("Shares")
    if any(figure.value is not None for figure in overall.values()):
        points = [Point(name, overall[name]) for name in largest[:_DRAWN_GROUPS]]
        caption = "The classes' shares of all rows, with 90% intervals."
        if len(largest) > _DRAWN_GROUPS:
            caption += f" These are the largest {_DRAWN_GROUPS} of {len(largest):,}."
        section.charts.append(Chart("shares", caption, ranges(points)))
    numbered = enumerate(assessment.shares, start=1)
    return [
        section,
        *(_by(shares, largest[:_DRAWN_CLASSES], number) for number, shares in numbered),
    ]


def _by(shares: SharesBy, classes: list[str], number: int) -> Section:
    groups, title = shares.groups, f"{shares.measure.capitalize()}s by {_in_words(shares)}"
    classes = classes or list(groups[0].classes)
    note = f"{of_the_groups(shares, _TOLD)}."
    if not any(map(shares.knows, groups)):
        return Section(title, note=note)
    note += " Lines and brackets are 90% intervals. ▲ and ▼ mark a difference from the other rows."
    if shares.is_time:
        drawn, draw = [group for group in groups if group.name[0].isdigit()], over_time
    else:
        largest = sorted(groups, key=lambda group: -group.rows)[:_DRAWN_GROUPS]
        drawn, draw = [group for group in groups if group in largest], ranges
    if len(drawn) < len(groups):
        note += f" The charts have {len(drawn):,} of the {len(groups):,} groups."
    if len(classes) < len(groups[0].classes):
        note += f" The {len(classes)} largest classes are shown, and shares.csv has them all."

    charts = []
    for place, name in enumerate(classes, start=1):
        points = [_point(shares, group, name) for group in drawn]
        caption = f"The {shares.measure} of {name!r}, by {_in_words(shares)}."
        charts.append(Chart(f"shares-{number}-{place}", caption, draw(points)))
    rows: list[list[Cell]] = [
        [group.name, group.rows, group.answers, *(_cell(shares, group, name) for name in classes)]
        for group in groups
    ]
    table = Table(None, "Each group.", [shares.by, "rows", "random answers", *classes], rows)
    return Section(title, [table], charts, note=note)


def _in_words(shares: SharesBy) -> str:
    column, _, period = shares.by.rpartition(":")
    return f"{period} of {column}" if column and shares.is_time else shares.by


def _point(shares: SharesBy, group: Group, name: str) -> Point:
    return Point(group.name, shares.figure_of(group, name), _MARKS[group.classes[name].differs])


def _cell(shares: SharesBy, group: Group, name: str) -> str:
    _, figure, mark = _point(shares, group, name)
    return (figure.briefly() + mark).replace(" ", "\N{NO-BREAK SPACE}")
