"""Which of the folders above a file is its split, and which its class."""

import logging
import re
from collections import defaultdict

from ssl_graph.errors import InputError
from ssl_graph.reading.naming import Naming
from ssl_graph.reading.options import FOLDER_LAYOUTS, Reading
from ssl_graph.reading.tables.names import listing

_SPLITS = {
    **dict.fromkeys(("train", "training", "labeled", "labelled"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation", "holdout"), "test"),
}
_WORD = f"({'|'.join(_SPLITS)})"
_SPLIT_NAME = re.compile(rf"{_WORD}[-_ ]?(?:set|data|images?|imgs|split|\d+)?")  # test_set
_SPLIT_IN_NAME = re.compile(rf"(?<![a-z])(?<!no[tn][-_ ]){_WORD}(?![a-z])")  # cifar_test

Folders = tuple[str, ...]  # A chain: the folders above a file, from the top down.
Tops = dict[str, set[str]]  # Each folder at the top, with the folders directly in it.

log = logging.getLogger(__name__)


def split_named(folder: str, holds_folders: bool = True) -> str | None:
    """Return the split that a folder's name suggests, or None.

    A longer name, such as freight_train, suggests one only if the folder holds further folders.
    """
    name = folder.strip().lower()
    match = _SPLIT_NAME.fullmatch(name)
    if match is None and holds_folders:
        match = _SPLIT_IN_NAME.search(name)
    return _SPLITS[match[1]] if match else None


def place_folders(trees: set[Folders], reading: Reading) -> dict[Folders, tuple[str, str]]:
    """Return the split and the label of the files in each chain of folders."""
    chains = _without_doubled_splits(trees)
    while reading.layout is None and _has_wrapper(set(chains.values())):
        chains = {tree: chain[1:] for tree, chain in chains.items()}
    inside: Tops = defaultdict(set)
    for chain in chains.values():
        if chain:
            inside[chain[0]].update(chain[1:2])
    is_label = Naming.of(reading).key  # A folder such as "unlabeled" is neither split nor class.
    tops = {top: below for top, below in sorted(inside.items()) if is_label(top)}
    layout = reading.layout or _guess_layout(tops)
    if layout not in FOLDER_LAYOUTS:
        raise InputError(
            f"dataset.layout={layout}: folders have one of {', '.join(FOLDER_LAYOUTS)}"
        )
    classes = {name for top, below in tops.items() if split_named(top) for name in below}

    def place(chain: Folders) -> tuple[str, str]:
        first, second = (*chain, "", "")[:2]
        if first not in tops or layout == "class":
            return "train", first
        if layout == "class/split":
            return split_named(second) or "train", first
        if layout == "any/class":
            return "train", second
        split = split_named(first, holds_folders=bool(tops[first] or reading.layout))
        if split or not classes.isdisjoint(tops[first]):
            return split or "train", second
        return "train", first

    if reading.layout is None and layout == "split/class" and any(map(is_label, classes)):
        # `place` gives these their own name as a label.
        beside = [top for top in tops if place((top,))[1] and top not in classes]
        if beside:
            log.warning(
                f"Warning: {listing(beside)} beside the splits is read as a class. If it has no "
                "labels, name it with --unlabeled. If there are no splits, add dataset.layout=class"
            )
    return {tree: place(chain) for tree, chain in chains.items()}


def _without_doubled_splits(trees: set[Folders]) -> dict[Folders, Folders]:
    """Shorten train/train/cat to train/cat, since an archive often unpacks so."""
    splits = {tree[0] for tree in trees if tree and split_named(tree[0])}
    doubled = splits - {tree[0] for tree in trees if tree and tree[:1] != tree[1:2]}
    return {tree: tree[1:] if tree and tree[0] in doubled else tree for tree in trees}


def _has_wrapper(chains: set[Folders]) -> bool:
    """Whether one folder that is no split holds everything, in several folders of its own."""
    tops = {chain[:1] for chain in chains}
    below = {chain[1] for chain in chains if len(chain) > 1}
    return len(tops) == 1 and len(below) > 1 and not split_named(tops.pop()[0])


def _guess_layout(tops: Tops) -> str:
    """A name such as "valid" is a split only if the folders in it or beside it agree."""
    splits = [top for top, below in tops.items() if split_named(top, holds_folders=bool(below))]
    others = {top: below for top, below in tops.items() if top not in splits}
    second_level = set().union(*tops.values())
    if any(others.values()) and all(split_named(name, False) for name in second_level):
        return "class/split"
    if splits:
        if _are_splits(splits, others, tops):
            return "split/class"
        log.warning(
            f"{listing(splits)} is read as a class, like the folders beside it. "
            "If it is a split, add dataset.layout=split/class"
        )
    elif len(tops) > 1:
        common = set.intersection(*tops.values())
        if len(common) > 1:
            log.warning(
                f"Warning: {listing(tops)} are read as the classes, though each holds "
                f"{listing(sorted(common))}. If those are the classes, add dataset.layout=any/class"
            )
    return "class"


def _are_splits(splits: list[str], others: Tops, tops: Tops) -> bool:
    """Whether the folders that are named like splits are splits, given the `others` beside them."""
    kinds = set(map(split_named, splits))
    if not others or ("train" in kinds and len(kinds) > 1):
        return True
    for split in splits:
        below = tops[split]
        holds_its_neighbours = not below.isdisjoint(others)
        is_deeper = len(below) > 1 and not all(others.values())
        is_like_its_neighbour = bool(below) and "train" in kinds and [below] == [*others.values()]
        if holds_its_neighbours or is_deeper or is_like_its_neighbour:
            return True
    return False
