"""A task in one file: a label is a rating such as ★★★, and a row gets its median rating."""

import numpy as np

from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.tasks.assessment import Assessment
from ssl_graph.tasks.decision import OneOf
from ssl_graph.tasks.intervals import stated, weighted_share
from ssl_graph.tasks.sample import fair_sample
from ssl_graph.tasks.task import Task


class StarParser(LabelParser):
    def key(self, label):
        """A rating may be typed with asterisks, and with hollow stars after it."""
        return super().key(label.replace("*", "★").rstrip("☆"))


class Median(OneOf):
    def likeliest(self, p):
        return (p.cumsum(axis=1) < 0.5).sum(axis=1)


class StarAssessment(Assessment):
    stars_off: float | None = None

    def further_figures(self):
        return {"Off": f"by {self.stars_off:.2f} stars on average"}


class Stars(Task):
    name = "stars"
    parser_type = StarParser
    assessment_type = StarAssessment
    gives = "one of these ratings"
    script_labels = "classes[(p.cumsum(axis=1) < 0.5).sum(axis=1)].tolist()"

    def decision(self, classes, costs, fitted):
        return Median(classes)

    def scores(self, decision, p, truth):
        return {"error": 100 * float(np.mean(decision.likeliest(p) != truth))}

    def assess(self, evidence):
        decision, p = evidence.decision, evidence.probabilities
        sample = fair_sample(evidence.held_out, evidence).counted
        steps = np.abs(decision.likeliest(sample.probabilities) - sample.labels)
        counts = decision.chosen(p[evidence.is_predicted]).sum(axis=0).tolist()
        return StarAssessment(
            **stated(weighted_share(steps == 0, sample.weights)),
            **sample.account(),
            stars_off=np.average(steps, weights=sample.weights),
            predicted=dict(zip(decision.classes, counts, strict=True)),
            warnings=[],
        )
