"""The sections of a `label` run's page that tell a practitioner how far to trust it."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from ssl_graph.report.classes import class_section
from ssl_graph.report.parts import Cell, Chart, Gallery, Section, Table
from ssl_graph.report.shares import share_sections
from ssl_graph.report.sketches import against_answers, bars, calibration
from ssl_graph.runs.thumbnails import ShownTheme, Thumbnail, Thumbnails
from ssl_graph.tasks.assessment import Assessment, Team, Voter
from ssl_graph.tasks.intervals import CLASS_FIGURES, ClassFigures
from ssl_graph.tasks.verdict import opinions_in_words, verdict


def headline(assessment: Assessment) -> dict[str, str]:
    return {title: assessment.figure(key).in_full() for title, key in assessment.headline.items()}


def sections(assessment: Assessment, thumbnails: Thumbnails) -> list[Section]:
    lines: list[list[Cell]] = [["Warning", warning] for warning in assessment.warnings]
    lines += [[word, sentence] for word, sentence in verdict(assessment).items()]
    found = [Section("How good it is", [Table(None, "", [], lines)])]
    found += share_sections(assessment)
    if assessment.classes:
        found.append(_each_class(assessment.classes))
    if assessment.voters:
        found.append(_voters(assessment.voters))
    if assessment.team:
        found.append(_team(assessment.team))
    if assessment.predicted is None:
        return [*found, _themes(thumbnails.themes)]
    return [
        *found,
        _predicted(assessment, assessment.predicted),
        _confusion(assessment, list(assessment.predicted)),
        _listed(
            "Doubtful labels",
            "With its own label hidden, the model suggested another for each of these rows. The "
            "confidence is that in the given one. label_check.csv has them all.",
            assessment.doubtful_labels,
            thumbnails.doubtful,
        ),
        _listed(
            "Strangers",
            f"{assessment.unfamiliar_rows:,} rows are unusually far from every labeled one, so "
            "no label may fit them. These are the least familiar.",
            assessment.strangers,
            thumbnails.strangers,
        ),
        _themes(thumbnails.themes),
        _choices(assessment),
    ]


def _themes(themes: Sequence[ShownTheme]) -> Section:
    section, rows = Section("Themes"), list[list[Cell]]()
    for number, theme in enumerate(themes, 1):
        words, ids = ", ".join(theme.words), ", ".join(theme.ids)
        classes = ", ".join(f"{name} ({count:,})" for name, count in theme.classes.items())
        rows.append([number, theme.size, words, classes, ids])
        if theme.typical:
            title = f"Theme {number}: {words}" if words else f"Theme {number}"
            section.galleries.append(Gallery(title, {"typical": theme.typical}))
    if rows:
        heads = ["theme", "rows", "telling words", "labels so far", "typical rows"]
        section.tables.append(Table(None, "", heads, rows))
        section.note = (
            "Groups of similar rows, found without the labels. themes.csv has each row's."
        )
    return section


def _each_class(classes: dict[str, ClassFigures]) -> Section:
    rows: list[list[Cell]] = [[name, *own.in_words()] for name, own in classes.items()]
    note = (
        "Precision is how many of the rows that were given a class have it, and recall how many "
        "that have it were given it. The share is of all rows. Brackets hold 90% intervals."
    )
    return Section("Each class", [Table("classes", "", ["class", *CLASS_FIGURES], rows)], note=note)


def _voters(voters: list[Voter]) -> Section:
    rows: list[list[Cell]] = [
        [v.name, v.called, v.coverage, v.conflicts, v.overruled, v.accuracy_in_words()]
        for v in voters
    ]
    heads = ["voter", "its rows are", "coverage %", "conflicts %", "overruled", "accuracy"]
    note = (
        "A conflict is a vote that another voter contradicts, and a vote is overruled if an answer "
        "does. The accuracy rests on the random questions and your own labels, since the other "
        "questions seek out errors. Brackets hold 90% intervals."
    )
    return Section("Voters", [Table("voters", "", heads, rows)], note=note)


def _team(team: Team) -> Section:
    heads = ["annotator", "answers", "shared", "agreed"]
    rows: list[list[Cell]] = [
        [who, own.answers, own.shared, own.agreed] for who, own in team.people.items()
    ]
    tables = [Table("annotators", "Each person's rows.", heads, rows)]
    if team.disputes:
        rows = [[each.id, opinions_in_words(each.answers)] for each in team.disputes]
        caption = "Disputes to settle. disputes.csv has them all."
        tables.append(Table(None, caption, ["id", "answers"], rows))
    note = "A row is shared if someone else answered it too, and agreed if nobody differs."
    return Section("Annotators", tables, note=note)


def _predicted(assessment: Assessment, counts: dict[str, int]) -> Section:
    rows: list[list[Cell]] = [[name, count] for name, count in counts.items()]
    caption = "The predicted classes of the unlabeled rows. As shares, these counts are biased."
    section = Section("Predictions")
    if rows:
        section.tables.append(Table("predicted", caption, ["class", "rows"], rows))
    if assessment.pairs:
        caption = "Held-out predictions against the answers. Hard questions make it look worse."
        section.charts.append(Chart("answers", caption, against_answers(assessment.pairs)))
    if assessment.calibration:
        caption = "Calibration: how often held-out predictions were right, with their numbers."
        section.charts.append(Chart("calibration", caption, calibration(assessment.calibration)))
    return section


def _confusion(assessment: Assessment, classes: list[str]) -> Section:
    if not assessment.confusion:
        return Section("Classes")
    given, predicted, counts = np.array(assessment.confusion).T
    given, predicted = given.repeat(counts), predicted.repeat(counts)
    if assessment.is_of_test_set:
        return class_section(given, predicted, classes, "test")
    section = class_section(given, predicted, classes, "out-of-fold")
    section.note = (
        "All labels count here. Hard questions make it look worse, and picked cases better."
    )
    return section


def _listed(
    title: str, note: str, lines: Sequence[BaseModel], pictures: Sequence[Thumbnail]
) -> Section:
    if pictures:
        return Section(title, galleries=[Gallery("", {"": list(pictures)})], note=note)
    if not lines:
        return Section(title)
    rows = [list(dict(line).values()) for line in lines]
    return Section(title, [Table(None, "", list(dict(lines[0])), rows)], note=note)


def _choices(assessment: Assessment) -> Section:
    section = Section("What it relies on")
    if assessment.blend:
        rows: list[list[Cell]] = [[name, 100 * weight] for name, weight in assessment.blend.items()]
        table = Table(None, "The members of the blend.", ["member", "weight %"], rows)
        section.tables.append(table)
    if assessment.columns:
        drawn = bars(assessment.columns, "share of the trees' gain, %")
        section.charts.append(Chart("columns", "The columns that matter most.", drawn))
    return section
