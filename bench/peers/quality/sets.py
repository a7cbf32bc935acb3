"""Data sets of different kinds, as arrays."""

import gzip
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from sklearn import datasets

from peers.decentralized.instances import Numbers, data_file


@dataclass(frozen=True)
class Labelled:
    """Dense rows, and their classes or targets."""

    rows: Numbers
    labels: Numbers
    classifies: bool = True

    def __getitem__(self, places: Numbers | slice) -> "Labelled":
        """Give some of the rows."""
        return Labelled(self.rows[places], self.labels[places], self.classifies)

    def save(self, folder: Path, name: str) -> tuple[Path, Path]:
        """Write the rows and the labels as .npy files."""
        paths = folder / f"{name}.npy", folder / f"{name}-labels.npy"
        np.save(paths[0], self.rows)
        np.save(paths[1], self.labels)
        return paths


def bundled(name: str, _: int) -> Labelled:
    """Give one of scikit-learn's own sets."""
    rows, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    return Labelled(rows, labels, name != "diabetes")


def sample_file(name: str) -> Path:
    """Find a sample file under $BILEVEL_DATA/formats."""
    return Path(os.environ.get("BILEVEL_DATA", "."), "formats", name)


def libsvm(name: str, _: int) -> Labelled:
    """Give a sample file in LIBSVM's format."""
    rows, labels = datasets.load_svmlight_file(sample_file(name))
    return Labelled(rows.toarray(), labels.astype(np.int64))


def red_wine(_: int, *, classifies: bool) -> Labelled:
    """Give the tasters' scores, as numbers or as three grades."""
    table = np.loadtxt(
        sample_file("winequality-red.csv"), delimiter=",", skiprows=1, usecols=range(12)
    )
    scores = table[:, -1]
    return Labelled(
        table[:, :-1], np.digitize(scores, [5, 7]) if classifies else scores, classifies
    )


def mnist(count: int) -> Labelled:
    """Give the first training images, as bytes."""
    images, labels = (
        np.frombuffer(
            gzip.decompress(data_file(f"mnist/train-{name}-ubyte.gz").read_bytes()),
            np.uint8,
            offset=header,
        )
        for name, header in (("images-idx3", 16), ("labels-idx1", 8))
    )
    return Labelled(images.reshape(-1, 28, 28), labels.astype(np.int64))[:count]


def wide(seed: int, *, classifies: bool, informative: int) -> Labelled:
    """Draw 2,500 rows of 1,000 normal features, of which a few decide the label, or none."""
    random = np.random.default_rng(seed)
    rows = random.normal(size=(2500, 1000))
    signal = rows[:, :informative] @ random.choice([-1.0, 1.0], informative)
    noise = random.logistic(size=len(rows)) if classifies else random.normal(size=len(rows))
    labels = (signal + noise > 0).astype(np.int64) if classifies else signal + noise
    return Labelled(rows, labels, classifies)


def square(seed: int) -> Labelled:
    """Draw 1,000 rows of 100 normal features, all of which matter, for a tenth to train on."""
    random = np.random.default_rng(seed)
    rows = random.normal(size=(1000, 100))
    return Labelled(rows, rows @ random.normal(size=100) + random.normal(size=1000), False)


# Each takes a seed, and comes with the share of its rows that train.
SETS: dict[str, tuple[Callable[[int], Labelled], float]] = {
    **{
        name: (partial(bundled, name), 0.7)
        for name in ("iris", "wine", "breast_cancer", "digits", "diabetes")
    },
    "heart": (partial(libsvm, "heart_scale"), 0.7),
    "categorical": (partial(libsvm, "categorical_zero_based.libsvm"), 0.7),
    "red-wine-grades": (partial(red_wine, classifies=True), 0.7),
    "red-wine-scores": (partial(red_wine, classifies=False), 0.7),
    "wide-classes": (partial(wide, classifies=True, informative=10), 0.2),
    "wide-numbers": (partial(wide, classifies=False, informative=10), 0.2),
    "square-numbers": (square, 0.1),
    "noise-classes": (partial(wide, classifies=True, informative=0), 0.2),
    "noise-numbers": (partial(wide, classifies=False, informative=0), 0.2),
}
