"""A kind of voter in one file: `--endings FILE` has a class for each last word of a message."""

import numpy as np

from ssl_graph.labeling.record import VOTER_DATA
from ssl_graph.labeling.voters.voter import Ballot, Voter, VoterFile, VoterKind, table_of
from ssl_graph.runs.journal import Entry


class Endings(VoterKind):
    name = "ending"
    called = "ending-labelled"

    def read(self, given, source, labels):
        table = table_of(given, "endings", ["word", "label"], source.reading)
        classes = dict(zip(table["word"], table["label"], strict=True))
        return VoterFile(list(classes.values()), [Entry(VOTER_DATA, self.name, classes)])

    def vote(self, corpus, labels, task):
        classes = labels.voters[VOTER_DATA].get(self.name)
        if classes is None:
            return Ballot()
        rows = np.arange(len(corpus.x))
        words = [message.split()[-1] for message in corpus.source.cells(rows)["message"]]
        votes = [labels.present(classes[word]) if word in classes else "" for word in words]
        return Ballot([Voter("the last word", self, rows, np.array(votes, object))])


KIND = Endings()
