"""Results folders as arrays."""

import json
import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bilevel._arrays import Array


@dataclass(frozen=True, eq=False)
class Run:
    """One entry of summary.json, with its trace by column and its final point."""

    id: str
    label: str
    swept: dict[str, Any]
    status: str
    reason: str
    steps: int
    seconds: float
    metrics: dict[str, float] = field(repr=False)
    trace: dict[str, Array] = field(repr=False)
    x: Array = field(repr=False)
    y: Array = field(repr=False)


def _read_trace(path: Path) -> dict[str, Array]:
    if not path.exists():
        return {}
    with path.open(encoding="utf-8") as file:
        names = file.readline().rstrip().split(",")
        return dict(zip(names, np.loadtxt(file, delimiter=",", ndmin=2).T, strict=True))


def _read_run(entry: dict[str, Any], folder: Path) -> Run:
    x, y = (folder / f"{name}.npy" for name in "xy")
    return Run(
        **{key: entry[key] for key in ("id", "label", "swept", "status", "steps", "seconds")},
        reason="; ".join(entry[key] for key in ("reason", "remark") if key in entry),
        metrics={k: math.nan if v is None else float(v) for k, v in entry["metrics"].items()},
        trace=_read_trace(folder / "trace.csv"),
        x=np.load(x) if x.exists() else np.empty(0),
        y=np.load(y) if y.exists() else np.empty(0),
    )


def load(folder: str | os.PathLike[str]) -> list[Run]:
    """Read the runs in a results folder, in the order of its config."""
    summary = json.loads(Path(folder, "summary.json").read_bytes())
    return [_read_run(entry, Path(folder, "runs", entry["id"])) for entry in summary["runs"]]
