"""PyTorch and JAX behind one face, so that one text of an algorithm serves both."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peers.frame import Settings

Array = Any


@dataclass(frozen=True)
class Library:
    """An array library. `xp` has the functions that torch and jax.numpy share."""

    xp: ModuleType
    array: Callable[[NDArray[Any]], Array]  # onto the device, as reals of the chosen precision
    numpy: Callable[[Array], NDArray[np.float64]]
    softmax: Callable[[Array, int], Array]
    sigmoid: Callable[[Array], Array]
    compile: Callable[..., Any]  # the function may reuse the memory of its first argument
    wait: Callable[[Any], object]  # until these results are there


def pytorch(settings: Settings, *, compiled: bool = False) -> Library:
    """Open PyTorch, with autograd off."""
    import torch

    torch.set_num_threads(settings.threads)
    torch.set_grad_enabled(False)
    torch.set_flush_denormal(True)
    real = torch.float64 if settings.precision == "double" else torch.float32
    return Library(
        xp=torch,
        array=lambda values: torch.tensor(values, dtype=real, device=settings.device).contiguous(),
        numpy=lambda values: values.cpu().numpy().astype(np.float64),
        softmax=torch.softmax,
        sigmoid=torch.sigmoid,
        compile=lambda step: torch.compile(step, dynamic=False) if compiled else step,
        wait=lambda _: torch.cuda.synchronize() if settings.device == "cuda" else None,
    )


def jitted_jax(settings: Settings) -> Library:
    """Open JAX, with products in full precision as ours are."""
    os.environ["JAX_PLATFORMS"] = settings.device
    import jax

    jax.config.update("jax_enable_x64", settings.precision == "double")
    jax.config.update("jax_default_matmul_precision", "highest")
    real = np.float64 if settings.precision == "double" else np.float32
    return Library(
        xp=jax.numpy,
        array=lambda values: jax.numpy.array(values, dtype=real),
        numpy=lambda values: np.asarray(values, dtype=np.float64),
        softmax=jax.nn.softmax,
        sigmoid=jax.nn.sigmoid,
        compile=lambda step: jax.jit(step, donate_argnums=0),
        wait=jax.block_until_ready,
    )


LIBRARIES: dict[str, Callable[[Settings], Library]] = {
    "PyTorch, eager": pytorch,
    "PyTorch, compiled": lambda settings: pytorch(settings, compiled=True),
    "JAX, jitted": jitted_jax,
}
