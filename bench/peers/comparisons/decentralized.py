"""One round of the decentralized solvers, beside batched PyTorch and JAX."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from peers.arrays import LIBRARIES, Library
from peers.decentralized import instances
from peers.decentralized.gossip import gossip
from peers.decentralized.instances import Instance, Numbers
from peers.decentralized.solvers import SOLVERS, Solver, State
from peers.frame import Comparison, Measurement, Settings, median_seconds, time_config

CHECKED_ROUNDS = 4
IMAGES = 28672


@dataclass(frozen=True)
class Workload:
    """A problem for a number of agents: the options that we take, and the arrays that peers do."""

    name: str
    options: Callable[[int], dict[str, Any]]
    instance: Callable[[int], Instance]


def given(arrays: dict[str, Numbers]) -> dict[str, Any]:
    """Give the option that puts arrays in a config."""
    return {"given": {name: values.tolist() for name, values in arrays.items()}}


def gaussian(rows: int) -> Workload:
    """Give synthetic-logistic with so many rows in each set."""
    return Workload(
        "synthetic-logistic", lambda _: {"rows": rows}, partial(instances.gaussian, rows)
    )


MNIST = Workload(
    "softmax-hpo",
    lambda _: {"train_rows": IMAGES, "val_rows": IMAGES},
    partial(instances.mnist, IMAGES),
)
QUADRATIC = Workload("quadratic", lambda n: given(instances.quadratic(n).data), instances.quadratic)
META = Workload("meta-learning", lambda n: given(instances.few_shot_samples(n)), instances.few_shot)


def start(library: Library, solver: Solver, instance: Instance, agents: int) -> State:
    """Give the solver's first state."""
    lengths = {"x": instance.x_length, "y": instance.y_length, "v": instance.y_length}
    names = ["x", "y", "v", *solver.vectors.split()]
    state = {name: np.zeros((agents, lengths[name[-1]])) for name in names}
    state |= {name: np.full((agents, 1), value) for name, value in solver.numbers}
    state["x"] += instance.data.get("x0", 0)
    return {name: library.array(values) for name, values in state.items()}


def metrics(library: Library, state: State) -> dict[str, float]:
    """Give the norms of the agents' means, and how far the agents are apart in y and v."""
    numbers = {}
    for b in "xyv":
        rows = library.numpy(state[b])
        mean = rows.mean(axis=0)
        numbers[f"norm_{b}"] = float(np.linalg.norm(mean))
        if b != "x" and len(rows) > 1:
            numbers[f"consensus_{b}"] = float(np.square(rows - mean).sum() / len(rows))
    return numbers


def compare(solver_name: str, work: Workload, topology: str, agents: int) -> Comparison:
    """Describe one comparison."""
    solver = SOLVERS[solver_name]

    def ours(settings: Settings) -> Measurement:
        config = {
            "problem": {"name": work.name, **work.options(agents)},
            "solver": {"name": solver_name},
            "network": {"agents": agents, "topology": topology},
            "run": {"seed": instances.SEED},
        }
        return time_config(settings, config, CHECKED_ROUNDS)

    def peer(open_library: Callable[[Settings], Library], settings: Settings) -> Measurement:
        library, rows = open_library(settings), 1 if solver.pooled else agents
        instance, mix = work.instance(rows), gossip(library, topology, agents)
        data = {name: library.array(values) for name, values in instance.data.items()}
        state = start(library, solver, instance, rows)
        step = library.compile(
            lambda s, arrays: solver.round(library.xp, instance.problem(library, arrays), mix, s)
        )

        def advance(rounds: int) -> None:
            nonlocal state
            for _ in range(rounds):
                state = step(state, data)
            library.wait(state)

        advance(CHECKED_ROUNDS)
        numbers = metrics(library, state)
        return Measurement(median_seconds(advance), numbers)

    peers = {name: partial(peer, open_library) for name, open_library in LIBRARIES.items()}
    return Comparison(f"{solver_name}/{work.name}/{topology}/{agents}-agents", ours, peers)


COMPARISONS = [
    *(compare("adasdbo", MNIST, "ring", agents) for agents in (8, 64, 512, 4096)),
    *(compare("adasdbo", MNIST, topology, 1024) for topology in ("torus", "exponential")),
    *(compare(name, MNIST, "ring", 256) for name in SOLVERS if name != "adasdbo"),
    compare("adasdbo", gaussian(20_000), "ring", 8),
    compare("adasdbo", gaussian(1_000_000), "ring", 100_000),
    compare("adasdbo", QUADRATIC, "ring", 1024),
    compare("adasdbo", META, "ring", 8),
]
