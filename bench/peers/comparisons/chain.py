"""The chains' stencil against the same Hessian stored as a CSR matrix, and in array libraries."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from peers.arrays import LIBRARIES, Array, Library, pytorch
from peers.frame import Comparison, Measurement, Settings, median_seconds, time_case, time_config

PRODUCTS = {"K=2/1e7": (2, 3333334), "K=10/1e7": (10, 909092), "K=1000/1e7": (1000, 10000)}
STEPS = 20


def hessian(path: int, nodes: int, precision: str) -> Any:
    """Store the y-Hessian of g: 1/K^2 on the diagonal, plus each path's Laplacian."""
    from scipy import sparse

    ties = np.ones((nodes - 1, path))
    ties[:, -1] = 0
    ahead = np.concatenate([np.zeros(nodes), ties.ravel()])
    diagonal = path**-2 + ahead + np.roll(ahead, 1)
    matrix = sparse.diags_array([-ahead[:-1], diagonal, -ahead[:-1]], offsets=[-1, 0, 1]).tocsr()
    matrix.eliminate_zeros()
    return matrix.astype(np.float64 if precision == "double" else np.float32)


def time_product(product: Callable[[], Array], wait: Callable[[Any], object]) -> Measurement:
    """Time a product, once it is warm."""

    def repeat(times: int) -> None:
        for _ in range(times):
            result = product()
        wait(result)

    repeat(1)
    return Measurement(median_seconds(repeat))


def scipy_product(path: int, nodes: int, settings: Settings) -> Measurement:
    """Multiply with SciPy."""
    matrix = hessian(path, nodes, settings.precision)
    vector = np.sin(np.arange(matrix.shape[0], dtype=matrix.dtype))
    return time_product(lambda: matrix @ vector, lambda _: None)


def torch_product(path: int, nodes: int, settings: Settings) -> Measurement:
    """Multiply with PyTorch, which calls cuSPARSE on a GPU and MKL on the CPU."""
    library = pytorch(settings)
    torch, stored = library.xp, hessian(path, nodes, settings.precision)
    parts = [torch.from_numpy(part) for part in (stored.indptr, stored.indices, stored.data)]
    matrix = torch.sparse_csr_tensor(*parts, size=stored.shape, device=settings.device)
    vector = library.array(np.sin(np.arange(stored.shape[0])))
    out = torch.empty_like(vector)
    return time_product(lambda: torch.mv(matrix, vector, out=out), library.wait)


def our_product(name: str, settings: Settings) -> Measurement:
    """Time the stencil."""
    return Measurement(time_case(settings, f"chain/hvp/{name}"))


def product_comparison(name: str, device: str) -> Comparison:
    """Compare the Hessian products of one size on one device."""
    peers = {"PyTorch, CSR": partial(torch_product, *PRODUCTS[name])}
    if device == "cpu":
        peers["SciPy, CSR"] = partial(scipy_product, *PRODUCTS[name])
    return Comparison(
        f"chain/hvp/{name}/{device}", partial(our_product, name), peers, devices=[device]
    )


PATH, NODES = 10, 680
SOLVER = {
    "inner_steps": 160,
    "inner_step": 0.25,
    "inner_momentum": 0.9,
    "penalty": 1e5,
    "outer_step": 5e-6,
}


def inner_step(xp: Any, state: tuple[Array, ...], x: Array, upper: Array) -> tuple[Array, ...]:
    """Take one accelerated step on both inner solves. Paths are stored across the links."""
    z, w, z_look, w_look = state
    theta = 2 * float(np.arcsinh(1 / (2 * PATH)))
    near, far = (
        float(PATH * np.cosh(k * theta) / np.sinh(PATH * theta)) for k in (PATH - 0.5, 0.5)
    )
    a, half_b, root = (1 - near / far) / PATH, PATH / far / 2, PATH**0.5
    p, left, right = z_look / root, z_look[:, :-1], z_look[:, 1:]
    bump = 120 * p[:, :-1] ** 2 * (p[:, :-1] - 1) / (1 + p[:, :-1] ** 2)
    ahead = xp.concatenate([bump / root + a * left + half_b * w_look[0], 0 * p[:, :1]], axis=1)
    behind = xp.concatenate([(p[:, :1] - 1) / root, a * right - half_b * w_look[-1]], axis=1)
    z_slope = z_look / PATH**2 - x + upper * (ahead + behind)
    ends = [x[:-1] - upper * half_b * left, x[1:] - upper * half_b * right]
    flow = xp.concatenate([ends[0][None], w_look[:-1] - w_look[1:], ends[1][None]])
    w_slope = w_look / PATH**2 + flow[1:] - flow[:-1]
    step, momentum = SOLVER["inner_step"], SOLVER["inner_momentum"]
    new_z, new_w = z_look - step * z_slope, w_look - step * w_slope
    return new_z, new_w, new_z + momentum * (new_z - z), new_w + momentum * (new_w - w)


def array_step(open_library: Callable[[Settings], Library], settings: Settings) -> Measurement:
    """Time an outer step of F2BA+. JAX compiles all of it, and PyTorch an inner step."""
    library = open_library(settings)
    xp, upper = library.xp, library.array(np.array([[0], [1 / SOLVER["penalty"]]]))
    whole, steps = xp.__name__.startswith("jax"), int(SOLVER["inner_steps"])
    inner = partial(inner_step, xp) if whole else library.compile(partial(inner_step, xp))

    def outer(point: tuple[Array, ...]) -> tuple[Array, ...]:
        x, z, w = point
        state: tuple[Array, ...] = (z, w, z + 0, w + 0)
        if whole:
            from jax import lax

            state = lax.fori_loop(0, steps, lambda _, each: inner(each, x, upper), state)
        else:
            for _ in range(steps):
                state = inner(state, x, upper)
        z, w = state[:2]
        gap, zero = w[:, 1] - w[:, 0], 0 * x[:1]
        pull = z[1] - z[0] + xp.concatenate([gap[0], zero]) - xp.concatenate([zero, gap[-1]])
        return x + SOLVER["outer_step"] * SOLVER["penalty"] * pull, z, w

    step = library.compile(outer) if whole else outer
    point = tuple(
        library.array(np.zeros(shape)) for shape in (NODES, (2, NODES), (PATH, 2, NODES - 1))
    )

    def repeat(times: int) -> None:
        nonlocal point
        for _ in range(times):
            point = step(point)
        library.wait(point)

    repeat(STEPS)
    numbers = {"norm_x": float(np.linalg.norm(library.numpy(point[0])))}
    return Measurement(median_seconds(repeat), numbers)


def our_step(settings: Settings) -> Measurement:
    """Time the same step."""
    problem = {"name": "chain-ncsc", "K": PATH, "T": NODES}
    return time_config(settings, {"problem": problem, "solver": {"name": "f2ba+", **SOLVER}}, STEPS)


COMPARISONS = [
    *(product_comparison(name, device) for name in PRODUCTS for device in ("cpu", "cuda")),
    Comparison(
        "chain/f2ba+",
        our_step,
        {name: partial(array_step, each) for name, each in LIBRARIES.items()},
    ),
]
