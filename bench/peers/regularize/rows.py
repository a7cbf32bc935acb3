"""Sparse labelled rows: 20 Newsgroups, and made-up files of other shapes."""

import tarfile
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peers.decentralized.instances import data_file


@dataclass(frozen=True)
class Rows:
    """Rows in a SciPy CSR matrix. Even ones train, and odd ones validate."""

    matrix: Any
    labels: NDArray[np.int64]

    @property
    def classes(self) -> int:
        """Give the number of classes."""
        return int(self.labels.max()) + 1


def newsgroups() -> Rows:
    """Vectorise the training posts with scikit-learn, which also checks bilevel's own reader."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.preprocessing import normalize

    posts = {}
    with tarfile.open(data_file("20news-bydate.tar.gz")) as archive:
        for member in archive:
            part, *name = member.name.split("/")
            if part.endswith("train") and (file := archive.extractfile(member)):
                posts[tuple(name)] = file.read().decode("latin-1")
    names = sorted(posts)
    counts = CountVectorizer().fit_transform(posts[name] for name in names)
    _, labels = np.unique([group for group, _ in names], return_inverse=True)
    return Rows(normalize(counts.astype(np.float64)), labels)


def made_up(rows: int, features: int, entries: int, classes: int) -> Rows:
    """Draw rows whose features follow a power law, with no two columns equal."""
    from scipy.sparse import csr_matrix
    from sklearn.preprocessing import normalize

    random = np.random.default_rng(classes)
    chances = (np.arange(features) + 10.0) ** -0.9
    columns = random.choice(features, rows * entries, p=chances / chances.sum())
    columns[:features] = random.permutation(features)  # None is left empty.
    places = (np.repeat(np.arange(rows), entries), columns)
    matrix = normalize(csr_matrix((0.1 + random.random(len(columns)), places)))
    matrix *= min(1, 60 / entries) ** 0.5  # Long rows are alike, and would make the steps unstable.
    return Rows(matrix, np.argmax(matrix @ random.normal(size=(features, classes)), axis=1))
