"""Solvers whose steps are Python methods."""

import ctypes
import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal

import numpy as np

from bilevel import _native
from bilevel._arrays import Array, Shape, address_of, shaped, view
from bilevel._guard import Abandoned, Guard

PROMISES = ("nothing", "determinism", "zeros", "span")


class Solver(ABC):
    """Subclass it, write `step`, and name the class in a config.

    Annotated class attributes of type float, int, bool, str or Path are its options. x and y are
    flat, and have a row per agent if it is `decentralized`; otherwise the oracles give the mean
    over the agents. The oracles are counted as those of the built-in solvers are.
    """

    decentralized: ClassVar[bool] = False
    #: Which certificates bind it. "zeros": an entry stays 0 until some answer is not 0 there.
    promise: ClassVar[Literal["nothing", "determinism", "zeros", "span"]] = "nothing"
    #: The samples that the oracles see, drawn afresh for each step; 0: all.
    batch: int = 0
    #: A step sets it to end the run.
    converged: bool = False

    x: Array
    y: Array
    #: The steps taken before this one.
    steps: int
    #: mu_y, l_yy, l_f, mu_upper, l_upper and penalty; NaN where the problem does not know them.
    theory: dict[str, float]
    _link: "Link"

    def start(self) -> None:  # noqa: B027
        """Make the state, and `keep` or `publish` it. It also runs before a run is resumed."""

    @abstractmethod
    def step(self) -> None:
        """Take one outer step or round, by changing or replacing x and y."""

    def keep(self, *names: str) -> None:
        """Keep these attributes in checkpoints. Each is a float or an array of doubles."""
        for name in names:
            self._link.hold(name, "keep")

    def publish(self, *names: str) -> None:
        """Keep these attributes, which are floats, and put them in the trace."""
        for name in names:
            self._link.hold(name, "publish")

    @property
    def rng(self) -> np.random.Generator:
        """Random numbers that depend on the run's seed and the step alone, so they resume too."""
        if self._link.rng is None:
            self._link.rng = np.random.default_rng([self._link.native.seed, self.steps])
        return self._link.rng

    def value(self, x: Array, y: Array, *, f: float = 0, g: float = 0) -> Array:
        """Give f times the upper loss plus g times the lower. One call."""
        return self._link.ask("gradient", (f, g), (x, y), "n--")[0]

    def gradient(self, x: Array, y: Array, *, f: float = 0, g: float = 0) -> list[Array]:
        """Give its gradients in x and in y. One call."""
        return self._link.ask("gradient", (f, g), (x, y), "-xy")

    def second(self, x: Array, y: Array, v: Array) -> list[Array]:
        """Give cross and hvp, the gradients of gy . v in x and in y. One call."""
        return self._link.ask("second", (), (x, y, v), "xy")

    def directions(self, x: Array, y: Array, v: Array) -> list[Array]:
        """Give fx - cross, gy and hvp - fy. Two calls."""
        return self._link.ask("directions", (), (x, y, v), "xyy")

    def gossip(self, values: Array) -> Array:
        """Give the mixing matrix times a number or an array for each agent. It counts floats."""
        mixed = np.array(values, dtype=np.float64, order="C", ndmin=1)
        rows = self._link.native.rows
        if self.decentralized and len(mixed) != rows:
            raise ValueError(f"gossip takes a row for each of {rows} agents, not {len(mixed)}")
        self._link.call("gossip", address_of(mixed), mixed.size // rows)
        return mixed

    def resample(self) -> None:
        """Draw another batch within this step."""
        self._link.call("resample")


class Link:
    """Joins a solver to its bl_user_solver. Users get copies, and never its memory."""

    def __init__(self, native: Any, solver: Solver, guard: Guard) -> None:
        self.native, self.solver, self.guard = native, solver, guard
        self.rng: np.random.Generator | None = None
        self.closed = self.restored = False
        lead = (native.rows,) if solver.decentralized else ()
        self.shapes: dict[str, Shape] = {
            "n": lead,
            "x": (*lead, native.x_length),
            "y": (*lead, native.y_length),
        }
        self.held = {"x": view(native.x, self.shapes["x"]), "y": view(native.y, self.shapes["y"])}
        if solver.promise not in PROMISES:
            raise ValueError(f"promise must be one of {PROMISES}, not {solver.promise!r}")
        solver._link, solver.steps = self, 0
        solver.theory = dict(zip(_native.THEORY, native.theory.contents, strict=True))
        self.restore()
        solver.start()
        self.store()
        native.step = guard.wrap(_native.Callback, self.step)
        native.batch, native.promise = solver.batch, PROMISES.index(solver.promise)

    def call(self, name: str, *arguments: Any) -> Any:
        if self.closed:
            raise RuntimeError("this solver's run has ended")
        self.guard.poll()
        result = getattr(self.native.calls.contents, name)(ctypes.byref(self.native), *arguments)
        if self.native.status != _native.OK:
            raise Abandoned
        return result

    def ask(
        self, oracle: str, weights: tuple[float, ...], point: tuple[Array, ...], outputs: str
    ) -> list[Array]:
        """Call an oracle. `outputs` has the letter of each one's shape, or - to skip it."""
        if weights and not any(weights):
            raise ValueError("give a weight for f, for g, or for both")
        inputs = [
            shaped(array, self.shapes[space], name)
            for array, space, name in zip(point, "xyy", "xyv", strict=False)
        ]
        results = [None if kind == "-" else np.empty(self.shapes[kind]) for kind in outputs]
        self.call(oracle, *weights, *map(address_of, inputs + results))
        return [result for result in results if result is not None]

    def hold(self, name: str, call: str) -> None:
        if name in self.held or hasattr(Solver, name) or name in Solver.__annotations__:
            raise ValueError(f"the name {name!r} is taken")
        value = getattr(self.solver, name)
        if not isinstance(value, float | np.ndarray) or np.result_type(value) != np.float64:
            raise TypeError(f"self.{name} must be a float, such as 0.0, or an array of doubles")
        shape = np.shape(value) if call == "keep" else ()
        count = [math.prod(shape)] if call == "keep" else []
        self.held[name] = view(self.call(call, name.encode(), *count), shape)

    def restore(self) -> None:
        for name, stored in self.held.items():
            setattr(self.solver, name, stored.copy() if stored.ndim else float(stored))

    def store(self) -> None:
        for name, stored in self.held.items():
            stored[...] = shaped(getattr(self.solver, name), stored.shape, f"self.{name}")

    def step(self, _: int) -> None:
        self.solver.steps, self.rng = self.native.steps, None
        if self.solver.steps > 0 and not self.restored:
            self.restore()
        self.restored = True
        self.solver.step()
        self.store()
        self.native.converged = self.solver.converged
