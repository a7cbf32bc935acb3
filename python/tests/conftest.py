"""What the tests share. python/run-tests sets the paths."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import bilevel

EXAMPLES = Path(__file__).parents[2] / "examples"
BUILD = Path(os.environ["BILEVEL_BUILD"])

# A background job inherits an ignored SIGINT, and the tests of Ctrl-C would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def execute(*words: object, status: int = 0) -> str:
    """Run a program, and give all that it printed."""
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def command(*words: object, status: int = 0) -> str:
    """Run the package's `bilevel`."""
    return execute(sys.executable, "-m", "bilevel", *words, status=status)


def follow(**changes: object) -> bilevel.Problem:
    """f = (y - 1)^2 / 2 and g = (y - x)^2 / 2 from x = 3, so the hypergradient is x - 1."""
    functions = {
        "f": lambda x, y: (y - 1) ** 2 / 2,
        "fx": None,
        "fy": lambda x, y: y - 1,
        "g": lambda x, y: (y - x) ** 2 / 2,
        "gx": lambda x, y: x - y,
        "gy": lambda x, y: y - x,
    }
    return bilevel.NumpyProblem(3, 1, **{**functions, **changes})


def estimate(problem: bilevel.Problem, **solver: object) -> float:
    """Give the first step of x at an outer step of 1, which is the hypergradient's estimate."""
    solver = {"inner_steps": 200, "inner_step": 0.5, "outer_step": 1, **solver}
    (run,) = bilevel.run({"problem": problem, "solver": solver, "run": {"steps": 1}})
    return 3 - run.x[0]
