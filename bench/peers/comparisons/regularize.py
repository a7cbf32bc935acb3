"""One outer step of F2BA+ on sparse rows, beside PyTorch and JAX."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from peers.frame import Comparison, Measurement, Settings, median_seconds, time_config
from peers.regularize import programs
from peers.regularize.rows import Rows, made_up, newsgroups

CHECKED_STEPS = 3
SOLVER = {
    "name": "f2ba+",
    "inner_steps": programs.INNER_STEPS,
    "inner_step": programs.INNER_STEP,
    "inner_momentum": programs.MOMENTUM,
    "outer_step": programs.OUTER_STEP,
    "penalty": programs.PENALTY,
}


def ours_on(data: str, settings: Settings) -> Measurement:
    """Time bilevel on a named data set or a file."""
    problem = {"name": "regularize", "data": data, "holdout": "alternate"}
    return time_config(settings, {"problem": problem, "solver": SOLVER}, CHECKED_STEPS)


def ours_on_file(load: Callable[[], Rows], settings: Settings) -> Measurement:
    """Time bilevel on the rows, saved as a LIBSVM file."""
    from sklearn.datasets import dump_svmlight_file

    with tempfile.TemporaryDirectory() as folder:
        path, rows = str(Path(folder, "rows.libsvm")), load()
        dump_svmlight_file(rows.matrix, rows.labels, path, zero_based=False)
        return ours_on(path, settings)


def peer(name: str, load: Callable[[], Rows], settings: Settings) -> Measurement:
    """Time one of the peer programs."""
    library, advance = programs.PROGRAMS[name](load(), settings)
    state = advance(CHECKED_STEPS)
    names = {"norm_x": "x", "hypergrad_estimate": "h"}
    norms = {name: float(np.linalg.norm(library.numpy(state[b]))) for name, b in names.items()}
    return Measurement(median_seconds(advance), norms)


def compare(name: str, load: Callable[[], Rows]) -> Comparison:
    """Describe one comparison."""
    ours = partial(ours_on, name) if load is newsgroups else partial(ours_on_file, load)
    peers = {program: partial(peer, program, load) for program in programs.PROGRAMS}
    return Comparison(f"f2ba+/regularize/{name}", ours, peers)


COMPARISONS = [
    compare("20news", newsgroups),
    *(compare(f"{q}-classes", partial(made_up, 20_000, 30_000, 60, q)) for q in (2, 7, 100)),
    compare("short-rows", partial(made_up, 200_000, 100_000, 8, 5)),
    compare("long-rows", partial(made_up, 1_500, 150_000, 2_000, 11)),
]
