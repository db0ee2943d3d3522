"""Does the autoencoder learn a basis? The experiment from the supplement of Kang et al. (2020).

X has rank r, and H holds its rows' codes, of size r. Their column spaces agree when projecting any
column of one onto the other keeps its length. A multi-layer decoder is the control.

    python benchmarks/basis_learning.py --out FOLDER
"""

import argparse
from itertools import product
from pathlib import Path

import pandas as pd
import torch
from matplotlib.figure import Figure
from torch import nn

from ssl_graph.networks.autoencoder import BasisAutoencoder
from ssl_graph.networks.layers import LEAK

DECODERS = ("linear", "multi-layer")
MISSING = (0.0, 0.2, 0.4, 0.6, 0.8)


def low_rank(rows, columns, rank):
    """With entries of variance 1."""
    return torch.randn(rows, rank) @ torch.randn(rank, columns) / rank**0.5


def trained(x, known, rank, decoder, steps, hidden=100):
    """Entries that are not `known` are zeros in the input, and no part of the loss."""
    width = x.shape[1]
    autoencoder = BasisAutoencoder(width, [hidden], rank)
    if decoder != "linear":
        layers = nn.Linear(rank, hidden), nn.LeakyReLU(LEAK), nn.Linear(hidden, width)
        autoencoder.decoder = nn.Sequential(*layers)
    optimizer = torch.optim.Adam(autoencoder.parameters(), fused=True)
    rate = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=steps)
    shown = x * known
    for _ in range(steps):
        optimizer.zero_grad()
        (autoencoder(shown) * known - shown).square().mean().backward()
        optimizer.step()
        rate.step()
    return autoencoder.requires_grad_(False)


def projection_ratios(columns, onto, rank):
    """‖P v‖ / ‖v‖ for each column v, where P projects onto the column space of `onto`."""
    basis = torch.linalg.svd(onto.double(), full_matrices=False).U[:, :rank]
    return (basis.T @ columns.double()).norm(dim=0) / columns.double().norm(dim=0)


def both_ratios(x, autoencoder, rank):
    codes = autoencoder.encoder(x)
    return {
        "codes onto X": projection_ratios(codes, x, rank),
        "X onto codes": projection_ratios(x, codes, rank),
    }


def measure(seeds, steps, rows=500, columns=100, rank=10):
    ratios, recovery = [], []
    for seed, decoder, missing in product(seeds, DECODERS, MISSING):
        torch.manual_seed(seed)
        x = low_rank(rows, columns, rank)
        known = torch.rand_like(x) >= missing
        autoencoder = trained(x, known, rank, decoder, steps)
        if missing:
            error = (autoencoder(x * known) - x)[~known].norm() / x[~known].norm()
            recovery.append((seed, decoder, missing, error.item()))
            continue
        for direction, values in both_ratios(x, autoencoder, rank).items():
            ratios += [(seed, decoder, direction, *pair) for pair in enumerate(values.tolist())]
    return (
        pd.DataFrame(ratios, columns=["seed", "decoder", "direction", "column", "ratio"]),
        pd.DataFrame(recovery, columns=["seed", "decoder", "missing", "relative_error"]),
    )


def draw(ratios, recovery):
    figure = Figure((10, 3), layout="constrained")
    *panels, last = figure.subplots(1, 3)
    for axes, (direction, part) in zip(panels, ratios.groupby("direction"), strict=True):
        for decoder, points in part.groupby("decoder"):
            axes.scatter(points["column"] + 1, points["ratio"], 8, label=decoder)
        axes.set(title=direction, xlabel="column", ylabel="projection ratio")
    for decoder, part in recovery.groupby("decoder"):
        errors = part.groupby("missing")["relative_error"]
        last.errorbar(errors.mean().index, errors.mean(), errors.std(), marker="o", label=decoder)
    last.set(title="hidden entries", xlabel="share missing", ylabel="relative error")
    last.legend(title="decoder")
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("outputs/claims/basis"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[100, 101, 102])
    parser.add_argument("--steps", type=int, default=2000)
    options = parser.parse_args()

    ratios, recovery = measure(options.seeds, options.steps)
    options.out.mkdir(parents=True, exist_ok=True)
    ratios.round(6).to_csv(options.out / "basis-ratios.csv", index=False)
    recovery.round(4).to_csv(options.out / "basis-recovery.csv", index=False)
    draw(ratios, recovery).savefig(options.out / "basis.png", dpi=90)
    print(ratios.groupby(["decoder", "direction"])["ratio"].agg(["min", "mean"]).to_markdown())
    print(recovery.pivot_table("relative_error", "decoder", "missing").round(3).to_markdown())
