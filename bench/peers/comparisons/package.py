"""The Python package: whole experiments beside the command, and callbacks beside a plain loop."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from peers.frame import Comparison, Measurement, Settings, median_seconds, run_bilevel

REPEATS = 3
STEP, CHECKED_STEPS = 0.1, 10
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


def install(settings: Settings) -> Any:
    """Import the package of this build."""
    prefix = str(settings.build / "package")
    words = ["cmake", "--install", str(settings.build), "--component", "python", "--prefix"]
    subprocess.run([*words, prefix], check=True, capture_output=True)
    sys.path.insert(0, prefix)
    return import_module("bilevel")


def package(config: dict[str, Any], settings: Settings) -> Measurement:
    """Time the call, which also reads the results into arrays."""
    run = install(settings).run
    changes = {"run.device": settings.device, "run.precision": settings.precision}
    return fastest(config, lambda path, out: run(path, changes, out=out, threads=settings.threads))


def loss(x: Any, y: Any) -> Any:
    """Serve as both losses, in any library."""
    return ((y - x) ** 2).sum() / 2


def slope(x: Any, y: Any) -> Any:
    """Give its gradient in y."""
    return y - x


def through_callbacks(library: str, size: int, at_once: bool, settings: Settings) -> Measurement:
    """Time a step of gradient descent on y, in one call of the session or in a call each."""
    bilevel = install(settings)
    if library == "torch":
        problem = bilevel.TorchProblem(np.ones(size), size, f=loss, g=loss)
    else:
        gradients = {"fx": None, "fy": slope, "gx": lambda x, y: x - y, "gy": slope}
        problem = bilevel.NumpyProblem(np.ones(size), size, f=loss, g=loss, **gradients)
    solver = {"name": "lower-only", "inner_steps": 1, "inner_step": STEP}
    session = bilevel.Session({"problem": problem, "solver": solver}, threads=settings.threads)
    session.step(CHECKED_STEPS)
    numbers = {"y": float(session.state().y[0])}
    repeat = session.step if at_once else lambda times: [session.step() for _ in range(times)]
    return Measurement(median_seconds(repeat), numbers)


def by_hand(library: str, size: int, _: Settings) -> Measurement:
    """Time the same step in a loop."""
    arrays = import_module(library)
    x, y = arrays.ones(size, dtype=arrays.float64), arrays.zeros(size, dtype=arrays.float64)

    def by_autograd(x: Any, y: Any) -> Any:
        y = y.detach().requires_grad_()
        return arrays.autograd.grad(loss(x, y), y)[0]

    gradient = by_autograd if library == "torch" else slope

    def repeat(times: int) -> None:
        nonlocal y
        for _step in range(times):
            y -= STEP * gradient(x, y)

    repeat(CHECKED_STEPS)
    numbers = {"y": float(y[0])}
    return Measurement(median_seconds(repeat), numbers)


COMPARISONS = [
    Comparison(f"python/{name}", partial(command, config), {"Python": partial(package, config)}, 0)
    for name, config in CONFIGS.items()
] + [
    Comparison(
        f"python/{'callback' if at_once else 'step-by-step'}/{library}/{size}",
        partial(through_callbacks, library, size, at_once),
        {"a loop": partial(by_hand, library, size)},
        devices=("cpu",),
    )
    for library, size, at_once in (
        *product(("numpy", "torch"), (4, 100_000), [True]),
        ("numpy", 4, False),
    )
]
