"""What `label` says about its own result."""

import numpy as np
from sklearn.datasets import load_digits

from ssl_graph.commands.cli import main


def test_warnings(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = np.random.default_rng(0).normal(size=(75, 2)) + 50 * (np.arange(75) >= 60)[:, None]
    np.savez("a.npz", x=x, y=[0] * 15 + [-1] * 45 + [1] * 15)
    main(["label", "a.npz", "--out", "run"])
    said = capsys.readouterr().out
    assert "did not help" in said
    assert "nearly every unlabeled row" in said

    x, y = load_digits(return_X_y=True)
    np.savez("b.npz", x=x.reshape(-1, 8, 8), y=np.where(np.arange(len(y)) % 47, -1, y))
    main(["label", "b.npz", "--out", "digits"])
    assert "Warning" not in capsys.readouterr().out
