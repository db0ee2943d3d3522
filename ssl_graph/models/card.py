"""A model card: what an exported model was made from, and how far it can be trusted."""

import json
from typing import Any

from tabulate import tabulate

from ssl_graph.embedding.hub import Weights
from ssl_graph.markdown import in_markdown
from ssl_graph.runs.folder import RunFolder
from ssl_graph.verdict import FIGURES, of_class, verdict

_SAID = ("Accuracy", "F1", "About", "Balanced", "Macro", "Groups")


def model_card(
    folder: RunFolder, weights: Weights | None, columns: list[str], notes: list[str]
) -> str:
    """It names no person, file or row. An export of an export keeps the first one's account."""
    if folder.card.exists():
        account = folder.card.read_text("utf-8").partition("\n## This file")[0]
    else:
        account = _account(folder, weights, columns)
    return "\n\n".join([account.rstrip(), "## This file", *map(in_markdown, notes)]) + "\n"


def _account(folder: RunFolder, weights: Weights | None, columns: list[str]) -> str:
    result = folder.read_result()
    told = json.loads(folder.assessment.read_bytes()) if folder.assessment.exists() else {}
    gives = "any number of these tags" if "thresholds" in result else "one of these classes"
    pretrained = "It uses no pretrained model."
    if weights:
        name = weights.name if weights.revision else weights.folder.name
        pretrained = (
            f"It uses the pretrained model `{name}`, at the revision "
            f"`{weights.revision or 'unknown'}`. That model's own licence and limits apply."
        )
    parts = [
        "# Model card",
        f"This model gives each row {gives}."
        + f" It reads the columns {in_markdown(', '.join(columns))}." * bool(columns),
        "\n".join(f"- {in_markdown(name)}" for name in result["classes"]),
        *_costs(result),
        "## Training",
        f"ssl-graph trained it with `method={result['config']['method']['name']}`. {pretrained}",
        *_sources(result, told),
        "## The run's accuracy",
        "These figures are of the run's own model. If this file holds a student in its place, the "
        "next section says what was measured of that.",
        *_accuracy(result, told),
        *_by_class(told.get("classes") or {}),
        "On rows that are unlike the training rows, it may be far less accurate.",
    ]
    return "\n\n".join(parts)


def _costs(result: dict[str, Any]) -> list[str]:
    pairs = zip(result["classes"], result.get("costs", ()), strict=False)
    return [
        f"A missed row of {in_markdown(name)} counts as {cost:g} other errors, and its labels "
        "allow for that."
        for name, cost in pairs
        if cost != 1
    ]


def _sources(result: dict[str, Any], told: dict[str, Any]) -> list[str]:
    if "train_rows" not in result:
        return ["The release that first exported it kept no account of its labels."]
    origins = ", ".join(f"{n:,} from {name}" for name, n in told.get("origins", {}).items() if n)
    lines = [
        f"It learned from {result['train_rows']:,} rows, of which {result['train_labels']:,} had a "
        f"label.{f' The labels are {origins}.' * bool(origins)}"
    ]
    kinds = [voter["called"] for voter in told.get("voters", [])]
    return lines + [
        f"{kinds.count(kind)} voter(s) also taught it with {kind} rows, which were never taken as "
        "truth."
        for kind in dict.fromkeys(kinds)
    ]


def _accuracy(result: dict[str, Any], told: dict[str, Any]) -> list[str]:
    if told.get("accuracy") is not None:
        said = verdict(told).items()
        lines = [f"- **{word}** {in_markdown(text)}." for word, text in said if word in _SAID]
        return ["The round that trained it said this of the training data:", "\n".join(lines)]
    errors = {"test": result["test_error"], "validation": result["val_error"]}
    found = [
        f"On its {n} rows, it is {100 - e:.1f}% right." for n, e in errors.items() if e is not None
    ]
    return found or ["Its accuracy was not measured."]


def _by_class(figures: dict[str, Any]) -> list[str]:
    if all(own[key] is None for own in figures.values() for key in FIGURES):
        return []
    rows = [
        [in_markdown(name), *(of_class(own, key) for key in FIGURES)]
        for name, own in figures.items()
    ]
    table = tabulate(rows, ["Class", *FIGURES], "github", disable_numparse=True)
    return [table, "Brackets hold 90% intervals."]
