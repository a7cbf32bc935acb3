"""Dense and SciPy sparse matrices with labels, as the library's rows."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bilevel import _native
from bilevel._arrays import Array, address_of
from bilevel._guard import Guard

FEW_CLASSES = 20


def _per_row(values: Any, count: int, dtype: Any, what: str) -> NDArray[Any]:
    array = np.ascontiguousarray(values, dtype=dtype)
    if array.shape != (count,):
        raise ValueError(f"{count} rows need as many {what}, not an array of shape {array.shape}")
    return array


def make_rows(matrix: Any, classes: int, labels: Any = None, groups: Any = None) -> Any:
    """Make a bl_rows, which keeps its arrays alive. Labels count from 0, or are targets."""
    arrays = {}
    if hasattr(matrix, "tocsr"):
        matrix = matrix.tocsr()
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        arrays["offsets"] = np.ascontiguousarray(matrix.indptr, dtype=np.int64)
        arrays["indices"] = np.ascontiguousarray(matrix.indices, dtype=np.int32)
        arrays["values"] = np.ascontiguousarray(matrix.data, dtype=np.float64)
    else:
        matrix = arrays["values"] = np.ascontiguousarray(matrix, dtype=np.float64)
    if matrix.ndim != 2:
        raise ValueError(f"the features must be a matrix, not of shape {matrix.shape}")
    count, features = matrix.shape
    if labels is not None and classes:
        arrays["labels"] = _per_row(labels, count, np.int32, "labels")
    elif labels is not None:
        arrays["targets"] = _per_row(labels, count, np.float64, "targets")
    if groups is not None:
        codes = np.unique(groups, return_inverse=True)[1]
        arrays["groups"] = _per_row(codes, count, np.int32, "groups")
    addresses = {name: address_of(array) for name, array in arrays.items()}
    rows = _native.Rows(_native.API_VERSION, count, features, classes=classes, **addresses)
    rows.arrays = arrays
    return rows


def _are_classes(values: NDArray[Any], rows: int) -> bool:
    """Say whether distinct numbers are few and whole, or are integers that recur."""
    if len(values) <= FEW_CLASSES:
        return len(values) <= 2 or bool((values % 1 == 0).all())
    return values.dtype.kind != "f" and values[-1] < 2 * len(values) <= rows / 5


def rows_alike(parts: Sequence[tuple[Any, Any]], groups: Any = None) -> tuple[list[Any], Any]:
    """Make rows with one numbering of classes, and give those too, or None for a regression."""
    labels = np.concatenate([np.asarray(y) for _, y in parts])
    classes = np.unique(labels)
    if labels.dtype.kind in "fiu" and not _are_classes(classes, len(labels)):
        count, coded, classes = 0, [y for _, y in parts], None
    else:
        count, coded = len(classes), [np.searchsorted(classes, y) for _, y in parts]
    rows = [
        make_rows(part[0], count, coded[i], None if i else groups) for i, part in enumerate(parts)
    ]
    return rows, classes


class Fitting:
    """Calls that take bl_rows_settings, and that Ctrl-C stops between their stages."""

    def __init__(self, device: str, precision: str, threads: int | None, seed: int) -> None:
        if precision not in ("single", "double"):
            raise ValueError(f"precision must be 'single' or 'double', not {precision!r}")
        self._stopped = stopped = threading.Event()
        watch = _native.Watch(lambda *_: not stopped.is_set())
        self.settings = _native.RowsSettings(
            _native.API_VERSION, device.encode(), precision == "double", threads or 0, seed, watch
        )

    def call(self, name: str, *arguments: Any) -> None:
        Guard().call(name, *arguments, stop=self._stopped.set)


@dataclass(frozen=True, eq=False)
class Cleaned:
    """What `clean` makes of each row."""

    #: The numbers of the rows, least trusted first.
    order: NDArray[np.int64]
    #: By row, the estimated chance that its label is right.
    weight: Array
    #: By row, the likeliest class, or the fitted value.
    suggested: NDArray[Any]


def clean(
    features: Any,
    labels: Any,
    *,
    trusted: tuple[Any, Any] | None = None,
    groups: Any = None,
    device: str = "auto",
    precision: str = "single",
    threads: int | None = None,
    seed: int = 1,
) -> Cleaned:
    """Rank the rows whose labels look wrong, as `bilevel clean` does."""
    parts = [(features, labels), *([trusted] if trusted else [])]
    (rows, *sound), classes = rows_alike(parts, groups)
    order, weight, suggested = (np.empty(rows.count, kind) for kind in (np.int64, float, float))
    fitting = Fitting(device, precision, threads, seed)
    outputs = map(address_of, (order, weight, suggested))
    fitting.call("rows_clean", rows, sound[0] if sound else None, fitting.settings, *outputs)
    return Cleaned(order, weight, suggested if classes is None else classes[suggested.astype(int)])
