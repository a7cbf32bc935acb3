"""`bilevel tune 20news`, from the archive to the report, beside a grid search's fit alone."""

import tempfile
import time
import warnings

from peers.frame import Comparison, Measurement, Settings, run_bilevel
from peers.regularize.rows import newsgroups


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


COMPARISONS = [Comparison("tune/20news", ours, {"scikit-learn": grid_search}, devices=("cpu",))]
