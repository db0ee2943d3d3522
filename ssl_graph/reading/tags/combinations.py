"""Telling classes that are really sets of tags."""

import re
from collections.abc import Collection
from itertools import combinations


def tags_warning(classes: Collection[str]) -> str | None:
    """A message, if the classes look like combinations of tags."""

    def tags(name: str, separators: str) -> frozenset[str]:
        return frozenset(tag.strip() for tag in re.split(separators, name.casefold())) - {""}

    # Words alone often recur, as in "very good" and "very bad", and so must show more.
    for separators, least in ((r"[,;|#+\[\]'\"]", 1), (" ", 2)):
        sets = {name: tags(name, separators) for name in list(classes)[:1000]}
        singles = {tag for each in sets.values() if len(each) == 1 for tag in each}
        examples = [name for name, each in sets.items() if len(each) > 1 and each <= singles]
        for (first, a), (second, b) in combinations(sets.items(), 2):
            if max(len(a), len(b)) > 1 and min(len(a), len(b)) >= least and (a <= b or b <= a):
                examples = [first, second]
                break
        if examples:
            return (
                f"the labels look multi-label, as sets of tags such as {str(examples[:2])[1:-1]}. "
                "Each set is taken for one class. For several tags a row, add --tags"
            )
    return None
