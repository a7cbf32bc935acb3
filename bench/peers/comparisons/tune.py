"""Whole commands, from the file to the report, beside scikit-learn once it is imported."""

import os
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from peers.frame import Comparison, Measurement, Settings, run_bilevel
from peers.regularize.rows import newsgroups
from peers.tables import write_libsvm, write_table


def ours(settings: Settings) -> Measurement:
    """Time the whole command."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        run_bilevel(settings, "bilevel", "tune", "20news", "--out", folder)
        return Measurement(time.perf_counter() - start)


def grid_search(_: Settings) -> Measurement:
    """Time five values on one split of the size that ours has, and the refit."""
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.model_selection import StratifiedShuffleSplit

    warnings.simplefilter("ignore")  # on convergence and coming changes
    rows, start = newsgroups(), time.perf_counter()
    split = StratifiedShuffleSplit(1, train_size=0.6, test_size=0.2, random_state=0)
    LogisticRegressionCV(Cs=5, cv=split).fit(rows.matrix, rows.labels)
    return Measurement(time.perf_counter() - start)


Writer = Callable[[Path, int], object]


def command(name: str, write: Writer, rows: int, settings: Settings) -> Measurement:
    """Time a command on a file. What `predict` prints is thrown away."""
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder, "data"), Path(folder, "out")
        write(path, rows)
        start = time.perf_counter()
        run_bilevel(settings, "bilevel", "clean" if name == "clean" else "tune", path, "--out", out)
        if name == "predict":
            start = time.perf_counter()
            words = [str(settings.build / "bilevel"), "predict", str(out), str(path)]
            subprocess.run(words, stdout=subprocess.DEVNULL, check=True)
        return Measurement(time.perf_counter() - start)


def script(name: str, write: Writer, rows: int, _: Settings) -> Measurement:
    """Time the same job: a grid of five values, one product, or one round of out-of-fold losses."""
    import pyarrow as pa
    from pyarrow import csv
    from sklearn.datasets import load_svmlight_file
    from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
    from sklearn.model_selection import StratifiedShuffleSplit, cross_val_predict

    def read(path: Path) -> tuple[Any, Any]:
        if write is write_libsvm:
            return load_svmlight_file(path)
        *columns, labels = csv.read_csv(path).columns
        classes = labels.combine_chunks().dictionary_encode().indices
        return np.column_stack(columns), classes.to_numpy()

    warnings.simplefilter("ignore")
    split = StratifiedShuffleSplit(1, train_size=0.6, test_size=0.2) if rows >= 10_000 else 5
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data")
        write(path, rows)
        model = LogisticRegression().fit(*read(path)) if name == "predict" else None
        start = time.perf_counter()
        X, y = read(path)
        if model:
            chances = model.predict_proba(X)
        else:
            best = LogisticRegressionCV(Cs=5, cv=split, scoring="neg_log_loss").fit(X, y).C_
        if name == "clean":
            fit = LogisticRegression(C=np.ravel(best)[0])
            chances = cross_val_predict(fit, X, y, method="predict_proba")
        if name != "tune":
            csv.write_csv(pa.table({str(c): each for c, each in enumerate(chances.T)}), os.devnull)
        return Measurement(time.perf_counter() - start)


COMPARISONS = [
    Comparison("tune/20news", ours, {"scikit-learn": grid_search}, devices=("cpu",)),
    *(
        Comparison(
            f"{name}/{kind}/{size}",
            partial(command, name, write, rows),
            {"scikit-learn": partial(script, name, write, rows)},
            devices=("cpu",),
        )
        for name in ("tune", "predict", "clean")
        for kind, write in (("csv", write_table), ("libsvm", write_libsvm))
        for size, rows in (("small", 1000), ("large", 300_000))
    ),
]
