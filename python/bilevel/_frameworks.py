"""Problems from just f and g, which PyTorch or JAX differentiates."""

from collections.abc import Sequence
from typing import Any

from bilevel._arrays import Array
from bilevel._problem import LOWER, SECOND, Function, Problem


class TorchProblem(Problem):
    """A problem from f(x, y) and g(x, y) on PyTorch tensors.

    The tensors take the type and device of `x0` if it is a floating-point tensor, and are otherwise
    doubles on the CPU. With floats, runs default to single precision.
    """

    def __init__(
        self, x0: Any, y_shape: int | Sequence[int], *, f: Function, g: Function, **settings: Any
    ) -> None:
        import torch

        if not (torch.is_tensor(x0) and x0.is_floating_point()):
            x0 = torch.as_tensor(x0, dtype=torch.float64)
        super().__init__(x0.detach().cpu().double().numpy(), y_shape, **settings)
        self.single = x0.dtype != torch.float64
        self._like = {"dtype": x0.dtype, "device": x0.device}
        self._losses = (f, g, g)

    def _answer(
        self, oracle: int, point: list[Array], agent: tuple[Any, ...], wanted: list[bool]
    ) -> Sequence[Any]:
        import torch

        def gradients(total: Any, inputs: list[Any], again: bool = False) -> Sequence[Any]:
            if not total.requires_grad:
                return [torch.zeros_like(tensor) for tensor in inputs]
            return torch.autograd.grad(total, inputs, create_graph=again, materialize_grads=True)

        x, y, *v = (torch.as_tensor(array, **self._like) for array in point)
        x.requires_grad_(wanted[1])
        y.requires_grad_(wanted[2] or oracle == SECOND)
        inputs = [tensor for tensor, needed in ((x, wanted[1]), (y, wanted[2])) if needed]
        with torch.enable_grad():
            value = self._losses[oracle](x, y, *agent)
            if not torch.is_tensor(value):
                raise TypeError(f"a loss must give a tensor, not {type(value).__name__}")
            total = value.sum()
            if oracle == SECOND:
                total = (gradients(total, [y], again=True)[0] * v[0]).sum()
            found = iter(gradients(total, inputs) if inputs else ())
        answers = [value, *(next(found) if needed else None for needed in wanted[1:])]
        return [None if each is None else each.detach().cpu().double().numpy() for each in answers]


class JaxProblem(Problem):
    """A problem from f(x, y) and g(x, y) on JAX arrays. They are compiled, and work in doubles.

    The agents are mapped over with `vmap`, so data that the index selects from must be JAX arrays.
    """

    def __init__(
        self, x0: Any, y_shape: int | Sequence[int], *, f: Function, g: Function, **settings: Any
    ) -> None:
        import jax

        super().__init__(x0, y_shape, **settings)
        self._losses = (f, g)
        self._mapped = self.agents is not None and not self.batched
        self.batched = self.agents is not None
        self._compiled = jax.jit(self._trace, static_argnums=(0, 1, 2))

    def _trace(self, oracle: int, span: tuple[int, ...], wanted: Sequence[bool], point: Any) -> Any:
        import jax

        loss = self._losses[min(oracle, LOWER)]

        def total(x: Any, y: Any) -> tuple[Any, Any]:
            if self._mapped:
                value = jax.vmap(loss)(x, y, jax.numpy.arange(*span))
            else:
                value = loss(x, y, slice(*span)) if span else loss(x, y)
            return jax.numpy.sum(value), value

        gradients = jax.grad(total, argnums=(0, 1), has_aux=True)
        if oracle == SECOND:
            x, y, v = point
            _, slopes, value = jax.jvp(lambda at: gradients(x, at), (y,), (v,), has_aux=True)
        else:
            slopes, value = gradients(*point)
        answers = zip((value, *slopes), wanted, strict=True)
        return [answer if needed else None for answer, needed in answers]

    def _answer(
        self, oracle: int, point: list[Array], agent: tuple[Any, ...], wanted: list[bool]
    ) -> Sequence[Any]:
        import jax

        span = (agent[0].start, agent[0].stop) if agent else ()
        with jax.enable_x64(True):
            return self._compiled(oracle, span, tuple(wanted), point)
