"""All voters of a record, and their votes on a corpus."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.data.votes import Votes
from ssl_graph.inputs.corpus import Corpus
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.order import row_keys
from ssl_graph.labeling.record import VOTES
from ssl_graph.labeling.voters.names import classes_in_words
from ssl_graph.labeling.voters.rules import TooSlow, rules_of
from ssl_graph.labeling.voters.voter import NAMES_KIND, RULE_KIND, Voter
from ssl_graph.tasks.task import NameVectors, Task


@dataclass(frozen=True, eq=False)
class Poll:
    rows: int
    classes: list[str]  # Every known one, with or without a vote.
    voters: list[Voter] = field(default_factory=list)  # With their votes on training rows.
    names: NameVectors | None = None
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, corpus: Corpus, labels: Labels, task: Task) -> Self:
        voters, warnings = [], []
        names = None
        if corpus.encoder.takes_phrases:
            names = task.name_vectors(classes_in_words(corpus, labels))
        if names and names.nearest_votes:
            vectors, start, _ = names
            nearest = (corpus.x[:, start : start + vectors.shape[1]] @ vectors.T).argmax(axis=1)
            rows, said = np.arange(len(nearest)), np.array(labels.classes, object)[nearest]
            voters.append(Voter("the nearest class name", NAMES_KIND, rows, said))
        for rule in rules_of(labels).values():
            try:
                rows = rule.rows(corpus)
            except TooSlow as error:
                warnings.append(f"{error}, so it does not vote")
                rows = np.zeros(0, int)
            voters.append(Voter(rule.name, RULE_KIND, rows, np.full(len(rows), rule.label, object)))
        for each in labels.voters[VOTES].values():
            voters.append(voter := _listed(each, corpus, labels))
            if lost := sum(map(len, each["votes"].values())) - len(voter.rows):
                warnings.append(
                    f"{lost:,} vote(s) of {voter.name!r} are for rows that have changed"
                )
        is_training = (corpus.splits == "train") & ~corpus.is_blank
        for number, (name, kind, rows, said) in enumerate(voters):
            counts = is_training[rows] & (said != "")
            voters[number] = Voter(name, kind, rows[counts], said[counts])
        return cls(len(is_training), list(labels.classes), voters, names, warnings[:5])

    @cached_property
    def cast(self) -> np.ndarray:
        """As `Votes.cast`, among `classes`."""
        cast = np.full((self.rows, len(self.voters)), UNLABELED, np.int16)
        for number, voter in enumerate(self.voters):
            cast[voter.rows, number] = pd.Index(self.classes).get_indexer(voter.labels)
        return cast

    @property
    def taught(self) -> list[str]:
        """The classes that a model can learn from the voters."""
        voted = {label for voter in self.voters for label in set(voter.labels)}
        return [name for name in self.classes if self.names or name in voted]

    def votes(self, classes: list[str]) -> Votes | None:
        """For a model of these classes. Names teach it through their vectors."""
        if not self.taught:
            return None
        numbers = np.r_[pd.Index(classes).get_indexer(self.classes), UNLABELED].astype(np.int16)
        cast = numbers[
            self.cast[:, [bool(len(v.rows)) and v.kind != NAMES_KIND for v in self.voters]]
        ]
        if self.names is None:
            return Votes(cast, len(classes))
        vectors, start, _ = self.names
        return Votes(cast, len(classes), vectors[[*map(self.classes.index, classes)]], start)


def _listed(stored: dict, corpus: Corpus, labels: Labels) -> Voter:
    if "keys" not in corpus.notes:
        corpus.notes["keys"] = row_keys(corpus.source)
    votes = stored["votes"]
    rows = corpus.notes["keys"].get_indexer([key for keys in votes.values() for key in keys])
    names = np.array([labels.present(label) or "" for label in votes], object)
    said = names.repeat([*map(len, votes.values())])
    return Voter(stored["name"], stored["kind"], rows[rows >= 0], said[rows >= 0])
