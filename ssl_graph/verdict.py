"""An assessment in words: the same on the terminal and in the report."""

from collections.abc import Mapping
from typing import Any

FIGURES = ("precision", "recall", "share")  # Of a class.


def main_figure(assessment: dict[str, Any]) -> dict[str, Any]:
    """The accuracy, or in its place the micro F1 of tags, with `low` and `high`."""
    figures = _figures(assessment, "micro_f1" if assessment.get("tags") else "accuracy")
    return dict(zip(("accuracy", "low", "high"), figures, strict=True))


def _figures(assessment: dict[str, Any], name: str) -> list[Any]:
    prefix = name.removesuffix("accuracy") if name.endswith("accuracy") else f"{name}_"
    return [assessment.get(key) for key in (name, f"{prefix}low", f"{prefix}high")]


def with_interval(assessment: dict[str, Any], name: str = "accuracy") -> str:
    value, low, high = _figures(assessment, name)
    return "unknown" if value is None else f"{value:.1f}% (90% interval {low:.1f} to {high:.1f})"


def verdict(assessment: dict[str, Any]) -> dict[str, str]:
    """Sentences, by a word for each."""
    accuracy, balanced = with_interval(assessment), with_interval(assessment, "balanced_accuracy")
    has_tags = assessment.get("tags")
    if has_tags and assessment.get("micro_f1") is not None:
        macro = with_interval(assessment, "macro_f1")
        lines = {
            "F1": f"is {with_interval(assessment, 'micro_f1')}, from {assessment['basis']}",
            "About": _about(assessment).replace("predicted rows", "rows without an answer"),
            "Macro": f"F1, in which each tag counts the same, is {macro}",
            "Exact": f"The share of rows whose tags are all right is {accuracy}",
        }
    elif assessment["accuracy"] is not None and not has_tags:
        lines = {
            "Accuracy": f"is {accuracy}, from {assessment['basis']}",
            "About": _about(assessment),
            "Balanced": f"accuracy is {balanced}",
        }
        if assessment["balanced_accuracy"] is None:
            lines["Balanced"] += ": some classes have too few of those labels, or too few rows left"
    else:
        needed = assessment["labels_needed"] or "some"
        advice = f"answers to {needed} more of the random questions would tell"
        lines = {
            "F1" if has_tags else "Accuracy": f"is unknown: {assessment.get('obstacle') or advice}"
        }
    if count := assessment.get("skipped"):
        lines["Skipped"] = (
            f"{count:,} random question(s) got no class, and count as errors at the lower end"
        )
    if count := assessment.get("outdated"):
        lines["Outdated"] = (
            f"{count:,} label(s) no longer measure the model, because you have since labeled many "
            "rows of your choice"
        )
    lines |= _of_the_data(assessment)
    if count := assessment.get("left_out"):
        lines["Left out"] = (
            f"Your own {count:,} labels teach the model but do not measure it, since they look "
            "picked rather than drawn at random, or came after you could see predictions"
        )
    if "predicted" not in assessment:
        return lines

    if weakest := _weakest(assessment.get("classes") or {}):
        lines["Weakest"] = weakest
    if has_tags:
        return lines
    total = sum(assessment["predicted"].values())
    if not assessment["calibrated"]:
        lines["Trust"] = (
            "The confidence only ranks the rows. With the default method, it becomes a probability "
            "once 30 labels bear it out"
        )
    elif reliable := assessment["reliable"]:
        lines["Trust"] = (
            f"The confidence is calibrated. {reliable['rows']:,} of {total:,} predictions reach "
            f"{reliable['confidence']:.2f}, and at least 95% of those are right"
        )
    elif total:
        lines["Trust"] = "The confidence is calibrated, but no level is yet shown to be 95% right"
    if baseline := assessment["baseline"]:
        lead, noise = baseline["lead"], "beyond" if baseline["beyond_noise"] else "within"
        gap = f"{abs(lead):.1f} points {'behind' if lead < 0 else 'ahead of'} {baseline['name']}"
        noise = f"which is {noise} the noise of {baseline['labels']:,} labels"
        if assessment.get("is_voted"):
            lines["Helped"] = f"With the voters, the model is {gap}, {noise}"
        elif assessment["accuracy"] is not None:
            lines["Baseline"] = f"The model is {gap} on the labels alone, {noise}"
    elif assessment.get("is_voted"):
        lines["Helped"] = (
            "Whether the voters help is unknown until two classes have two labels each"
        )
    return lines


def of_class(figures: dict[str, Any], name: str) -> str:
    """A class's precision, recall or share."""
    value, low, high = (figures[name + end] for end in ("", "_low", "_high"))
    return "unknown" if value is None else f"{value:.0f}% ({low:.0f} to {high:.0f})"


def _about(assessment: dict[str, Any]) -> str:
    rows = assessment.get("rows")
    text = f"It describes the {rows:,} predicted rows" if rows else "It describes rows like those"
    text += ", and measures agreement with your labels"
    if count := assessment.get("probably_wrong"):
        text += f". {count:,} of your labels are probably wrong, so the true accuracy may be higher"
    if commonest := assessment.get("commonest"):
        text += ". Always answering {class!r} would score {low:.0f} to {high:.0f}%".format(
            **commonest
        )
    return text


def _of_the_data(assessment: dict[str, Any]) -> dict[str, str]:
    lines = {}
    if (copies := assessment.get("duplicates")) and copies["sets"]:
        lines["Copies"] = (
            "{rows:,} rows form {sets:,} set(s) of duplicates, which duplicates.csv lists. Each "
            "set is asked about once"
        ).format(**copies)
    if assessment.get("new_groups"):
        kind = "groups that have no label" if assessment.get("groups") else "rows without a copy"
        name, key = ("F1", "micro_f1") if assessment.get("tags") else ("accuracy", "accuracy")
        figure = with_interval(assessment["new_groups"], key)
        lines["Groups"] = f"On new {kind}, the {name} is {figure}"
    elif groups := assessment.get("groups"):
        lines["Groups"] = (
            "{labeled:,} of {all:,} groups have a label. The accuracy on new ones takes 10 random "
            "answers in three groups, and a method that is no network"
        ).format(**groups)
    if voters := assessment.get("voters"):
        lines["Voters"] = _of_the_voters(voters, assessment["voted_share"])
    if team := assessment.get("team"):
        lines["Team"] = _of_the_team(team)
    if find := assessment.get("find"):
        outlook = "It is too early to say how many remain"
        if find["remaining"] is not None:
            outlook = "About {remaining:,} like them remain (90% interval {low:,} to {high:,})"
        elif not find["found"]:
            outlook = "The search starts once one has, so check its spelling"
        lines["Found"] = ("{found:,} row(s) have the label {class!r}. " + outlook).format(**find)
    return lines


def in_words(opinions: Mapping[str, str]) -> str:
    return "; ".join(f"{who}: {label}" for who, label in opinions.items())


def of_voter(voter: dict[str, Any]) -> str:
    """Its accuracy."""
    text = "{accuracy:.0f}% ({low:.0f} to {high:.0f}) on {answers:,} answer(s)"
    return "unknown" if voter["accuracy"] is None else text.format(**voter)


def _of_the_voters(voters: list[dict[str, Any]], share: float) -> str:
    called = " or ".join(sorted({voter["called"] for voter in voters}))
    text = f"{len(voters):,} vote(s) on {share:g}% of the rows. Such rows are {called}: they teach "
    text = text.replace("vote(s)", "voter votes" if len(voters) == 1 else "voters vote")
    text += "the model, and never count as answers"
    if idle := [voter["name"] for voter in voters if not voter["rows"]]:
        text += f". {len(idle):,} of the voters cast no vote, such as {idle[0]!r}"
    if measured := [voter for voter in voters if voter["accuracy"] is not None]:
        worst = min(measured, key=lambda voter: voter["high"])
        which = "Its accuracy is" if len(voters) == 1 else f"The weakest, {worst['name']!r}, scores"
        text += f". {which} {of_voter(worst)}"
    return text + ". The report has each voter" * (len(voters) > 1)


def _of_the_team(team: dict[str, Any]) -> str:
    text = f"{len(team['people']):,} annotator(s) share {team['shared_rows']:,} row(s)"
    if team["alpha"] is not None:
        text += f", on which Krippendorff's alpha is {team['alpha']:.2f} (1 is full agreement)"
    if count := team["disputed_rows"]:
        text += f". {count:,} disputed row(s) wait for you to settle them in disputes.csv"
    return text


def _weakest(classes: dict[str, Any]) -> str:
    known = {
        n: each for n, each in classes.items() if None not in (each["precision"], each["recall"])
    }
    if not known:
        return ""
    name = min(known, key=lambda name: min(known[name]["precision"], known[name]["recall"]))
    figures = (f"{key} {of_class(known[name], key)}" for key in ("precision", "recall"))
    unknown = [each for each in classes if each not in known]
    others = (
        f", and {len(unknown):,} class(es) cannot be measured yet, such as {unknown[0]!r}"
        if unknown
        else ""
    )
    return f"{name!r} has {' and '.join(figures)}{others}. The report has every class"
