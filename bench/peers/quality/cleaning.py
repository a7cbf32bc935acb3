"""`bilevel clean` on MNIST with redrawn labels, beside rankings by the loss of simple models."""

import json
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

from peers.decentralized.instances import Numbers
from peers.frame import Settings, run_bilevel
from peers.quality.sets import Labelled, mnist

ROWS, RIDGE = 20_000, 1e-3

# The share of labels redrawn, and the number of trusted rows.
CASES = {
    "half-redrawn": (0.5, 5000),
    "100-trusted": (0.5, 100),
    "none-trusted": (0.5, 0),
    "1%-redrawn": (0.01, 5000),
}


def pixels(data: Labelled) -> Numbers:
    """Give the images as rows from 0 to 1."""
    return data.rows.reshape(len(data.rows), -1) / np.float32(255)


def losses(logits: Numbers, labels: Numbers) -> Numbers:
    """Give each row's loss."""
    return np.asarray(-log_softmax(logits, axis=1)[np.arange(len(labels)), labels])


def losses_under(train: Labelled, scored: Labelled) -> Numbers:
    """Fit a model with the ridge of data-cleaning, and score other rows."""
    model = LogisticRegression(C=1 / (RIDGE * len(train.labels)), tol=1e-3)
    return losses(
        model.fit(pixels(train), train.labels).decision_function(pixels(scored)), scored.labels
    )


def out_of_fold(noisy: Labelled) -> Numbers:
    """Score each fifth of the rows by a model of the others."""
    folds = KFold(5).split(noisy.labels)
    return np.concatenate([losses_under(noisy[rest], noisy[own]) for rest, own in folds])


def bilevel_model(noisy: Labelled, files: list[Path], folder: Path, settings: Settings) -> Numbers:
    """Score the rows by the model of ten plain steps on data-cleaning."""
    problem = {
        "name": "data-cleaning",
        **dict(zip(("data", "labels", "val", "val_labels"), map(str, files), strict=True)),
    }
    solver = {
        "name": "aid",
        "linear_steps": 5,
        "inner_steps": 5,
        "inner_step": 0.1,
        "warmup_steps": 200,
        "outer_step": ROWS,
    }
    path = folder / "config.yaml"
    path.write_text(
        json.dumps({"problem": problem, "solver": solver, "run": {"steps": 10, "solve": "never"}})
    )
    run_bilevel(settings, "bilevel", "run", path, "--out", folder / "run")
    return losses(pixels(noisy) @ np.load(next(folder.glob("run/runs/*/y.npy"))), noisy.labels)


def compare(name: str, settings: Settings) -> str:
    """Give one line of the table: the area under the ROC curve of each ranking."""
    share, trusted_rows = CASES[name]
    data, random = mnist(ROWS + trusted_rows), np.random.default_rng(0)
    labels, trusted = data.labels[:ROWS].copy(), data[ROWS:]
    redrawn = random.permutation(ROWS)[: round(share * ROWS)]
    labels[redrawn] = random.integers(10, size=len(redrawn))
    noisy, wrong = Labelled(data.rows[:ROWS], labels), labels != data.labels[:ROWS]

    with tempfile.TemporaryDirectory() as folder_name:
        folder = Path(folder_name)
        files = [*noisy.save(folder, "noisy"), *trusted.save(folder, "trusted")]
        flags: list[str | Path] = (
            ["--trusted", files[2], "--trusted-labels", files[3]] if trusted_rows else []
        )
        start = time.perf_counter()
        run_bilevel(
            settings,
            "bilevel",
            "clean",
            files[0],
            "--labels",
            files[1],
            *flags,
            "--out",
            folder / "out",
        )
        seconds = time.perf_counter() - start
        order = (
            np.loadtxt(folder / "out/rows.csv", np.int64, delimiter=",", skiprows=1, usecols=0) - 1
        )
        rankings = [-np.argsort(order), out_of_fold(noisy)]
        if trusted_rows:
            rankings += [
                losses_under(trusted, noisy),
                bilevel_model(noisy, files, folder, settings),
            ]
    return f"{name:<16} {seconds:7.2f}" + "".join(
        f" {roc_auc_score(wrong, ranking):13.4f}" for ranking in rankings
    )


HEADER = f"{'clean':<16} {'seconds':>7}" + "".join(
    f" {name:>13}" for name in ("ours", "out of fold", "trusted model", "bilevel model")
)
