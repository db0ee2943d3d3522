"""The accuracy of `ssl-graph label` as a user runs it, beside logistic regression.

    python benchmarks/own_data.py flowers imbalanced tables next

The photographs are `flowers/` in the data folder, with a subfolder for each class.
"""

import argparse
import logging
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.linear_model import LogisticRegression

from ssl_graph import LabelingSession
from ssl_graph.config.construct import load_split
from ssl_graph.data.files import resolve_data_dir
from ssl_graph.estimators.logistic import fit_logistic
from ssl_graph.runs.folder import RunFolder

SEEDS = range(100, 110)


def photographs(scratch, seed=None):
    """A folder that hides the classes, and the true class by id. A seed cuts it to 10 : 1."""
    folder, truth = Path(mkdtemp(dir=scratch)), {}
    classes = sorted(
        path for path in (resolve_data_dir(None) / "flowers").iterdir() if path.is_dir()
    )
    generator = np.random.RandomState(seed)
    shares = generator.permutation(np.geomspace(1, 0.1, len(classes)))
    for path, share in zip(classes, shares, strict=True):
        files = sorted(path.iterdir())
        if seed is not None:
            files = generator.permutation(files)[: round(share * len(files))]
        for file in files:
            truth[name := f"{len(truth):05}.jpg"] = path.name
            (folder / name).symlink_to(file.absolute())
    return folder, pd.Series(truth)


def rows(scratch, loader):
    bundle, path = loader(), Path(mkdtemp(dir=scratch))
    if loader is load_digits:
        np.savez(path := path / "digits.npz", x=bundle.images)
    else:
        pd.DataFrame(bundle.data, columns=bundle.feature_names).to_csv(
            path := path / "table.csv", index=False
        )
    return path, pd.Series(bundle.target, range(1, len(bundle.target) + 1))


def draw(truth, amount, seed):
    """The ids of `amount` rows of each class, or of that share of each."""
    size = {"n": amount} if amount >= 1 else {"frac": amount}
    return truth.groupby(truth).sample(**size, random_state=seed).index


def run(scratch, data, truth, known, *overrides):
    """Whether each row's label is right, and the run's folder."""
    folder = Path(mkdtemp(dir=scratch))
    session = LabelingSession(data, folder, overrides=overrides)
    session.add_labels(truth[known])
    session.fit()
    return pd.read_csv(folder / "predictions.csv", index_col="id")["label"] == truth, folder


def against_baselines(scratch, data, truth, amount, seed):
    known = draw(truth, amount, seed)
    right, folder = run(scratch, data, truth, known)
    x, y = load_split(RunFolder(folder).read_settings()).dataset.train
    true, rest = np.unique(truth, return_inverse=True)[1], y < 0
    plain = LogisticRegression(max_iter=1000).fit(x[~rest], y[~rest])
    return {
        "ssl-graph": right.drop(known).mean(),
        "baseline": np.mean(fit_logistic(x, y)(x[rest]).argmax(axis=1) == true[rest]),
        "LogisticRegression()": plain.score(x[rest], true[rest]),
    }


def show(title, draws):
    table = 100 * pd.DataFrame(draws)
    cells = (
        f"{name} {c.mean():.1f} ± {c.std():.1f} (worst {c.min():.1f})" for name, c in table.items()
    )
    print(f"{title}: {', '.join(cells)}", flush=True)


def flowers(scratch):
    data, truth = photographs(scratch)
    for count in (1, 16):
        show(
            f"flowers, {count} a class",
            [against_baselines(scratch, data, truth, count, s) for s in SEEDS],
        )
    draws = (draw(truth, 1, seed) for seed in SEEDS)
    equal = (run(scratch, data, truth, k, "method.class_shares=equal")[0].drop(k) for k in draws)
    show("flowers, 1 a class, equal shares", [{"ssl-graph": right.mean()} for right in equal])


def imbalanced(scratch):
    show(
        "flowers at 10 : 1, a tenth",
        [against_baselines(scratch, *photographs(scratch, s), 0.1, s) for s in SEEDS],
    )


def tables(scratch):
    for name, loader in {"wine": load_wine, "breast cancer": load_breast_cancer}.items():
        data, truth = rows(scratch, loader)
        show(f"{name}, a tenth", [against_baselines(scratch, data, truth, 0.1, s) for s in SEEDS])


def next_rows(scratch):
    """From one label a class. Both choices are scored on the rows that neither of them labeled."""
    for name, (data, truth) in {
        "flowers": photographs(scratch),
        "digits": rows(scratch, load_digits),
    }.items():
        draws = []
        for seed in SEEDS:
            known = draw(truth, 1, seed)
            before, folder = run(scratch, data, truth, known)
            asked = known.union(pd.read_csv(folder / "label_next.csv")["id"])
            random = known.union(truth.drop(known).sample(20, random_state=seed + 1000).index)
            right = {
                "before": before,
                "label_next": run(scratch, data, truth, asked)[0],
                "random": run(scratch, data, truth, random)[0],
            }
            draws.append(pd.DataFrame(right).drop(asked.union(random)).mean())
        show(f"{name}, 20 more labels", draws)


if __name__ == "__main__":
    parts = {"flowers": flowers, "imbalanced": imbalanced, "tables": tables, "next": next_rows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as scratch:
        for part in parser.parse_args().parts:
            parts[part](scratch)
