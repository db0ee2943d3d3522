import dataclasses
import json

import numpy as np
import pytest
from support import metrics, result, run

from ssl_graph.data.digits import digits
from ssl_graph.data.split import split_dataset
from ssl_graph.errors import InputError
from ssl_graph.reading.labels.indices import read_indices
from ssl_graph.settings import SplitSettings

DIGITS = digits(None)
Y = DIGITS.train.y


def split(per_class=5, labeled=None, dataset=DIGITS, validation=None, **keys):
    return split_dataset(dataset, per_class, validation, 0, SplitSettings(**keys), labeled)


def counts(rows):
    return np.bincount(Y[rows], minlength=10).tolist()


def test_labels_per_class_as_a_list():
    assert counts(split(list(range(1, 11))).labeled) == list(range(1, 11))


def test_each_part_gets_its_own_long_tail_and_validation_stays():
    found = split(20, imbalance=10, unlabeled_imbalance=0.25, unlabeled_per_class=80)
    assert counts(found.labeled) == [20, 15, 11, 9, 7, 5, 4, 3, 2, 2]
    assert counts(np.setdiff1d(found.pool, found.labeled)) == [
        20,
        23,
        27,
        31,
        37,
        43,
        50,
        58,
        68,
        80,
    ]
    assert set(found.labeled) < set(found.pool) and set(found.pool).isdisjoint(found.validation)
    assert np.array_equal(found.validation, split().validation)


def test_classes_that_occur_only_unlabeled(tmp_path):
    found = split(unlabeled_classes=[0, "8"])
    assert found.dataset.classes == list("12345679")
    assert set(Y[found.pool]) == set(range(10))
    for rows in (found.labeled, found.validation):
        assert [int(found.dataset.classes[k]) for k in found.dataset.train.y[rows]] == list(Y[rows])
    assert len(found.held_out()["test"].y) == np.isin(DIGITS.test.y, [0, 8], invert=True).sum()
    run(tmp_path, "split.unlabeled_classes=[0,8]")
    assert result(tmp_path)["train_labels"] == 40 and "accuracy/graph" in metrics(tmp_path)[0]


def test_a_file_fixes_the_labels_and_validation_takes_none_of_them(tmp_path):
    np.savetxt(tmp_path / "rows (1).txt", np.arange(600))
    stored = np.load(
        run(tmp_path / "run", f"split.labeled_indices='{tmp_path}/rows (1).txt'")
        / "predictions.npz"
    )
    assert stored["labeled_rows"].tolist() == list(range(600))
    assert len(stored["val_rows"]) == 125 and stored["val_rows"].min() >= 600


@pytest.mark.parametrize(
    ("per_class", "labels", "validation"), [(None, 30, 0), (3, 30, 0), (2, 20, 3)]
)
def test_the_default_validation_takes_no_label_from_partly_labeled_data(
    per_class, labels, validation
):
    y = split(3).visible_labels()
    dataset = dataclasses.replace(DIGITS, train=DIGITS.train._replace(y=y))
    found = split(per_class, dataset=dataset)
    assert (len(found.labeled), len(found.validation)) == (labels, validation)
    assert len(split(None, dataset=dataset, keep_labels=False).labeled) == 27


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"per_class": [1, 2]}, "each of the 10 classes"),
        ({"imbalance": 100}, "rarest class no label"),
        ({"unlabeled_per_class": 500}, "class '0' has only"),
        ({"unlabeled_classes": ["cat"]}, "no class 'cat'"),
        ({"labeled": np.flatnonzero(Y < 9)[:99]}, "no row of the class '9'"),
    ],
)
def test_an_impossible_protocol_is_named(keys, message):
    with pytest.raises(InputError, match=message):
        split(**keys)


@pytest.mark.parametrize(
    "content",
    [
        b"7\n3\n12\n",
        b"\xef\xbb\xbfindex\r\n7\r\n3\r\n12",
        "7\n3\n12\n".encode("utf-16"),
        b"7 3 12",
        b"# mine\n7.0e+00\n3.0\n12,\n",
        json.dumps([7, 3, 12], indent=1).encode(),
        b"[ 7  3\n 12]",
    ],
)
def test_indices_as_people_save_them(tmp_path, content):
    (tmp_path / "rows.txt").write_bytes(content)
    assert read_indices(tmp_path / "rows.txt", 20).tolist() == [3, 7, 12]


def test_indices_as_an_array_or_a_mask(tmp_path):
    for array in ([7, 3], np.isin(np.arange(20), [3, 7])):
        np.save(tmp_path / "rows.npy", array)
        assert read_indices(tmp_path / "rows.npy", 20).tolist() == [3, 7]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (",0\n0,7\n1,3", "several columns"),
        ("1\n1", "more than once"),
        ("-1", "from 0 to 19"),
        ("20", "from 0 to 19"),
        ("1.5", "1.5 is not"),
        ("", "no index"),
        ("0\n7\n3", "header or an index"),
    ],
)
def test_unclear_indices_are_refused(tmp_path, content, message):
    (tmp_path / "rows.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read_indices(tmp_path / "rows.csv", 20)
