"""Problems whose losses are Python functions."""

import ctypes
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, TypeAlias

import numpy as np

from bilevel import _native
from bilevel._arrays import Array, Copier, address_of, shaped, view
from bilevel._guard import Guard

Function: TypeAlias = Callable[..., Any]

UPPER, LOWER, SECOND = range(3)
OUTPUTS = (("f", "fx", "fy"), ("g", "gx", "gy"), ("", "cross", "hvp"))
REMEMBERED_QUERIES = 4096


class Problem(ABC):
    """Minimize f(x, y) over x, where y minimizes g(x, y). x starts at `x0`, and y at 0.

    x is a vector, and y a vector or a matrix of `y_shape`. With a number of `agents`, f and g are
    the means of the agents' own, and every function takes the agent's index as its last argument.
    If it is also `batched`, that is a slice, and all arrays and values get a first axis of agents.
    `metrics` are functions of the mean x and y, as NumPy arrays, whose values go into the trace.
    """

    has_second = True
    single = False

    def __init__(
        self,
        x0: Any,
        y_shape: int | Sequence[int],
        *,
        agents: int | None = None,
        batched: bool = False,
        metrics: Mapping[str, Callable[[Array, Array], Any]] | None = None,
        name: str = "problem",
    ) -> None:
        self.x0 = np.array(x0, dtype=np.float64, ndmin=1)
        self.y_shape = tuple(int(length) for length in np.atleast_1d(y_shape))
        if self.x0.ndim != 1 or not np.isfinite(self.x0).all():
            raise ValueError("x0 must be a vector of finite numbers")
        if len(self.y_shape) not in (1, 2) or min(self.y_shape) < 1:
            raise ValueError(f"y_shape must be one or two positive lengths, not {y_shape}")
        if batched and agents is None:
            raise ValueError("a batched problem needs its number of agents")
        self.agents, self.batched, self.name = agents, batched, name
        self.metrics = dict(metrics or {})

    @abstractmethod
    def _answer(
        self, oracle: int, point: list[Array], agent: tuple[Any, ...], wanted: list[bool]
    ) -> Sequence[Any]:
        """Give the oracle's three OUTPUTS at x, y and perhaps v. Any not wanted may be anything."""


class NumpyProblem(Problem):
    """A problem from functions of (x, y) for the losses and their gradients in x and y.

    `fx=None` says that f does not depend on x. `hvp` and `cross` take (x, y, v), and give the
    gradients of gy . v in y and in x; without them, differences of gradients serve.
    """

    def __init__(
        self,
        x0: Any,
        y_shape: int | Sequence[int],
        *,
        f: Function,
        fx: Function | None,
        fy: Function,
        g: Function,
        gx: Function,
        gy: Function,
        hvp: Function | None = None,
        cross: Function | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(x0, y_shape, **settings)
        if (hvp is None) != (cross is None):
            raise ValueError("give both hvp and cross, or neither")
        self.has_second = hvp is not None
        fx = fx or (lambda x, *_: np.zeros_like(x))
        self._functions: Any = ((f, fx, fy), (g, gx, gy), (None, cross, hvp))

    def _answer(
        self, oracle: int, point: list[Array], agent: tuple[Any, ...], wanted: list[bool]
    ) -> Sequence[Any]:
        for array in point:
            array.flags.writeable = False  # the next function gets the same
        functions = zip(self._functions[oracle], wanted, strict=True)
        return [function(*point, *agent) if needed else None for function, needed in functions]


class _Oracle:
    """Answers queries. A run asks the same few again and again, so each is read only once."""

    def __init__(self, problem: Problem, oracle: int) -> None:
        self._problem, self._oracle = problem, oracle
        self._copiers = Copier(), Copier(), Copier()
        self._read = lru_cache(maxsize=REMEMBERED_QUERIES)(partial(_read_query, problem, oracle))

    def __call__(self, _: int, query: Any) -> None:
        inputs, agent, wanted, outputs = self._read(bytes(query.contents))
        point = list(map(Copier.copy, self._copiers, inputs))
        answers = self._problem._answer(self._oracle, point, agent, wanted)
        for place, array, what in outputs:
            array[...] = shaped(answers[place], array.shape, what)


def _read_query(problem: Problem, oracle: int, raw: bytes) -> tuple[Any, ...]:
    query = _native.Query.from_buffer_copy(raw)
    lead = (query.agents,) if problem.batched else ()
    shapes = (lead, lead + problem.x0.shape, lead + problem.y_shape)
    inputs = [view(query.x, shapes[1]), view(query.y, shapes[2])]
    if oracle == SECOND:
        inputs.append(view(query.v, shapes[2]))
    agent = slice(query.agent, query.agent + query.agents) if problem.batched else query.agent
    wanted = [bool(query.wanted >> place & 1) for place in range(3)]
    outputs = [
        (place, view(address, shapes[place]), f"the result of {OUTPUTS[oracle][place]}")
        for place, address in enumerate((query.value, query.out_x, query.out_y))
        if wanted[place]
    ]
    return inputs, () if problem.agents is None else (agent,), wanted, outputs


def _measure(problem: Problem, _: int, x: int, y: int, values: int) -> None:
    for place, (name, metric) in enumerate(problem.metrics.items()):
        value = metric(view(x, problem.x0.shape).copy(), view(y, problem.y_shape).copy())
        view(values, (len(problem.metrics),))[place] = shaped(value, (), f"the metric {name}")


def fill_problem(native: Any, problem: Problem, guard: Guard) -> None:
    """Describe the problem in a bl_user_problem, whose Python object then holds the callbacks."""
    if native.agents != (problem.agents or 1):
        raise ValueError(
            f"{problem.name} is for {problem.agents or 1} agent(s), "
            f"and the config's network has {native.agents}"
        )
    answer = [guard.wrap(_native.Answer, _Oracle(problem, oracle)) for oracle in range(3)]
    native.upper, native.lower = answer[UPPER], answer[LOWER]
    if problem.has_second:
        native.second = answer[SECOND]
    native.x0, native.x_length = address_of(problem.x0), problem.x0.size
    native.y_length = math.prod(problem.y_shape)
    native.y_columns = problem.y_shape[1] if len(problem.y_shape) == 2 else 0
    native.batched = problem.batched
    native.measure = guard.wrap(_native.Measure, partial(_measure, problem))
    names = [name.encode() for name in problem.metrics]
    native.metrics = (ctypes.c_char_p * (len(names) + 1))(*names)
