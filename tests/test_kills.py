"""A kill at any write loses nothing, even while a release's folder is migrated."""

import os
import random
import shutil
import signal
import sys
from functools import partial
from pathlib import Path

import pytest
from workspaces import opened

from ssl_graph.labeling.history import history
from ssl_graph.labeling.migration import open_record
from ssl_graph.labeling.record import OPTION
from ssl_graph.reading.tags.sets import TagSet
from ssl_graph.runs.rounds import LabelFolder

pytestmark = pytest.mark.usefixtures("in_scratch", "without_reports")
FIXTURES = Path(__file__).parent / "fixtures"
TREES = ["ash", "birch", "cedar", "elm", "fir"]
# Each release's folder, what starts a round on it, and the answers to choose from.
RELEASES = {
    "eb88ed9": (FIXTURES / "eb88ed9/label-table", partial(opened, "wine.csv"), TREES),
    "0f14b6f": (FIXTURES / "0f14b6f-labels/run", partial(opened, "trees.csv", "labels.csv"), TREES),
    "d50dc0b": (
        FIXTURES / "d50dc0b/tags",
        partial(opened, "tagged.csv", overrides=["features.model=encoder"]),
        ["card", "parcel"],
    ),
}
WRITES = {"execute", "executemany", "fsync", "replace", "rename", "unlink", "mkdir", "close"}


def work(start, answers, acknowledge):
    """A round, answers on the page, and the round that ends it."""
    page = start()
    for row, label in answers.items():
        page.give({row: label})
        acknowledge()
    start()


def killed(start, answers, point):
    """Before the write of that number. Returns the acknowledged answers, and the writes' count."""
    theirs, ours = os.pipe()
    if not (child := os.fork()):
        writes = iter(range(10**6))

        def watch(frame, event, called):
            if event == "c_call" and called.__name__ in WRITES and is_on_disk(called):
                os.write(ours, b"w")
                if next(writes) == point:
                    os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.setprofile(watch)
            work(start, answers, lambda: os.write(ours, b"a"))
            os._exit(0)
        finally:
            os._exit(1)
    os.close(ours)
    with os.fdopen(theirs, "rb") as pipe:
        said = pipe.read()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) in (0, -signal.SIGKILL)
    return said.count(b"a"), said.count(b"w")


def is_on_disk(called):
    return called.__module__ == "posix" or called.__qualname__.startswith("Connection.")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize(
    ("release", "folders"),
    [
        ("0f14b6f", 1),
        pytest.param("eb88ed9", 15, marks=pytest.mark.slow),
        pytest.param("0f14b6f", 20, marks=pytest.mark.slow),
        pytest.param("d50dc0b", 15, marks=pytest.mark.slow),
    ],
)
def test_kills_lose_no_label_opinion_or_option(release, folders):
    """Each folder is as a release stored it, and is killed four times in a row."""
    (stored, start, names), generator, kills = RELEASES[release], random.Random(folders), 0
    shutil.copytree(stored.parent, ".", dirs_exist_ok=True)

    def anew():
        shutil.rmtree("run", ignore_errors=True)
        shutil.copytree(stored, "run")

    anew()
    unharmed = start()  # So that no child has anything left to import, too.
    at_first, options = unharmed.labels, unharmed.store.record[OPTION]
    lines = history(Path("run")).drop(columns=["change", "time"])
    anew()
    most = killed(start, dict.fromkeys(range(3), names[0]), None)[1]
    for _ in range(folders):
        anew()
        allowed = {row: {label} for row, label in enumerate(at_first.names)}
        # The first kill comes early, so that many fall into the migration.
        for point in (generator.randrange(end) for end in (most // 3, *[2 * most // 3] * 3)):
            rows = generator.sample(range(len(allowed)), 3)
            answers = {row: generator.choice(names) for row in rows}
            saved, writes = killed(start, answers, point)
            kills += writes == point + 1
            for number, (row, label) in enumerate(list(answers.items())[: saved + 1]):
                # One may be saved, though the kill came before the reply.
                allowed[row] = {label} if number < saved else allowed[row] | {label}
            kept = open_record(LabelFolder("run"))[OPTION]
            assert all(kept.get(key) == options.get(key) for key in ("unlabeled", "target_column"))
        now = start()
        assert set(now.labels.classes) <= {*at_first.classes, *names}
        if release == "0f14b6f":
            assert (options["unlabeled"], options["target_column"]) == (["todo"], "tree")
            assert "todo" not in now.labels.classes and "alder" in now.labels.classes
        for row, label in enumerate(now.labels.names):
            assert set(TagSet.of(label).given) in [set(TagSet.of(n).given) for n in allowed[row]]
        assert now.labels.opinions == at_first.opinions and now.store.record[OPTION] == options
        assert history(Path("run"))[lines.columns][: len(lines)].equals(lines)
    assert kills == 4 * folders
