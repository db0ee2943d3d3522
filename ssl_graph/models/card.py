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
    return "\n\n".join([account.rstrip(), "## This file", *notes]) + "\n"


def _account(folder: RunFolder, weights: Weights | None, columns: list[str]) -> str:
    result = folder.read_result()
    told = json.loads(folder.assessment.read_bytes()) if folder.assessment.exists() else {}
    gives = "any number of these tags" if "thresholds" in result else "one of these classes"
    figures = told.get("classes") or {}
    rows = [
        [
            in_markdown(name),
            *(of_class(figures[name], k) for k in FIGURES if name in figures),
        ]
        for name in result["classes"]
    ]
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
        + " Brackets hold 90% intervals." * bool(figures)
        + f" It reads the columns {in_markdown(', '.join(columns))}." * bool(columns),
        tabulate(rows, ["Class", *FIGURES * bool(figures)], "github", disable_numparse=True),
        "## Training",
        f"ssl-graph trained it with `method={result['config']['method']['name']}`. {pretrained}",
        *_sources(result, told),
        "## Accuracy",
        *_accuracy(result, told),
        "On rows that are unlike the training rows, it may be far less accurate.",
    ]
    return "\n\n".join(parts)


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
