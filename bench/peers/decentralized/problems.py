"""The oracles of each problem, for all agents at once. Vectors have a flat row per agent."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from peers.arrays import Array, Library

Hessian = Callable[[Array], Array]


def total(values: Array, axis: int) -> Array:
    """Sum along an axis that stays."""
    return values.sum(axis=axis, keepdims=True)


@dataclass(frozen=True)
class Problem:
    """A problem's arrays. It is made anew in each round, so that compilers see them as inputs."""

    library: Library
    data: dict[str, Any]

    def gy(self, x: Array, y: Array) -> Array:
        """Give the y-gradient of g."""
        raise NotImplementedError

    def fy(self, x: Array, y: Array) -> Array:
        """Give the y-gradient of f."""
        raise NotImplementedError

    def hessian(self, x: Array, y: Array) -> Hessian:
        """Give the product with the y-Hessian of g."""
        raise NotImplementedError

    def dx(self, x: Array, y: Array, v: Array) -> Array:
        """Give fx - cross."""
        raise NotImplementedError

    def directions(self, x: Array, y: Array, v: Array) -> tuple[Array, Array, Array]:
        """Give dx, dy and dv."""
        return self.dx(x, y, v), self.gy(x, y), self.hessian(x, y)(v) - self.fy(x, y)

    def from_start(self, x: Array) -> Array:
        """Give x less its start."""
        return x - self.data["x0"] if "x0" in self.data else x


class Quadratic(Problem):
    """Small matrices, for which a product is fastest as a broadcast and a sum."""

    def times(self, name: str, z: Array) -> Array:
        return (self.data[name] * z[:, None, :]).sum(axis=2)

    def gy(self, x: Array, y: Array) -> Array:
        return self.times("A", y) - self.times("B", x) - self.data["b"]

    def fy(self, x: Array, y: Array) -> Array:
        return y - self.data["c"]

    def hessian(self, x: Array, y: Array) -> Hessian:
        return lambda v: self.times("A", v)

    def dx(self, x: Array, y: Array, v: Array) -> Array:
        return 0.5 * (x - self.data["d"]) + (self.data["B"] * v[:, :, None]).sum(axis=1)


class Linear(Problem):
    """Rows are agent x row x feature. Weights, logits and targets have the class second.

    One class means the logistic loss, and more the softmax.
    """

    def weights(self, y: Array) -> Array:
        return y.reshape(len(y), -1, self.data["train"].shape[2])

    def ridge(self, x: Array) -> Array:
        classes, features = self.data["train_target"].shape[1], x.shape[1]
        return self.library.xp.exp(x)[:, None, :] * (1 if classes == 1 else 2 / classes / features)

    def forward(self, part: str, weights: Array) -> Array:
        return weights @ self.data[part].mT

    def backward(self, part: str, residuals: Array) -> Array:
        return (residuals * (1 / residuals.shape[2])) @ self.data[part]

    def predict(self, logits: Array) -> Array:
        one = logits.shape[1] == 1
        return self.library.sigmoid(logits) if one else self.library.softmax(logits, 1)

    def curve(self, p: Array, u: Array) -> Array:
        return p * (u - total(p * u, 1))

    def loss_gradient(self, part: str, y: Array) -> Array:
        p = self.predict(self.forward(part, self.weights(y)))
        return self.backward(part, p - self.data[part + "_target"])

    def gy(self, x: Array, y: Array) -> Array:
        return (self.loss_gradient("train", y) + self.ridge(x) * self.weights(y)).reshape(y.shape)

    def fy(self, x: Array, y: Array) -> Array:
        return self.loss_gradient("val", y).reshape(y.shape)

    def hessian(self, x: Array, y: Array) -> Hessian:
        p, ridge = self.predict(self.forward("train", self.weights(y))), self.ridge(x)

        def times(v: Array) -> Array:
            u = self.weights(v)
            product = self.backward("train", self.curve(p, self.forward("train", u)))
            return (product + ridge * u).reshape(v.shape)

        return times

    def dx(self, x: Array, y: Array, v: Array) -> Array:
        return -(self.ridge(x) * self.weights(y) * self.weights(v)).sum(axis=1)


class StackedLinear(Linear):
    """For long shards: has their transposes too, and multiplies by y and v in one product."""

    def forward(self, part: str, weights: Array) -> Array:
        return weights @ self.data[part + "_transposed"]

    def directions(self, x: Array, y: Array, v: Array) -> tuple[Array, Array, Array]:
        join, both = self.library.xp.concatenate, (self.weights(y), self.weights(v))
        classes, stacked = both[0].shape[1], join(both, axis=1)
        logits = self.forward("train", stacked)
        p = self.predict(logits[:, :classes])
        residuals = (p - self.data["train_target"], self.curve(p, logits[:, classes:]))
        sums = self.backward("train", join(residuals, axis=1)) + self.ridge(x) * stacked
        dy, hvp = sums[:, :classes].reshape(y.shape), sums[:, classes:].reshape(y.shape)
        return self.dx(x, y, v), dy, hvp - self.fy(x, y)


class ShortLinear(Linear):
    """For short shards and one class, where a compiler fuses broadcasts but not tiny products."""

    def forward(self, part: str, weights: Array) -> Array:
        return (self.data[part] * weights).sum(axis=2)[:, None, :]

    def backward(self, part: str, residuals: Array) -> Array:
        return total(residuals.mT * (1 / residuals.shape[2]) * self.data[part], 1)


class Meta(Problem):
    """Samples are agent x task x sample x feature, and end in a 1 that meets the biases."""

    MU = 0.1

    def heads(self, y: Array) -> Array:
        _, tasks, _, _ = self.data["support"].shape
        return y.reshape(len(y), tasks, -1, self.data["support_target"].shape[1])

    def flat(self, part: str) -> Array:
        agents, _, _, features = self.data[part].shape
        return self.data[part].reshape(agents, -1, features)

    def forward(self, part: str, x: Array, y: Array) -> tuple[Array, Array, Array]:
        """Give phi, P and the residuals."""
        agents, tasks, samples, features = self.data[part].shape
        hidden = self.flat(part) @ x.reshape(agents, features, -1)
        phi = self.library.xp.tanh(hidden).reshape(agents, tasks, samples, -1)
        p = self.library.softmax(phi @ self.heads(y), 3)
        return phi, p, (p - self.data[part + "_target"]) * (1 / tasks / samples)

    def curve(self, phi: Array, p: Array, v: Array) -> Array:
        u = phi @ self.heads(v)
        return p * (u - total(p * u, 3)) * (1 / phi.shape[1] / phi.shape[2])

    def ridged(self, phi: Array, residuals: Array, y: Array) -> Array:
        return (phi.mT @ residuals).reshape(y.shape) + self.MU / phi.shape[1] * y

    def back(self, part: str, phi: Array, u: Array) -> Array:
        deltas = (u * (1 - phi * phi)).reshape(len(phi), -1, phi.shape[3])
        return (self.flat(part).mT @ deltas).reshape(len(phi), -1)

    def directions(self, x: Array, y: Array, v: Array) -> tuple[Array, Array, Array]:
        phi, p, r = self.forward("support", x, y)
        query_phi, _, query_r = self.forward("query", x, y)
        s = self.curve(phi, p, v)
        fx = self.back("query", query_phi, query_r @ self.heads(y).mT)
        cross = self.back("support", phi, r @ self.heads(v).mT + s @ self.heads(y).mT)
        fy = (query_phi.mT @ query_r).reshape(y.shape)
        return fx - cross, self.ridged(phi, r, y), self.ridged(phi, s, v) - fy
