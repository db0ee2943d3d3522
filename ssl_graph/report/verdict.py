"""An assessment in words: the same on the terminal and in the report."""

from typing import Any


def with_interval(assessment: dict[str, Any], prefix: str = "") -> str:
    value, low, high = (assessment.get(prefix + key) for key in ("accuracy", "low", "high"))
    return "unknown" if value is None else f"{value:.1f}% (90% interval {low:.1f} to {high:.1f})"


def verdict(assessment: dict[str, Any]) -> dict[str, str]:
    """Sentences, by a word for each."""
    accuracy, balanced = with_interval(assessment), with_interval(assessment, "balanced_")
    if assessment["accuracy"] is not None:
        lines = {
            "Accuracy": f"{accuracy}, from {assessment['basis']}",
            "Balanced": f"accuracy {balanced}",
        }
        if assessment["balanced_accuracy"] is None:
            lines["Balanced"] += ": the rare classes have too few of those labels"
    else:
        advice = f"answers to {assessment['labels_needed']} more of the random questions would tell"
        lines = {"Accuracy": f"unknown: {assessment.get('obstacle') or advice}"}
    if count := assessment.get("skipped"):
        lines["Skipped"] = f"{count:,} random question(s), which count as errors at the lower end"
    if count := assessment.get("left_out"):
        lines["Left out"] = (
            f"your own {count:,} labels teach the model but do not measure it, since they look "
            "picked rather than drawn at random"
        )
    if "predicted" not in assessment:
        return lines

    total = sum(assessment["predicted"].values())
    if not assessment["calibrated"]:
        lines["Trust"] = (
            "confidence only ranks the rows. It is calibrated with method=auto and 30 labels, "
            "once the accuracy bears it out"
        )
    elif reliable := assessment["reliable"]:
        lines["Trust"] = (
            f"confidence is calibrated. {reliable['rows']:,} of {total:,} predictions reach "
            f"{reliable['confidence']:.2f}, and about 95% of those are right"
        )
    elif total:
        lines["Trust"] = "confidence is calibrated, but no level of it is yet shown to be 95% right"
    if (baseline := assessment["baseline"]) and assessment["accuracy"] is not None:
        lead, noise = baseline["lead"], "beyond" if baseline["beyond_noise"] else "within"
        lines["Baseline"] = (
            f"{abs(lead):.1f} points {'behind' if lead < 0 else 'ahead of'} {baseline['name']} "
            f"on the labels alone, which is {noise} the noise of {baseline['labels']:,} labels"
        )
    return lines
