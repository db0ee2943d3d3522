"""An assessment in words: the same on the terminal, on the page and in the report."""

from collections.abc import Mapping

from ssl_graph.tasks.assessment import Assessment, Count, Outlook, Search, Team, Voter
from ssl_graph.tasks.intervals import ClassFigures, Figure
from ssl_graph.tasks.share_words import of_all_rows, of_the_groups

_LITTLE = 0.5  # points
_FEW_WRONG = 20  # labels


def verdict(assessment: Assessment) -> dict[str, str]:
    """Sentences, each by the word that begins its line."""
    lines = figures_in_words(assessment)
    if assessment.skipped:
        lines["Skipped"] = (
            f"{assessment.skipped:,} random question(s) got no label, and count as errors at the "
            f"{assessment.main.worse_end} end"
        )
    if assessment.outdated:
        lines["Outdated"] = (
            f"{assessment.outdated:,} label(s) no longer measure the model, because you have since "
            "labeled many rows of your choice, or added many to the data"
        )
    if split := assessment.split:
        lines["Split"] = (
            f"{split.name!r} is too common for the {split.labels:,} labels before its first to "
            "have missed it by chance, so those no longer measure anything. Correct the ones that "
            "belong to it, or answer more random questions"
        )
    if assessment.predicted:
        lines["Shares"] = of_all_rows(assessment)
    for shares in assessment.shares:
        lines[f"By {shares.by}:"] = of_the_groups(shares)
    lines |= _of_the_data(assessment)
    if assessment.left_out:
        lines["Left out"] = (
            f"Your own {assessment.left_out:,} labels teach the model but do not measure it, since "
            "they look picked rather than drawn at random, or came after you could see predictions"
        )
    if weakest := _weakest(assessment.classes or {}):
        lines["Weakest"] = weakest
    if assessment.predicted is not None:
        lines |= assessment.trust()
    if assessment.outlook:
        lines["Outlook"] = _of_further_answers(assessment.outlook, assessment.main.name)
    return lines


def figures_in_words(assessment: Assessment) -> dict[str, str]:
    """The verdict's first sentences, which state how good the model is."""
    word, figure = assessment.main.word, assessment.main_figure
    if figure.value is None:
        needed = assessment.labels_needed or "some"
        advice = f"answers to {needed} more of the random questions would tell"
        lines = {word: f"is unknown: {assessment.obstacle or advice}"}
        if assessment.like_labeled:
            figure = Figure.among(assessment.like_labeled, assessment.main.key)
            lines["About"] = f"On new rows like the labeled ones, expect {figure.in_full()}"
        return lines
    lines = {word: f"is {figure.in_full()}, from {assessment.basis}", "About": _about(assessment)}
    return lines | assessment.further_figures()


def opinions_in_words(opinions: Mapping[str, str]) -> str:
    return "; ".join(f"{who}: {label}" for who, label in opinions.items())


def _about(assessment: Assessment) -> str:
    rows = (
        f"the {assessment.rows:,} {assessment.open_rows}" if assessment.rows else "rows like those"
    )
    text = f"It describes {rows}, and measures agreement with your labels"
    if assessment.probably_wrong:
        text += ". Some of those are probably wrong, so the model may be better than it seems"
    if commonest := assessment.commonest:
        score = f"{commonest.low:.0f} to {commonest.high:.0f}%"
        text += f". Always answering {commonest.name!r} would score {score}"
    return text


def _of_the_data(assessment: Assessment) -> dict[str, str]:
    lines, copies, groups = {}, assessment.duplicates, assessment.groups
    if copies.sets:
        lines["Copies"] = (
            f"{copies.rows:,} rows form {copies.sets:,} set(s) of duplicates, which duplicates.csv "
            "lists. Each set is asked about once"
        )
    name = assessment.main.name
    if groups and assessment.new_groups:
        figure = Figure.among(assessment.new_groups, assessment.main.key)
        lines["Groups"] = f"On new groups that have no label, the {name} is {figure.in_full()}"
    elif groups:
        lines["Groups"] = (
            f"{groups.labeled:,} of {groups.all:,} groups have a label. The accuracy on new ones "
            "takes 10 random answers in three groups, and a method that is no network"
        )
    elif copies.are_many:
        lines["Groups"] = (
            f"On new data the {name} is unknown, and may be far worse, since so many rows have "
            "copies. If rows belong together, as one patient's do, --group would tell"
        )
    if (wrong := assessment.wrong_labels) and _is_worth_a_line(wrong, assessment.probably_wrong):
        lines["Wrong"] = (
            f"About {wrong.count:,} of your labels look wrong (90% interval {wrong.low:,} to "
            f"{wrong.high:,})"
        )
        if assessment.unproven:
            lines["Wrong"] += ". A wrong prediction that you have confirmed cannot show here"
    if assessment.voters:
        lines["Voters"] = _of_the_voters(assessment.voters, assessment.voted_share)
    if assessment.team:
        lines["Team"] = _of_the_team(assessment.team)
    if assessment.find:
        lines["Found"] = _of_the_search(assessment.find)
    return lines


def _is_worth_a_line(wrong: Count, probably_wrong: int) -> bool:
    """A model leaves room for a few wrong labels among clean ones too."""
    return wrong.count >= (1 if probably_wrong or wrong.low else _FEW_WRONG)


def _of_further_answers(outlook: Outlook, name: str) -> str:
    gain = f"about {outlook.gain:.1f} points of {name}"
    text = f"{outlook.answers} more answers are likely to add {gain}"
    if outlook.gain < _LITTLE:
        text += ", so go on only for narrower intervals"
    if outlook.answers_for_trust:
        text += (
            f". About {outlook.answers_for_trust:,} more would show whether the surest "
            f"{outlook.rows:,} predictions are safe to accept"
        )
    return text


def _of_the_voters(voters: list[Voter], share: float) -> str:
    are_several = len(voters) > 1
    called = " or ".join(sorted({voter.called for voter in voters}))
    text = (
        f"{len(voters):,} {'voters vote' if are_several else 'voter votes'} on {share:g}% of the "
        f"rows. Such rows are {called}: they teach the model, and never count as answers"
    )
    if idle := [voter.name for voter in voters if not voter.rows]:
        text += f". {len(idle):,} of the voters cast no vote, such as {idle[0]!r}"
    if measured := [voter for voter in voters if voter.accuracy is not None]:
        worst = min(measured, key=lambda voter: voter.high or 0)
        which = f"The weakest, {worst.name!r}, scores" if are_several else "Its accuracy is"
        text += f". {which} {worst.accuracy_in_words()}"
    if are_several:
        text += ". The report has each voter"
    return text


def _of_the_team(team: Team) -> str:
    text = f"{len(team.people):,} annotator(s) share {team.shared_rows:,} row(s)"
    if team.alpha is not None:
        text += f", on which Krippendorff's alpha is {team.alpha:.2f} (1 is full agreement)"
    if team.disputed_rows:
        text += (
            f". {team.disputed_rows:,} disputed row(s) wait for you to settle them in disputes.csv"
        )
    return text


def _of_the_search(search: Search) -> str:
    if search.remaining is not None:
        interval = f"90% interval {search.low:,} to {search.high:,}"
        outlook = f"About {search.remaining:,} like them remain ({interval})"
    elif search.found:
        outlook = "It is too early to say how many remain"
    else:
        outlook = "The search starts once one has, so check its spelling"
    return f"{search.found:,} row(s) have the label {search.name!r}. {outlook}"


def _weakest(classes: dict[str, ClassFigures]) -> str:
    lowest = {
        name: min(own.precision, own.recall)
        for name, own in classes.items()
        if own.precision is not None and own.recall is not None
    }
    if not lowest:
        return ""
    name = min(lowest, key=lowest.__getitem__)
    precision, recall, _ = classes[name].in_words()
    text = f"{name!r} has precision {precision} and recall {recall}"
    if unknown := [each for each in classes if each not in lowest]:
        text += f", and {len(unknown):,} class(es) cannot be measured yet, such as {unknown[0]!r}"
    return f"{text}. The report has every class"
