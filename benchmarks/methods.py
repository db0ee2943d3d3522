"""Every method with and without the paper's graph, as one table.

    python benchmarks/methods.py [--out FOLDER] [more overrides, such as dataset=mnist]

It runs `train.py sweep=methods`, which skips the jobs that FOLDER holds already.
"""

import argparse
import json
from pathlib import Path

import pandas as pd

from ssl_graph.commands.cli import main


def runs(folder):
    results = (json.loads(file.read_bytes()) for file in folder.glob("*/result.json"))
    return pd.DataFrame(
        {
            "method": result["config"]["method"]["name"],
            "graph": (result["config"]["graph"] or {"name": "none"})["name"],
            "seed": result["config"]["seed"],
            **{key: round(result[key], 2) for key in ("val_error", "test_error")},
        }
        for result in results
    ).sort_values(["method", "graph", "seed"])


def table(runs):
    errors = runs.groupby(["method", "graph"])["test_error"]
    cells = errors.agg(lambda values: f"{values.mean():.2f} ± {values.std():.2f}").unstack()
    worst_first = errors.mean().xs("none", level="graph").sort_values(ascending=False).index
    return cells.loc[worst_first, ["none", "plain_autoencoder"]].to_markdown()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--out", type=Path, default=Path("outputs/methods"))
    options = parser.parse_intermixed_args()
    sweep = ["sweep=methods", "logger=csv", f"hydra.sweep.dir={options.out}"]
    main(["train", *sweep, *options.overrides])
    found = runs(options.out)
    found.to_csv(options.out / "method-runs.csv", index=False)
    print(f"\nTest error in percent, as mean ± standard deviation over the seeds\n\n{table(found)}")
