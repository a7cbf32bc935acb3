"""`bilevel tune` beside cross-validated scikit-learn models on standardised features."""

import json
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LassoCV, LogisticRegressionCV, RidgeCV
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from peers.frame import Settings, run_bilevel
from peers.quality.sets import SETS, Labelled


def ours(train: Labelled, test: Labelled, settings: Settings) -> tuple[float, float, bool]:
    """Give the test loss, the whole command's seconds, and whether it claimed skill."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (rows, labels), (test_rows, test_labels) = (
            train.save(folder, "train"),
            test.save(folder, "test"),
        )
        files: list[str | Path] = [
            rows,
            "--labels",
            labels,
            "--test",
            test_rows,
            "--test-labels",
            test_labels,
        ]
        task = "classify" if train.classifies else "regress"
        start = time.perf_counter()
        run_bilevel(settings, "bilevel", "tune", *files, "--task", task, "--out", folder / "out")
        seconds = time.perf_counter() - start
        metrics = json.loads((folder / "out/summary.json").read_text())["runs"][0]["metrics"]
    return metrics["test_loss"], seconds, bool(metrics["has_skill"])


def peer(model: Any, train: Labelled, test: Labelled) -> tuple[float, float]:
    """Give the test loss, which is half the squared error for numbers, and the fit's seconds."""
    start = time.perf_counter()
    fitted = make_pipeline(StandardScaler(), model).fit(train.rows, train.labels)
    seconds = time.perf_counter() - start
    if train.classifies:
        return log_loss(test.labels, fitted.predict_proba(test.rows)), seconds
    return float(np.mean((fitted.predict(test.rows) - test.labels) ** 2) / 2), seconds


def ridge_model(*, classifies: bool) -> Any:
    """Choose one ridge penalty by the loss that we are judged on."""
    if classifies:
        return LogisticRegressionCV(scoring="neg_log_loss", max_iter=1000)
    return RidgeCV(np.logspace(-4, 6, 31))


def l1_model(*, classifies: bool) -> Any:
    """Choose one L1 penalty likewise."""
    if classifies:
        return LogisticRegressionCV(
            Cs=np.logspace(-2, 0, 9), l1_ratios=[1], solver="liblinear", scoring="neg_log_loss"
        )
    return LassoCV(alphas=20, eps=0.02)


def compare(name: str, splits: int, settings: Settings) -> str:
    """Give one line of the table: means over the splits, and the error of the difference."""
    load, share = SETS[name]
    own, ridge, l1 = [], [], []
    for seed in range(splits):
        data = load(seed)
        strata = data.labels if data.classifies else None
        places = train_test_split(
            np.arange(len(data.labels)), train_size=share, random_state=seed, stratify=strata
        )
        train, test = data[places[0]], data[places[1]]
        own.append(ours(train, test, settings))
        ridge.append(peer(ridge_model(classifies=data.classifies), train, test))
        if name.startswith("wide"):
            l1.append(peer(l1_model(classifies=data.classifies), train, test)[0])
    (loss, seconds, skill), (ridge_loss, ridge_seconds) = np.mean(own, 0), np.mean(ridge, 0)
    gaps = 100 * (np.array(own)[:, 0] - np.array(ridge)[:, 0]) / ridge_loss
    error = gaps.std(ddof=1) / np.sqrt(splits)
    l1_loss = f"{np.mean(l1):.4g}" if l1 else ""
    return (
        f"{name:<16} {loss:9.4g} {ridge_loss:9.4g} {gaps.mean():+7.1f}% ± {error:4.1f} "
        f"{l1_loss:>8} {seconds:7.2f} {ridge_seconds:7.2f} {round(skill * splits):>3}/{splits}"
    )


HEADER = "tune              our loss     ridge      difference       L1   our s   its s skill"
