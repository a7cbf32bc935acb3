"""A whole experiment, report included, from the command and from `bilevel.run`."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from peers.frame import Comparison, Measurement, Settings, run_bilevel

REPEATS = 3
CONFIGS: dict[str, dict[str, Any]] = {
    "one-run": {
        "problem": "synthetic-logistic",
        "solver": "adasdbo",
        "network": {"agents": 64},
        "run": {"steps": 20_000},
    },
    "sweep": {
        "problem": "quadratic",
        "solver": "adasdbo",
        "network": {"agents": 8},
        "run": {"steps": 20_000, "record_every": 1000},
        "sweep": {"run.seed": {"from": 1, "to": 100}},
    },
}


def fastest(config: dict[str, Any], run: Callable[[Path, Path], object]) -> Measurement:
    """Time `run(config's file, results folder)`."""
    seconds = []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as folder:
            path, out = Path(folder, "config.yaml"), Path(folder, "results")
            path.write_text(json.dumps(config))
            start = time.perf_counter()
            run(path, out)
            seconds.append(time.perf_counter() - start)
            metrics = json.loads((out / "summary.json").read_text())["runs"][-1]["metrics"]
    return Measurement(min(seconds), {"upper_loss": metrics["upper_loss"]})


def command(config: dict[str, Any], settings: Settings) -> Measurement:
    """Time the command."""
    run = partial(run_bilevel, settings, "bilevel", "run", "--quiet")
    return fastest(config, lambda path, out: run(path, "--out", out))


def package(config: dict[str, Any], settings: Settings) -> Measurement:
    """Time the call, which also reads the results into arrays."""
    prefix = str(settings.build / "package")
    install = ["cmake", "--install", str(settings.build), "--component", "python", "--prefix"]
    subprocess.run([*install, prefix], check=True, capture_output=True)
    sys.path.insert(0, prefix)
    from bilevel import run

    changes = {"run.device": settings.device, "run.precision": settings.precision}
    return fastest(config, lambda path, out: run(path, changes, out=out, threads=settings.threads))


COMPARISONS = [
    Comparison(f"python/{name}", partial(command, config), {"Python": partial(package, config)}, 0)
    for name, config in CONFIGS.items()
]
