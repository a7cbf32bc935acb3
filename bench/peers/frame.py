"""What a comparison is made of, and how each of its programs is timed."""

import json
import math
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

BATCHES = 5
BATCH_SECONDS = 0.1


@dataclass(frozen=True)
class Settings:
    """What every program of a comparison runs under."""

    build: Path
    device: str
    precision: str
    threads: int

    def flags(self) -> list[str]:
        """Give these settings as bilevel's own commands take them."""
        names = ("device", "precision", "threads")
        return [word for name in names for word in (f"--{name}", str(getattr(self, name)))]


@dataclass(frozen=True)
class Measurement:
    """The time of one repetition, and results that the programs must agree on."""

    seconds: float
    numbers: Mapping[str, float] = field(default_factory=dict)


Program = Callable[[Settings], Measurement]


@dataclass(frozen=True)
class Comparison:
    """One job, done by bilevel and by its peers.

    Each program runs in a process of its own, so it imports its library when it is called.
    Every number that a peer gives must be among ours, and within `tolerance` of it, relatively.
    """

    name: str
    ours: Program
    peers: Mapping[str, Program]
    tolerance: float = 1e-3
    devices: Sequence[str] = ("cpu", "cuda")


def median_seconds(repeat: Callable[[int], object]) -> float:
    """Time one repetition. `repeat(times)` is warm, and returns once the device is done."""

    def batch(times: int) -> float:
        start = time.perf_counter()
        repeat(times)
        return (time.perf_counter() - start) / times

    times = math.ceil(BATCH_SECONDS / batch(1))
    return statistics.median(batch(times) for _ in range(BATCHES))


def run_bilevel(settings: Settings, program: str, *arguments: str | Path) -> None:
    """Run one of the built programs under the settings."""
    command = [settings.build / program, *arguments, *settings.flags()]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{program} failed: {done.stderr.strip()}")


def time_case(settings: Settings, *arguments: str | Path) -> float:
    """Give the time of the row of bilevel-bench that has this name."""
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.json")
        run_bilevel(settings, "bilevel-bench", "--json", table, *arguments)
        rows = json.loads(table.read_text())["rows"]
    return float(min(rows, key=lambda row: len(row["name"]))["seconds"])


def time_config(settings: Settings, config: Mapping[str, Any], steps: int) -> Measurement:
    """Time a step of a config with one run. The numbers are its metrics after `steps` steps."""
    run = {"steps": steps, "record_every": steps, "solve": "never", **config.get("run", {})}
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder, "config.yaml"), Path(folder, "results")
        path.write_text(json.dumps({**config, "run": run}))
        run_bilevel(settings, "bilevel", "run", path, "--out", out, "--quiet")
        metrics = json.loads((out / "summary.json").read_text())["runs"][0]["metrics"]
        numbers = {name: value for name, value in metrics.items() if value is not None}
        return Measurement(time_case(settings, "--config", path), numbers)
