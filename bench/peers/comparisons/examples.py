"""One outer step of F2BA+ on the four examples, beside PyTorch and JAX.

Both inner solves go as one batch of two, on g + upper * f, and derivatives are written by hand.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from peers.arrays import LIBRARIES, Array, Library
from peers.comparisons.decentralized import given
from peers.decentralized.instances import Numbers
from peers.frame import Comparison, Measurement, Settings, median_seconds, time_config

CHECKED_STEPS, INNER_STEPS, INNER_STEP, MOMENTUM, OUTER_STEP, PENALTY = 3, 10, 5e-3, 0.5, 1e-5, 10

Data = dict[str, Array]
Slope = Callable[[Array], Array]


@dataclass(frozen=True)
class Example:
    """A problem's options and arrays. `slopes` gives the gradients in x and y at a fixed x.

    `derived` holds what a peer works out from the arrays once, before it is timed.
    """

    options: dict[str, Any]
    data: dict[str, Numbers]
    x_shape: tuple[int, ...]
    y_shape: tuple[int, ...]
    slopes: Callable[[Library, Data, Array, Array], tuple[Slope, Slope]]
    derived: dict[str, Numbers] = field(default_factory=dict)


def draw(**shapes: tuple[int, ...]) -> dict[str, Numbers]:
    """Draw arrays of these shapes, with few digits so that a config holds them exactly."""
    random = np.random.default_rng(1)
    return {name: random.uniform(-1, 1, shape).round(3) for name, shape in shapes.items()}


def stackelberg(n: int, d: int) -> Example:
    """Give the game, with a cost of 2 and row weights from 1 to 100."""

    def slopes(library: Library, data: Data, x: Array, upper: Array) -> tuple[Slope, Slope]:
        fitted, weights = data["A"] @ x, data["weights"]
        offset, scale = weights * (fitted - 2 * data["b"]) - upper * fitted, weights + upper
        return (
            lambda y: ((upper - weights) * (fitted - y)) @ data["A"],
            lambda y: scale * y + offset,
        )

    options = {"name": "stackelberg", "n": n, "d": d}
    derived = {"weights": np.logspace(0, 2, n)}
    return Example(options, draw(A=(n, d), b=(n,)), (d,), (n,), slopes, derived)


def graph_energy(side: int, d: int) -> Example:
    """Give the layer on a square grid."""

    def slopes(library: Library, data: Data, x: Array, upper: Array) -> tuple[Slope, Slope]:
        join, layer = library.xp.concatenate, data["A"] @ x
        offset = layer + upper * data["b"]

        def in_y(y: Array) -> Array:
            u = y.reshape(2, side, side)
            tall = join([u[:, :1], u, u[:, -1:]], axis=1)
            wide = join([u[..., :1], u, u[..., -1:]], axis=2)
            near = tall[:, 2:] + tall[:, :-2] + wide[..., 2:] + wide[..., :-2]
            return (5 + upper) * y - near.reshape(2, -1) - offset

        return lambda y: (layer - y) @ data["A"], in_y

    options = {"name": "graph-energy", "rows": side, "cols": side, "d": d}
    return Example(options, draw(A=(side**2, d), b=(side**2,)), (d,), (side**2,), slopes)


def meta_regression(tasks: int, d: int, fit: int, val: int) -> Example:
    """Give the ridge regressions."""

    def slopes(library: Library, data: Data, x: Array, upper: Array) -> tuple[Slope, Slope]:
        share = upper[..., None] / tasks
        offset = data["Ab"] + share * data["Ce"] + x

        def in_y(y: Array) -> Array:
            both = (y.swapaxes(0, 1) @ data["grams"]).swapaxes(0, 1)
            return both[..., :d] + share * both[..., d:] + y - offset

        return lambda y: (x - y).sum(1), in_y

    options = {"name": "meta-regression", "tasks": tasks, "d": d, "n_fit": fit, "n_val": val}
    data = draw(A=(tasks, fit, d), b=(tasks, fit), C=(tasks, val, d), e=(tasks, val))
    a, c = data["A"], data["C"]
    derived = {
        "grams": np.concatenate([a.mT @ a, c.mT @ c], axis=2),
        "Ab": np.einsum("tn,tnd->td", data["b"], a),
        "Ce": np.einsum("tn,tnd->td", data["e"], c),
    }
    return Example(options, data, (d,), (tasks, d), slopes, derived)


def actor_critic(states: int, actions: int, d: int) -> Example:
    """Give the decision process, with a discount of 0.9."""

    def slopes(library: Library, data: Data, x: Array, upper: Array) -> tuple[Slope, Slope]:
        policy = library.softmax(x, 1)
        mean = (policy[..., None] * data["Phi"].reshape(states, actions, d)).sum(1)

        def criticize(y: Array) -> tuple[Array, Array, Array]:
            values = y @ mean.T
            weighted = (y - 0.9 * values @ data["moves"].T - data["rewards"]) @ data["gram"]
            return values, weighted, -upper / states - 0.9 * weighted @ data["moves"]

        def in_x(y: Array) -> Array:
            values, _, weights = criticize(y)
            q = (y @ data["Phi"].T).reshape(2, states, actions)
            return policy * weights[..., None] * (q - values[..., None])

        def in_y(y: Array) -> Array:
            _, weighted, weights = criticize(y)
            return weighted + weights @ mean

        return in_x, in_y

    data = draw(Phi=(states * actions, d), P=(states * actions, states), R=(states * actions,))
    data["P"] = abs(data["P"]) / abs(data["P"]).sum(1, keepdims=True)
    data["Phi"][:, : states + 1] = np.column_stack([data["P"], data["R"]])  # They must span these.
    options = {"name": "actor-critic", "states": states, "actions": actions, "d": d}
    unit = np.eye(d)  # P and R are Phi times `moves` and `rewards`.
    gram = data["Phi"].T @ data["Phi"]
    derived = {"gram": gram, "moves": unit[:, :states].copy(), "rewards": unit[states]}
    return Example(options, data, (states, actions), (d,), slopes, derived)


def ours(make: Callable[[], Example], settings: Settings) -> Measurement:
    """Time bilevel."""
    example = make()
    solver = {
        "name": "f2ba+",
        "inner_steps": INNER_STEPS,
        "inner_step": INNER_STEP,
        "inner_momentum": MOMENTUM,
        "outer_step": OUTER_STEP,
        "penalty": PENALTY,
    }
    config = {"problem": example.options | given(example.data), "solver": solver}
    return time_config(settings, config, CHECKED_STEPS)


def peer(name: str, make: Callable[[], Example], settings: Settings) -> Measurement:
    """Time one library."""
    library, example = LIBRARIES[name](settings), make()
    data = {key: library.array(values) for key, values in (example.data | example.derived).items()}
    upper = library.array(np.array([[0], [1 / PENALTY]]))

    def outer(point: tuple[Array, Array], arrays: Data) -> tuple[Array, Array]:
        x, y = point
        in_x, in_y = example.slopes(library, arrays, x, upper)
        look = y
        for _ in range(INNER_STEPS):
            moved = look - INNER_STEP * in_y(look)
            look, y = moved + MOMENTUM * (moved - y), moved
        pulls = in_x(y)
        return x - OUTER_STEP * PENALTY * (pulls[1] - pulls[0]), y

    step = library.compile(outer)
    point = library.array(np.zeros(example.x_shape)), library.array(np.zeros((2, *example.y_shape)))

    def advance(steps: int) -> None:
        nonlocal point
        for _ in range(steps):
            point = step(point, data)
        library.wait(point)

    advance(CHECKED_STEPS)
    numbers = {"norm_x": float(np.linalg.norm(library.numpy(point[0])))}
    return Measurement(median_seconds(advance), numbers)


EXAMPLES: dict[str, Callable[[], Example]] = {
    "stackelberg/small": partial(stackelberg, 200, 10),
    "stackelberg/large": partial(stackelberg, 30_001, 13),
    "graph-energy/small": partial(graph_energy, 32, 8),
    "graph-energy/large": partial(graph_energy, 201, 5),
    "meta-regression/small": partial(meta_regression, 8, 16, 12, 24),
    "meta-regression/large": partial(meta_regression, 150, 37, 45, 29),
    "actor-critic/small": partial(actor_critic, 10, 3, 12),
    "actor-critic/large": partial(actor_critic, 60, 9, 90),
}

COMPARISONS = [
    Comparison(
        f"f2ba+/{label}",
        partial(ours, make),
        {name: partial(peer, name, make) for name in LIBRARIES},
    )
    for label, make in EXAMPLES.items()
]
