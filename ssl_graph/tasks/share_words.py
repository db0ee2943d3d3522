"""The classes' shares in words."""

from ssl_graph.tasks.assessment import Assessment, SharesBy

LEAST_IN_A_GROUP = 5  # A group's shares need so many random answers.
_NAMED = 4  # classes, or differences, in a line


def of_all_rows(assessment: Assessment) -> str:
    figures = assessment.shares_of_all_rows()
    known = [name for name, figure in figures.items() if figure.value is not None]
    if not known:
        return f"are unknown: {_what_would_tell(assessment)}. Counting predictions is biased"
    known.sort(key=lambda name: -(figures[name].value or 0))
    text = "of all rows are " + ", ".join(f"{n!r} {figures[n].briefly()}" for n in known[:_NAMED])
    if len(known) > _NAMED:
        text += f" and {len(known) - _NAMED:,} more in the report"
    if unknown := [name for name in figures if name not in known]:
        text += f". {len(unknown):,} new one(s), such as {unknown[0]!r}, need more random answers"
    if assessment.unproven:
        text += (
            f". The intervals allow for {assessment.unproven:,} label(s) that you chose with the "
            "predictions in view"
        )
    if not assessment.shares and assessment.predicted_rows:
        text += ". Counting predictions is biased, so use --by for a group's shares"
    return text


def _what_would_tell(assessment: Assessment) -> str:
    if assessment.unsorted:
        return "sorting the rows of the split class would tell"
    if assessment.unproven and not assessment.predicted_rows:
        return (
            f"you chose {assessment.unproven:,} labels with the predictions in view. If you have "
            "read each row, pass given_labels.csv to a new folder"
        )
    return "answers to more of the random questions would tell"


def subject(shares: SharesBy, name: str) -> str:
    """What a sentence calls one of a group's figures."""
    return repr(name) if shares.measure == "share" else f"the {shares.measure}"


def differences(shares: SharesBy) -> list[str]:
    """One for each share that differs from the other rows' beyond the noise."""
    return [
        f"{subject(shares, name)} is {'higher' if own.differs > 0 else 'lower'} in {group.name!r}, "
        f"at {shares.figure_of(group, name).briefly()}"
        for group in shares.groups
        for name, own in group.classes.items()
        if own.differs
    ]


def of_the_groups(shares: SharesBy, most: int = _NAMED) -> str:
    found, unknown = differences(shares), sum(not shares.knows(group) for group in shares.groups)
    text = "No group differs from the others beyond the noise"
    if unknown == len(shares.groups):
        text = "Nothing is known yet"
    elif found:
        text = f"Beyond the noise, {'; '.join(found[:most])}"
    if len(found) > most:
        text += f"; and {len(found) - most:,} more"
    if unknown:
        text += (
            f". For {unknown:,} of {len(shares.groups):,} groups, the {shares.measure}s take more "
            f"random answers: {LEAST_IN_A_GROUP} in each"
        )
    return text
