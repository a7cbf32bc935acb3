"""One round of each solver with its default options, as a pure function of its state."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

from peers.arrays import Array
from peers.decentralized.problems import Problem

State = dict[str, Array]
Gossip = Callable[[Array], Array]
INNER_STEPS = 5
THETA = 0.1


@dataclass(frozen=True)
class Solver:
    """A round, and the state besides x, y and v.

    A name in `vectors` ends in the letter of the vector whose shape it has, and starts at 0.
    `numbers` gives the start of each per-agent scalar.
    """

    round: Callable[[ModuleType, Problem, Gossip, State], State]
    vectors: str = ""
    numbers: tuple[tuple[str, float], ...] = ()
    pooled: bool = False  # it keeps one x, y and v for all agents


def directions(problem: Problem, s: State) -> State:
    """Give dx, dy and dv at the state's point, by letter."""
    return dict(zip("xyv", problem.directions(s["x"], s["y"], s["v"]), strict=True))


def norm2(rows: Array) -> Array:
    """Give each agent's squared norm."""
    return (rows * rows).sum(axis=1, keepdims=True)


def adasdbo(xp: ModuleType, problem: Problem, mix: Gossip, s: State) -> State:
    """Take adaptive steps from gossiped sums of squared directions."""
    d = directions(problem, s)
    k = {b: mix(s["k" + b] + norm2(d[b])) for b in "xyv"}
    m = {b: xp.sqrt(k[b]) for b in "xyv"}
    z = xp.maximum(m["v"], m["y"])
    a = {"x": 1 / (m["x"] * z), "y": 1 / m["y"], "v": 1 / z}
    return {b: mix(s[b] - a[b] * d[b]) for b in "xyv"} | {"k" + b: k[b] for b in "xyv"}


def adasdbo_plus(xp: ModuleType, problem: Problem, mix: Gossip, s: State) -> State:
    """Take adaptive steps along tracked directions, scaled by the distance travelled."""
    d = directions(problem, s)
    t = {b: mix(s["t" + b] + d[b] - s["old" + b]) for b in "xyv"}
    k = {b: mix(s["k" + b] + norm2(t[b])) for b in "xyv"}
    moved = {"x": problem.from_start(s["x"]), "y": s["y"], "v": s["v"]}
    r = {b: mix(xp.maximum(s["r" + b], xp.sqrt(norm2(moved[b])))) for b in "xyv"}
    m = {b: xp.sqrt(k[b]) for b in "xyv"}
    z = xp.maximum(m["v"], m["y"])
    a = {"x": xp.maximum(r["x"], r["y"]) / xp.maximum(m["x"], z)}
    a |= {"y": r["y"] / m["y"], "v": r["v"] / z}
    kept = {"t": t, "old": d, "k": k, "r": r, "": {b: mix(s[b] - a[b] * t[b]) for b in "xyv"}}
    return {name + b: values[b] for name, values in kept.items() for b in "xyv"}


def sldbo(_: ModuleType, problem: Problem, mix: Gossip, s: State) -> State:
    """Take fixed steps along tracked directions."""
    d = directions(problem, s)
    new: State = {}
    for b, step in zip("xyv", (0.01, 0.02, 0.01), strict=True):
        t = mix(s["t" + b]) + d[b] - s["old" + b]
        new |= {"t" + b: t, "old" + b: d[b], b: mix(s[b] - step * t)}
    return new


def d_soba(_: ModuleType, problem: Problem, mix: Gossip, s: State) -> State:
    """Take fixed steps, x along a running average."""
    d = directions(problem, s)
    along = d | {"x": s["hx"]}
    new = {b: mix(s[b] - 0.01 * along[b]) for b in "xyv"}
    return new | {"hx": (1 - THETA) * s["hx"] + THETA * d["x"]}


def sparkle(_: ModuleType, problem: Problem, mix: Gossip, s: State) -> State:
    """Take a step of exact diffusion."""
    d = directions(problem, s)
    d["x"] = (1 - THETA) * s["hx"] + THETA * d["x"]
    new = {"hx": d["x"]}
    for b in "xyv":
        u = s[b] - 0.01 * d[b]
        sent = u + s["c" + b]
        new[b] = (sent + mix(sent)) / 2
        new["c" + b] = new[b] - u
    return new


def tracked_solve(mix: Gossip, z: Array, direction: Callable[[Array], Array]) -> Array:
    """Take the inner steps with gradient tracking."""
    t = old = direction(z)
    for _ in range(INNER_STEPS - 1):
        z = mix(z) - 0.01 * t
        d = direction(z)
        t, old = mix(t) + d - old, d
    return mix(z) - 0.01 * t


def solve_v(problem: Problem, mix: Gossip, x: Array, y: Array, v: Array) -> Array:
    """Improve v, with the Hessian and fy found once."""
    hvp, fy = problem.hessian(x, y), problem.fy(x, y)
    return tracked_solve(mix, v, lambda z: hvp(z) - fy)


def dbo(_: ModuleType, problem: Problem, mix: Gossip, s: State) -> State:
    """Solve for y and v with tracking, then move x."""
    x = s["x"]
    y = tracked_solve(mix, s["y"], lambda z: problem.gy(x, z))
    v = solve_v(problem, mix, x, y, s["v"])
    return {"x": mix(x) - 0.01 * problem.dx(x, y, v), "y": y, "v": v}


def ma_dsbo(_: ModuleType, problem: Problem, mix: Gossip, s: State) -> State:
    """Solve for y and v, then move x along a running average."""
    x, y = s["x"], s["y"]
    for _step in range(INNER_STEPS):
        y = mix(y) - 0.02 * problem.gy(x, y)
    v = solve_v(problem, mix, x, y, s["v"])
    hx = (1 - THETA) * s["hx"] + THETA * problem.dx(x, y, v)
    return {"x": mix(x) - 0.01 * s["hx"], "y": y, "v": v, "hx": hx}


def mdbo(_: ModuleType, problem: Problem, mix: Gossip, s: State) -> State:
    """Take v from a local Neumann series, and track averaged directions."""
    x, y = s["x"], s["y"]
    hvp = problem.hessian(x, y)
    v = u = 0.01 * problem.fy(x, y)
    for _step in range(INNER_STEPS - 1):
        u = u - 0.01 * hvp(u)
        v = v + u
    new = {"v": v}
    for b, d in (("x", problem.dx(x, y, v)), ("y", problem.gy(x, y))):
        h = (s["h" + b] + d) / 2
        t = mix(s["t" + b]) + h - s["h" + b]
        new |= {"h" + b: h, "t" + b: t, b: (s[b] + mix(s[b])) / 2 - 0.01 * t}
    return new


def soba(_: ModuleType, problem: Problem, _mix: Gossip, s: State) -> State:
    """Take fixed steps on one machine."""
    return {b: s[b] - 0.01 * d for b, d in directions(problem, s).items()}


def fsla(_: ModuleType, problem: Problem, _mix: Gossip, s: State) -> State:
    """Move y, v and x in turn. From a zero start the previous dx is 0 in the first round."""
    x = s["x"]
    y = s["y"] - 0.01 * problem.gy(x, s["y"])
    v = s["v"] - 0.01 * (problem.hessian(x, y)(s["v"]) - problem.fy(x, y))
    d = problem.dx(x, y, v)
    hx = d + (1 - THETA) * (s["hx"] - s["oldx"])
    return {"x": x - 0.01 * hx, "y": y, "v": v, "hx": hx, "oldx": d}


def each(name: str, start: float) -> tuple[tuple[str, float], ...]:
    """Name a scalar for each of x, y and v."""
    return tuple((name + b, start) for b in "xyv")


TRACKERS = "tx ty tv oldx oldy oldv"
SOLVERS = {
    "adasdbo": Solver(adasdbo, numbers=each("k", 100)),
    "adasdbo+": Solver(adasdbo_plus, TRACKERS, each("k", 1e-12) + each("r", 1e-3)),
    "sldbo": Solver(sldbo, TRACKERS),
    "d-soba": Solver(d_soba, "hx"),
    "sparkle": Solver(sparkle, "hx cx cy cv"),
    "dbo": Solver(dbo),
    "ma-dsbo": Solver(ma_dsbo, "hx"),
    "mdbo": Solver(mdbo, "hx hy tx ty"),
    "soba": Solver(soba, pooled=True),
    "fsla": Solver(fsla, "hx oldx", pooled=True),
}
