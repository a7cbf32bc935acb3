"""Each format parsed into memory, beside the fastest readers that Python has for it."""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from peers.frame import Comparison, Measurement, Settings, median_seconds, time_case
from peers.tables import write_libsvm, write_table

Writer = Callable[[Path, int], object]


def write_records(path: Path, rows: int) -> None:
    """Write a unique name, one of 5,000 quoted towns, two numbers and a target."""
    random = np.random.default_rng(0)
    cells = zip(random.integers(5000, size=rows), *random.normal(size=(3, rows)), strict=True)
    lines = (
        f'user{i},"town {t}",{a:.4f},{b:.2f},{y:.6f}\n' for i, (t, a, b, y) in enumerate(cells)
    )
    path.write_text("name,town,size,age,price\n" + "".join(lines))


def write_market(path: Path, rows: int) -> None:
    """Write 20 entries a row."""
    from scipy import io, sparse

    matrix = sparse.random_array((rows, 50_000), density=4e-4, format="csr", rng=0)
    with path.open("wb") as file:
        io.mmwrite(file, matrix, precision=5)


def write_array(path: Path, rows: int) -> None:
    """Write 40 floats and a label a row."""
    values = np.random.default_rng(0).normal(size=(rows, 41)).astype(np.float32)
    values[:, -1] = values[:, -1] > 0
    with path.open("wb") as file:
        np.save(file, values)


def write_images(path: Path, rows: int) -> None:
    """Write IDX bytes, 16 x 16 a row."""
    header = np.array([0x803, rows, 16, 16], ">u4").tobytes()
    path.write_bytes(header + np.random.default_rng(0).bytes(256 * rows))


def write_documents(path: Path, rows: int) -> None:
    """Write a file of 200 words for every 50 rows."""
    for i, words in enumerate(np.random.default_rng(0).zipf(1.3, (rows // 50, 200)) % 100_000):
        (path / str(i % 2)).mkdir(parents=True, exist_ok=True)
        (path / str(i % 2) / f"{i}.txt").write_text(" ".join(f"w{word}" for word in words))


def arrow(path: Path) -> Any:
    """Read with pyarrow, on all threads."""
    from pyarrow import csv

    return csv.read_csv(path)


def svmlight(path: Path) -> Any:
    """Read with scikit-learn."""
    from sklearn.datasets import load_svmlight_file

    return load_svmlight_file(path)


def market(path: Path) -> Any:
    """Read with SciPy, on all threads."""
    from scipy.io import mmread

    return mmread(path).tocsr()


def vectorizer(path: Path) -> Any:
    """Count words with scikit-learn."""
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(input="filename").fit_transform(path.glob("*/*"))


FORMATS: dict[str, tuple[Writer, str, Callable[[Path], Any]]] = {
    "csv-decimals": (write_table, "pyarrow", arrow),
    "csv-records": (write_records, "pyarrow", arrow),
    "libsvm": (write_libsvm, "scikit-learn", svmlight),
    "matrix-market": (write_market, "SciPy", market),
    "npy": (write_array, "NumPy", lambda path: np.load(path).astype(np.float64)),
    "idx": (write_images, "NumPy", lambda path: np.fromfile(path, np.uint8, offset=16)),
    "documents": (write_documents, "scikit-learn", vectorizer),
}


def time_reader(
    write: Writer, rows: int, read: Callable[[Path], Any] | None, settings: Settings
) -> Measurement:
    """Time a peer's reader, or else ours, on a file in the page cache."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data")
        write(path, rows)
        if read is None:
            os.environ["BILEVEL_BENCH_FILE"] = str(path)
            return Measurement(time_case(settings, "read/file"))
        read(path)
        return Measurement(
            median_seconds(lambda times: all(read(path) is not None for _ in range(times)))
        )


COMPARISONS = [
    Comparison(
        f"read/{name}/{size}",
        partial(time_reader, write, rows, None),
        {peer: partial(time_reader, write, rows, read)},
        devices=("cpu",),
    )
    for name, (write, peer, read) in FORMATS.items()
    for size, rows in (("small", 1000), ("large", 300_000))
]
