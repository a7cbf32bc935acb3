"""One outer step of F2BA+, in three ways. Each gives a function that takes a number of steps."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from peers.arrays import Array, Library, jitted_jax, pytorch
from peers.frame import Settings
from peers.regularize.rows import Rows

INNER_STEPS, INNER_STEP, MOMENTUM, OUTER_STEP, PENALTY = 10, 50.0, 0.5, 1000.0, 10.0

Advance = Callable[[int], dict[str, Array]]  # gives x and the last hypergradient estimate


def lanes(rows: Rows) -> list[tuple[Any, Any, Any]]:
    """Give the rows, labels and row weights of z's objective g, and of y's g + f / penalty."""
    train = np.arange(len(rows.labels)) % 2 == 0
    weights = np.where(train, 1 / train.sum(), 1 / (PENALTY * (~train).sum()))
    return [
        (rows.matrix[train], rows.labels[train], weights[train]),
        (rows.matrix, rows.labels, weights),
    ]


def torch_csr(library: Library, matrix: Any) -> Array:
    """Put a SciPy matrix on the device, with the 32-bit indices that MKL and cuSPARSE want."""
    matrix = matrix.tocsr().sorted_indices()
    values = library.array(matrix.data)
    parts = [library.xp.from_numpy(p).to(values.device) for p in (matrix.indptr, matrix.indices)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that sparse tensors are in beta
        return library.xp.sparse_csr_tensor(*parts, values, matrix.shape)


def torch_autograd(rows: Rows, settings: Settings) -> tuple[Library, Advance]:
    """Write the two objectives, and let PyTorch differentiate them."""
    library = pytorch(settings)
    torch, (p, q) = library.xp, (rows.matrix.shape[1], rows.classes)
    torch.set_grad_enabled(True)
    data = [
        (torch_csr(library, a), torch.tensor(labels, device=settings.device), library.array(w))
        for a, labels, w in lanes(rows)
    ]
    state = {"x": library.array(np.zeros(p)), "h": library.array(np.zeros(p))}
    points = [library.array(np.zeros((p, q))) for _ in data]

    def penalties(x: Array, w: Array) -> Array:
        return x.exp() @ w.square().sum(1) / (2 * p * q)

    def advance(steps: int) -> dict[str, Array]:
        for _ in range(steps):
            for lane, (a, labels, weights) in enumerate(data):
                look = points[lane]
                for _ in range(INNER_STEPS):
                    at = look.detach().requires_grad_()
                    losses = torch.nn.functional.cross_entropy(a @ at, labels, reduction="none")
                    (slope,) = torch.autograd.grad(weights @ losses + penalties(state["x"], at), at)
                    moved = torch.add(look, slope, alpha=-INNER_STEP)
                    look, points[lane] = torch.lerp(points[lane], moved, 1 + MOMENTUM), moved
            x = state["x"].detach().requires_grad_()
            gap = PENALTY * (penalties(x, points[1]) - penalties(x, points[0]))
            (state["h"],) = torch.autograd.grad(gap, x)
            state["x"] = state["x"] - OUTER_STEP * state["h"]
        library.wait(state)
        return state

    return library, advance


def torch_by_hand(rows: Rows, settings: Settings) -> tuple[Library, Advance]:
    """Store the weighted transposes, add the backward product into the step, and work in place."""
    library = pytorch(settings)
    torch, (p, q) = library.xp, (rows.matrix.shape[1], rows.classes)
    data = [
        (
            torch_csr(library, a),
            torch_csr(library, a.multiply(weights[:, None]).T),
            library.array(np.eye(q)[labels]),
        )
        for a, labels, weights in lanes(rows)
    ]
    state = {"x": library.array(np.zeros(p)), "h": library.array(np.zeros(p))}
    buffers = [library.array(np.zeros((p, q))) for _ in range(3)]  # z, y and a spare

    def advance(steps: int) -> dict[str, Array]:
        for _ in range(steps):
            ridge = state["x"].exp() / (p * q)
            shrink = (1 - INNER_STEP * ridge)[:, None]
            for lane, (a, transposed, targets) in enumerate(data):
                last, look = buffers[lane], buffers[2].copy_(buffers[lane])
                for _ in range(INNER_STEPS):
                    residuals = torch.softmax(a @ look, 1).sub_(targets)
                    look.mul_(shrink).addmm_(transposed, residuals, alpha=-INNER_STEP)
                    last, look = look, last.lerp_(look, 1 + MOMENTUM)
                buffers[lane], buffers[2] = last, look
            z, y, spare = buffers
            gap = torch.sub(y, z, out=spare).mul_(y + z).sum(1)
            state["h"] = PENALTY / 2 * ridge * gap
            state["x"].sub_(state["h"], alpha=OUTER_STEP)
        library.wait(state)
        return state

    return library, advance


def jax_jitted(rows: Rows, settings: Settings) -> tuple[Library, Advance]:
    """Jit the whole outer step, with hand-written gradients over BCSR matrices."""
    library = jitted_jax(settings)
    import jax
    from jax.experimental import sparse

    jax.config.update("jax_bcoo_cusparse_lowering", settings.device == "cuda")
    xp, (p, q) = library.xp, (rows.matrix.shape[1], rows.classes)

    def bcsr(matrix: Any) -> Any:
        matrix = matrix.tocsr().sorted_indices()
        parts = (library.array(matrix.data), xp.array(matrix.indices), xp.array(matrix.indptr))
        return sparse.BCSR(parts, shape=matrix.shape, indices_sorted=True, unique_indices=True)

    data = [
        (bcsr(a), bcsr(a.multiply(weights[:, None]).T), library.array(np.eye(q)[labels]))
        for a, labels, weights in lanes(rows)
    ]

    def descend(start: Array, ridge: Array, lane: tuple[Any, Any, Array]) -> Array:
        a, transposed, targets = lane

        def inner(_: int, pair: tuple[Array, Array]) -> tuple[Array, Array]:
            last, look = pair
            slope = transposed @ (library.softmax(a @ look, 1) - targets) + ridge[:, None] * look
            moved = look - INNER_STEP * slope
            return moved, moved + MOMENTUM * (moved - last)

        return jax.lax.fori_loop(0, INNER_STEPS, inner, (start, start))[0]

    def outer(old: dict[str, Array], arrays: list[Any]) -> dict[str, Array]:
        ridge = xp.exp(old["x"]) / (p * q)
        z, y = descend(old["z"], ridge, arrays[0]), descend(old["y"], ridge, arrays[1])
        h = PENALTY / 2 * ridge * ((y - z) * (y + z)).sum(1)
        return {"x": old["x"] - OUTER_STEP * h, "h": h, "y": y, "z": z}

    step = library.compile(outer)
    state = {name: library.array(np.zeros((p, q) if name in "yz" else p)) for name in "xhyz"}

    def advance(steps: int) -> dict[str, Array]:
        for _ in range(steps):
            state.update(step(state, data))
        library.wait(state)
        return state

    return library, advance


PROGRAMS = {
    "PyTorch, autograd": torch_autograd,
    "PyTorch, by hand": torch_by_hand,
    "JAX, jitted": jax_jitted,
}
