"""The record beside a plain reference, under random use."""

import random
from collections import defaultdict
from contextlib import suppress
from copy import deepcopy
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import read, run
from workspaces import opened, type_into

from ssl_graph.labeling.class_edits import ClassEdits
from ssl_graph.labeling.migration import open_record
from ssl_graph.labeling.steps import Author
from ssl_graph.reading.tags.sets import TagSet
from ssl_graph.runs.rounds import LabelFolder

pytestmark = pytest.mark.usefixtures("in_scratch", "without_reports")
NAMES = ["ash", "birch", "cedar", "elm", "fir"]
PEOPLE = ["ann", "ben", "cy"]


class Reference:
    """What the record should hold. An answer is a dict: of the one class, or of each known tag."""

    def __init__(self):
        self.decided = {}  # By row. The later decision wins.
        self.opinions = defaultdict(dict)  # By row and person.
        self.overruled = defaultdict(dict)  # The opinions that a decision came after.

    def label(self, row):
        """What the decision and the later opinions agree on."""
        said = [a for who, a in self.opinions[row].items() if self.overruled[row].get(who) != a]
        values = defaultdict(set)
        for answer in [self.decided.get(row, {}), *said]:
            for question, value in answer.items():
                values[question].add(value)
        return {question: each.pop() for question, each in values.items() if len(each) == 1}

    def decide(self, row, answer):
        self.decided[row], self.overruled[row] = answer, dict(self.opinions[row])

    def add(self, row, answer):
        self.decide(row, self.label(row) | answer)

    def withdraw(self, who):
        for opinions in (*self.opinions.values(), *self.overruled.values()):
            opinions.pop(who, None)

    def rename(self, old, new):
        for answers in (self.decided, *self.opinions.values(), *self.overruled.values()):
            answers.update({key: {"": new} for key, each in answers.items() if each == {"": old}})


class Use:
    """Each public method does one thing to the folder, and the same to the reference."""

    def __init__(self, seed):
        self.random, self.has_key, self.has_tags = random.Random(seed), seed % 2 == 0, seed % 3 == 1
        self.whole = pd.DataFrame(np.random.default_rng(seed).normal(size=(60, 2))).round(4)
        self.whole = self.whole.add_prefix("x")
        if self.has_key:
            self.whole["item_id"] = [f"K{row + 10}" for row in range(60)]
        # Rows 0 and 1 are labeled in the data, so that there always are two classes, and all tags.
        self.whole["y"] = [";".join(NAMES) if self.has_tags else "oak", "pine"] + [""] * 58
        self.questions = [*NAMES, "pine"] if self.has_tags else [""]
        self.rows, self.expected = list(range(60)), Reference()
        self.files, self.copies, self.numbers = {}, [], count()
        self.repeat_the_command()

    def repeat_the_command(self):
        self.whole.loc[self.rows].to_csv("t.csv", index=False)
        people = [name for name in self.files if Path(name).stem in PEOPLE]
        options = {"overrides": [], "tags": True} if self.has_tags else {}
        others = [name for name in self.files if name not in people]
        self.page = opened("t.csv", *others, people=people, target_column="y", **options)
        self.undoable, exported = [], read("run/given_labels.csv")
        assert self._parsed(exported) == self._expected()
        if not self.has_tags:
            given = self._parsed(read("run/predictions.csv").query("source == 'given'"))
            assert given == {0: {"": "oak"}, 1: {"": "pine"}} | self._expected()

    def check(self):
        names = pd.DataFrame({"id": range(1, len(self.rows) + 1), "label": self.page.labels.names})
        found = {row: answer for row, answer in self._parsed(names).items() if row > 1}
        assert found == self._expected()
        heard = {self.rows[i]: set(each) for i, each in self.page.labels.opinions.items()}
        opinions = self.expected.opinions
        assert heard == {row: set(opinions[row]) for row in self.rows if opinions[row]}

    def answer(self):
        self.undoable.append(deepcopy(self.expected))
        for row, answer in (new := self._some()).items():
            self.expected.add(row, answer)
        self.page.give({self.rows.index(row): text_of(answer) for row, answer in new.items()})

    def answer_as_an_annotator(self):
        who, new, self.undoable = self.random.choice(PEOPLE), self._some(), []
        for row, answer in new.items():
            self.expected.opinions[row][who] = self.expected.opinions[row].get(who, {}) | answer
        labels = {self.rows.index(row): text_of(answer) for row, answer in new.items()}
        self.page.give(labels, author=Author(who))

    def undo(self):
        if self.undoable:
            self.expected = self.undoable.pop()
            self.page.undo()

    def rename(self):
        classes = sorted({answer.get("") for answer in self._expected().values()} - {None})
        if classes:
            old, new = self.random.choice(classes), self.random.choice(NAMES)
            self.undoable.append(deepcopy(self.expected))
            self.expected.rename(old, new)
            ClassEdits(self.page).move(old, new)

    def revert_a_person(self):
        if people := sorted({who for each in self.expected.opinions.values() for who in each}):
            who, before = self.random.choice(people), deepcopy(self.expected)
            run(f"revert run --annotator {who}")
            self.expected.withdraw(who)
            if self.random.random() < 0.4:
                run(f"revert run --change {len(open_record(LabelFolder('run')).changes)}")
                self.expected = before
            self.repeat_the_command()

    def revert_an_answer(self):
        before = deepcopy(self.expected)
        self.answer()
        with suppress(SystemExit):  # The answer may have changed nothing.
            run(f"revert run --change {self.page.store.record.saved}")
        self.expected = before
        self.repeat_the_command()

    def edit_a_file(self):
        """Without a key, each edit is a further file of row numbers, which names its annotator."""
        who = self.random.choice(["", "", *PEOPLE])
        stem = (who or self.random.choice(["one", "two"])) if self.has_key else next(self.numbers)
        lines = self.files.setdefault(name := f"{stem}.csv", {})
        for row, answer in self._some().items():
            if answer != lines.get(row) and who:
                self.expected.opinions[row][who] = answer
            elif answer != lines.get(row):
                self.expected.add(row, answer)
            lines[row] = answer
        shown = self.random.sample(list(lines), len(lines))
        table = pd.DataFrame({"label": [text_of(lines[row]) for row in shown]})
        if self.has_key:
            table["item_id"] = list(self.whole["item_id"][shown])
        else:
            table = table.assign(row=[self.rows.index(row) + 1 for row in shown], annotator=who)
        table.to_csv(name, index=False)
        self.repeat_the_command()

    def type_bare_ids(self):
        """The data may change before they are read."""
        for row, answer in (new := self._some()).items():
            self.expected.add(row, answer)
        name = self.random.choice(["label_next.csv", "label_check.csv"])
        type_into(name, {self.rows.index(row) + 1: text_of(answer) for row, answer in new.items()})
        self.random.choice([self.repeat_the_command, self.sort, self.change_columns])()

    def keep_a_copy(self):
        """It is behind the record if the page was killed."""
        if self.random.random() < 0.5:
            self.page.store.save()
        self.copies.append((read("run/given_labels.csv"), list(self.rows)))

    def put_a_copy_back(self):
        """Cut short, and with one label changed or emptied."""
        if not self.copies:
            self.keep_a_copy()
        table, rows = self.copies.pop(self.random.randrange(len(self.copies)))
        if len(table := table[: self.random.randint(0, len(table))]):
            line = self.random.randrange(len(table))
            row, answer = rows[table["id"][line] - 1], self.random.choice([{}, self._answer()])
            if answer != self._answer_in(table["label"][line]) and row in self.rows:
                table.loc[line, "label"] = text_of(answer)
                if answer != self.expected.label(row) or not answer:
                    self.expected.decide(row, answer)
        table.to_csv("run/given_labels.csv", index=False)
        self.repeat_the_command()

    def sort(self):
        self.random.shuffle(self.rows)
        self.repeat_the_command()

    def delete_and_bring_back_rows(self):
        self.rows = [0, 1, *self.random.sample(range(2, 60), 52)]
        self.sort()

    def change_columns(self):
        name = f"x{2 + next(self.numbers)}"
        if self.random.random() < 0.5:
            self.whole[name] = [round(self.random.random(), 4) for _ in range(60)]
        else:
            old = self.random.choice([each for each in self.whole if each.startswith("x")])
            self.whole = self.whole.rename(columns={old: name})
        self.repeat_the_command()

    def _some(self):
        rows = self.random.sample([row for row in self.rows if 1 < row < 20], 3)
        return {row: self._answer() for row in rows}

    def _answer(self):
        name = self.random.choice(NAMES[:3] if self.random.random() < 0.8 else NAMES)
        if not self.has_tags:
            return {"": name}
        if self.random.random() < 0.4:
            return {name: self.random.random() < 0.6}
        return {tag: tag == name or self.random.random() < 0.1 for tag in self.questions}

    def _expected(self):
        return {row: label for row in self.rows if (label := self.expected.label(row))}

    def _parsed(self, table):
        pairs = zip(table["id"], map(self._answer_in, table["label"]), strict=True)
        return {self.rows[name - 1]: answer for name, answer in pairs if answer}

    def _answer_in(self, text):
        if not (text and self.has_tags):
            return {"": text} if text else {}
        said, is_open = TagSet.of(text)
        return dict.fromkeys([] if is_open else self.questions, False) | dict(said)


def text_of(answer):
    if "" in answer or not answer:
        return answer.get("", "")
    if len(answer) == 1:
        return TagSet(answer, is_open=True).label
    return ";".join(tag for tag, has in answer.items() if has)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_any_use_matches_a_plain_reference(seed):
    use = Use(seed)
    steps = [use.answer, use.answer_as_an_annotator, use.edit_a_file] * 3 + [use.undo] * 2
    steps += [use.rename, use.revert_a_person, use.revert_an_answer, use.type_bare_ids]
    steps += [use.keep_a_copy, use.put_a_copy_back, use.sort, use.change_columns]
    steps += [use.delete_and_bring_back_rows, use.repeat_the_command]
    for step in use.random.choices(steps, k=60):
        print(step.__name__)
        step()
        use.check()
    use.rows = list(range(60))
    use.repeat_the_command()
    use.check()
