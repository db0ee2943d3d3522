"""Splits, classes, marks for no label, and targets that are not classes."""

from pathlib import Path

import numpy as np
import pytest
from examples import labels_of, tree
from tables import read, with_labels

import ssl_graph
from ssl_graph.errors import InputError
from ssl_graph.inputs.custom import custom
from ssl_graph.reading.layout import place_folders
from ssl_graph.reading.options import Reading


@pytest.mark.parametrize(
    ("folders", "places"),
    [
        ("valid invalid blurry", "train:valid train:invalid train:blurry"),
        ("train car bus", "train:train train:car train:bus"),
        ("Training/a Training/b Testing/a", "train:a train:b test:a"),
        ("seg_train/seg_train/a seg_test/seg_test/b", "train:a test:b"),
        ("train test", "train: test:"),
        ("train/a train/b", "train:a train:b"),
        ("a b test/a", "train:a train:b test:a"),
        ("train/a train/b val/a extra/b", "train:a train:b val:a train:b"),
        ("a/train a/test b/train", "train:a test:a train:b"),
        ("train/bus train/train test/train", "train:bus train:train test:train"),
        ("freight_train crash_test bus", "train:freight_train train:crash_test train:bus"),
        ("valid not_valid", "train:valid train:not_valid"),
        ("train/a train/b test_final/a", "train:a train:b test:a"),
        ("a/train a/test c", "train:a test:a train:c"),
        ("labeled/a labeled/b unlabeled", "train:a train:b train:unlabeled"),
        ("all/a all/b", "train:a train:b"),
        ("valid/2023 valid/2024 bad/2023 bad/2024", "train:valid train:valid train:bad train:bad"),
    ],
)
def test_the_structure_tells_a_split_from_a_class(folders, places):
    trees = [tuple(name.split("/")) for name in folders.split()]
    placed = place_folders(set(trees), Reading())
    assert " ".join(":".join(placed[tree]) for tree in trees) == places


def test_folders_that_hold_the_same_names_are_reported_and_can_be_stated(tmp_path, caplog):
    tree(tmp_path, "p/a/1.png", "p/b/2.png", "q/a/3.png", "q/b/4.png")
    assert custom(tmp_path).classes == ["p", "q"] and "layout=any/class" in caplog.text
    assert custom(tmp_path, layout="any/class").classes == ["a", "b"]


def test_two_folders_are_two_classes(tmp_path):
    tree(tmp_path, "A/1.png", "a/2.png", "B/3.png")
    if len(list(tmp_path.iterdir())) < 3:
        pytest.skip("this file system ignores case")
    assert list(labels_of(custom(tmp_path)).values()) == ["A", "B", "a"]


def test_cells_that_differ_in_case_can_be_classes(tmp_path):
    assert read(tmp_path, with_labels("A", "a", ""), match_case=True).classes == ["A", "a"]


@pytest.mark.parametrize("mark", ["Unlabelled", "_unlabeled", "no label", "not_labeled", "null"])
def test_marks_work_alike_in_cells_and_folders(tmp_path, mark):
    assert read(tmp_path, with_labels("a", "b", mark)).train.y.tolist() == [0, 1, -1]
    assert custom(tree(tmp_path / "d", "a/1.png", "b/2.png", f"{mark}/3.png")).classes == ["a", "b"]


@pytest.mark.parametrize("mark", ["unassigned", "Unknown", "-"])
def test_another_mark_is_reported_and_can_be_declared(tmp_path, caplog, mark):
    table = with_labels("a", "NA", "b", mark, mark)
    assert read(tmp_path, table, unlabeled=[mark, "not:NA"]).classes == ["a", "b", "NA"]
    assert not caplog.text
    read(tmp_path, with_labels("a", "b", mark, mark))
    assert "no row is unlabeled" in caplog.text and "--unlabeled " in caplog.text


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (np.linspace(30.1, 50.7, 12).round(1), "measurements"),
        (range(3000, 4200, 100), "measurements"),
        ([0, 1, 255, 255], "wrapped"),
        ([0, 1, 65535], "wrapped"),
    ],
)
def test_numbers_that_are_not_classes_are_refused_unless_stated(tmp_path, cells, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, with_labels(*cells))
    assert len(read(tmp_path, with_labels(*cells), numbers_are_classes=True).classes) == len(
        {*cells}
    )


@pytest.mark.parametrize(
    ("cells", "are_tags"),
    [
        (["clear forest", "forest clear", "haze"], True),
        (["a;b", "a", "c"], True),
        (["sea", "sky", "sea sky"], True),
        (["good", "very good", "bad", "very bad"], False),
        ([0.5, 1, 1.5, 2, 0.5, 1], False),
        (range(30), False),
    ],
)
def test_sets_of_tags_are_named(tmp_path, caplog, cells, are_tags):
    read(tmp_path, with_labels(*cells, ""))
    assert ("multi-label" in caplog.text) == are_tags and "measure" not in caplog.text


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.array([0, 1, -1, -1]).astype(np.uint8), "-1 wraps to in uint8"),
        (["a", "b", "", ""], "empty string"),
        ([0.5, 1.7, 2.2, -1], "continuous"),
        (np.eye(4), "multi-label"),
        ([["a"], ["a", "b"], [], []], "multi-label"),
    ],
)
def test_the_estimators_name_a_target_that_is_not_classes(y, message):
    for estimator in (ssl_graph.PoissonClassifier(), ssl_graph.LogSumExpClassifier()):
        with pytest.raises(ValueError, match=message):
            estimator.fit(np.eye(4), y)


def test_a_wrapped_minus_one_in_an_npz_is_named(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.eye(3), y=np.array([0, 1, -1]).astype(np.uint8))
    with pytest.raises(InputError, match="--unlabeled 255"):
        custom(Path(tmp_path, "a.npz"))
    assert custom(tmp_path / "a.npz", unlabeled=255).train.y.tolist() == [0, 1, -1]
