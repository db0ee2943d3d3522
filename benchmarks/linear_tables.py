"""The tables and figures of `linear_protocol`, from its runs and the published figures."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from tabulate import tabulate

RUNS_FILE = "linear-runs.csv"
PUBLISHED = Path(__file__).with_name("linear_published.csv")
TABLES = {
    "MNIST": {"mnist": "Raw MNIST", "mnist_pca_rbf": "MNIST, PCA + RBF"},
    "COIL": {"coil20": "COIL-20", "coil100": "COIL-100"},
}
METHODS = {
    "bayes": "Bayes",
    "incremental": "Incremental",
    "kmeans": "k-means",
    "logsumexp": "LogSumExp",
}
CELL = ["dataset", "method", "labels_per_class"]


def accuracies(runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each cell's mean and standard deviation, ours and the paper's."""
    published = pd.read_csv(PUBLISHED).query("metric == 'test_accuracy'")
    return {
        "ours": runs.groupby(CELL)["test_accuracy"].agg(["mean", "std"]),
        "published": published.astype({CELL[-1]: int}).set_index(CELL).sort_index(),
    }


def table(runs: pd.DataFrame, titles: dict[str, str]) -> str:
    cells = accuracies(runs)
    published = pd.read_csv(PUBLISHED).query("metric == 'train_seconds'")
    published_seconds = published.set_index(CELL[:2])["mean"]
    rows = []
    for dataset, title in titles.items():
        own = runs[runs["dataset"] == dataset]
        if own.empty:
            continue
        heading = f"**{title}**, {own.groupby(CELL).size().min()} runs"
        for labels in sorted(own["labels_per_class"].unique()):
            texts = [
                "{mean:.1f} ± {std:.1f}".format(**source.loc[dataset, method, labels])
                for method in METHODS
                for source in cells.values()
            ]
            rows.append([heading, labels, *texts])
            heading = ""
        seconds = own.groupby("method")["train_seconds"].mean()
        times = [f"{t:.2f}" for m in METHODS for t in (seconds[m], published_seconds[dataset, m])]
        rows.append(["", "seconds", *times])
    headers = [f"{name}, {source}" for name in METHODS.values() for source in cells]
    return tabulate(rows, ["Data", "Labels a class", *headers], "github", disable_numparse=True)


def figure(runs: pd.DataFrame) -> Figure:
    cells = accuracies(runs)
    titles = {name: title for group in TABLES.values() for name, title in group.items()}
    page = Figure(figsize=(10, 7.5), layout="constrained")
    for axes, (dataset, title) in zip(page.subplots(2, 2).flat, titles.items(), strict=True):
        for number, (method, name) in enumerate(METHODS.items()):
            for (source, cell), style in zip(cells.items(), ("o-", ":"), strict=True):
                if (dataset, method) in cell.index:
                    curve = cell.loc[dataset, method]["mean"]
                    axes.plot(curve, style, color=f"C{number}", ms=4, label=f"{name}, {source}")
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set(title=title, xlabel="labels a class", ylabel="test accuracy, %")
        axes.grid(alpha=0.3)
    page.axes[0].legend(fontsize="small")
    return page


def write_report(folder: Path) -> None:
    runs = pd.read_csv(folder / RUNS_FILE)
    # A run that stopped may have left a seed with only some of its cells.
    per_seed = runs.groupby(["dataset", "seed"])["method"].transform("size")
    runs = runs[per_seed == per_seed.max()]
    text = "\n\n".join(f"### {name}\n\n{table(runs, titles)}" for name, titles in TABLES.items())
    (folder / "linear-tables.md").write_text(text + "\n", encoding="utf-8")
    figure(runs).savefig(folder / "linear-accuracy.png", dpi=90)
    print(f"{text}\n\nTables, figures and runs are in {folder}")
