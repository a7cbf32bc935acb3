"""Gossip on graphs whose nodes all have one degree, so that Metropolis weights are all equal."""

import math
from collections.abc import Callable
from types import ModuleType

import numpy as np

from peers.arrays import Array, Library

# A product with the dense W beats shifted copies up to about this many agents per neighbour.
DENSE_AGENTS_PER_LINK = 24


def shifts_of(topology: str, agents: int) -> tuple[int, list[tuple[int, int]]]:
    """Lay the agents on a wrapped grid. Give its rows, and the (shift, axis) of each neighbour."""
    if topology == "torus":
        rows = max(r for r in range(1, math.isqrt(agents) + 1) if agents % r == 0)
        sides = enumerate((rows, agents // rows))
        return rows, sorted({(s % side, axis) for axis, side in sides for s in (1, -1) if side > 1})
    powers = range((agents - 1).bit_length() if topology == "exponential" else 1)
    return 1, sorted({(sign * 2**k % agents, 1) for k in powers for sign in (1, -1)})


def gossip(library: Library, topology: str, agents: int) -> Callable[[Array], Array]:
    """Give the function that multiplies a row per agent by W."""
    rows, shifts = shifts_of(topology, agents)

    def by_shifts(xp: ModuleType, values: Array) -> Array:
        total = grid = values.reshape(rows, agents // rows, -1)
        for shift, axis in shifts:
            total = total + xp.roll(grid, shift, axis)
        return total.reshape(agents, -1) * (1 / (len(shifts) + 1))

    if agents > DENSE_AGENTS_PER_LINK * len(shifts):
        return lambda values: by_shifts(library.xp, values)
    weights = library.array(by_shifts(np, np.eye(agents)))
    return lambda values: weights @ values
