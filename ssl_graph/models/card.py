"""A model card: what an exported model was made from, and how far it can be trusted."""

from collections import Counter
from typing import Any

from tabulate import tabulate

from ssl_graph.embedding.hub import Weights
from ssl_graph.markdown import in_markdown
from ssl_graph.runs.folder import RunFolder
from ssl_graph.tasks.assessment import Assessment
from ssl_graph.tasks.intervals import CLASS_FIGURES, ClassFigures
from ssl_graph.tasks.task import Task, stored_assessment, task_in
from ssl_graph.tasks.verdict import figures_in_words, verdict


def model_card(
    folder: RunFolder, weights: list[Weights], columns: list[str], notes: list[str]
) -> str:
    """It names no person, file or row. An export of an export keeps the first one's account."""
    if folder.card.exists():
        account = folder.card.read_text("utf-8").partition("\n## This file")[0]
    else:
        account = _account(folder, weights, columns)
    return "\n\n".join([account.rstrip(), "## This file", *map(in_markdown, notes)]) + "\n"


def _account(folder: RunFolder, weights: list[Weights], columns: list[str]) -> str:
    result = folder.read_result()
    assessment, task = stored_assessment(folder), task_in(folder.read_settings())
    purpose = f"This model gives each row {task.gives}."
    if columns:
        purpose += f" It reads the columns {in_markdown(', '.join(columns))}."
    if question := result["config"]["dataset"].get("question"):
        purpose += f" The question about each row is “{in_markdown(question)}”."
    pretrained = " ".join(map(_credit, weights)) or "It uses no pretrained model."
    parts = [
        "# Model card",
        purpose,
        "\n".join(f"- {in_markdown(name)}" for name in result["classes"]),
        *_costs(result),
        "## Training",
        f"ssl-graph trained it with `method={result['config']['method']['name']}`. {pretrained}",
        *_sources(result, assessment),
        "## The run's accuracy",
        "These figures are of the run's own model. If this file holds a student in its place, the "
        "next section says what was measured of that.",
        *_accuracy(result, assessment, task),
        *_by_class(assessment.classes or {} if assessment else {}),
        "On rows that are unlike the training rows, it may be far less accurate.",
    ]
    return "\n\n".join(filter(None, parts))


def _credit(weights: Weights) -> str:
    name = weights.name if weights.revision else weights.folder.name
    return (
        f"It uses the pretrained model `{name}`, at the revision "
        f"`{weights.revision or 'unknown'}`. That model's own licence and limits apply."
    )


def _costs(result: dict[str, Any]) -> list[str]:
    pairs = zip(result["classes"], result.get("costs", ()), strict=False)
    return [
        f"A missed row of {in_markdown(name)} counts as {cost:g} other errors, and its labels "
        "allow for that."
        for name, cost in pairs
        if cost != 1
    ]


def _sources(result: dict[str, Any], assessment: Assessment | None) -> list[str]:
    if "train_rows" not in result:
        return ["The file that it was exported from has no account of its labels."]
    text = (
        f"It learned from {result['train_rows']:,} rows, of which {result['train_labels']:,} had a "
        "label."
    )
    if noise := result["config"].get("split", {}).get("label_noise"):
        text += f" As an experiment, {noise:.0%} of those labels were made wrong."
    if assessment is None:
        return [text]
    if origins := [f"{n:,} from {name}" for name, n in assessment.origins.items() if n]:
        text += f" The labels are {', '.join(origins)}."
    return [text] + [
        f"{count} voter(s) also taught it with {kind} rows, which were never taken as truth."
        for kind, count in Counter(voter.called for voter in assessment.voters).items()
    ]


def _accuracy(result: dict[str, Any], assessment: Assessment | None, task: Task) -> list[str]:
    if assessment and assessment.main_figure.value is not None:
        words = {*figures_in_words(assessment), "Groups"}
        said = verdict(assessment).items()
        lines = [f"- **{word}** {in_markdown(text)}." for word, text in said if word in words]
        return ["The round that trained it said this of the training data:", "\n".join(lines)]
    errors = {"test": result["test_error"], "validation": result["val_error"]}
    found = [
        f"On its {part} rows, its {task.error_title} is {error:.1f}%."
        for part, error in errors.items()
        if error is not None
    ]
    return found or ["Its accuracy was not measured."]


def _by_class(figures: dict[str, ClassFigures]) -> list[str]:
    if all(own.share is None for own in figures.values()):
        return []
    rows = [[in_markdown(name), *own.in_words()] for name, own in figures.items()]
    table = tabulate(rows, ["Class", *CLASS_FIGURES], "github", disable_numparse=True)
    return [table, "Brackets hold 90% intervals."]
