"""Files of labelled rows, drawn from linear models."""

from pathlib import Path

import numpy as np


def write_table(path: Path, rows: int) -> None:
    """Write 20 decimals and one of two words a row, below a header."""
    import pyarrow as pa
    from pyarrow import csv

    random = np.random.default_rng(0)
    values = random.normal(size=(20, rows)).round(4)
    labels = np.where(values[:5].sum(axis=0) + random.logistic(size=rows) > 0, "yes", "no")
    csv.write_csv(pa.table({**{f"x{j}": each for j, each in enumerate(values)}, "y": labels}), path)


def write_libsvm(path: Path, rows: int) -> None:
    """Write one of three classes and 20 entries a row, with a feature for every 20 rows."""
    random, entries, stretch = np.random.default_rng(0), 20, max(rows // 400, 20)
    cells = np.empty((rows, 1 + 2 * entries), np.int64)
    cells[:, 1::2] = (
        1 + stretch * np.arange(entries) + random.integers(stretch, size=(rows, entries))
    )
    cells[:, 2::2] = random.integers(1000, 10_000, size=(rows, entries))
    weights = random.normal(size=(1 + entries * stretch, 3))
    logits = np.einsum("ikc,ik->ic", weights[cells[:, 1::2]], cells[:, 2::2] / 1e4)
    cells[:, 0] = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    np.savetxt(path, cells, "%d" + " %d:0.%d" * entries)
