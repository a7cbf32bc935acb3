"""A new decentralized solver, beside AdaSDBO: tracked directions, clipped to length 1."""

import numpy as np

import bilevel


class Clipped(bilevel.Solver):
    decentralized = True
    step_size: float = 0.1

    def start(self) -> None:
        self.v = np.zeros_like(self.y)
        self.lag = np.zeros_like(np.hstack([self.x, self.y, self.v]))
        self.keep("v", "lag")

    def step(self) -> None:
        local = np.hstack(self.directions(self.x, self.y, self.v))
        tracked = self.gossip(self.lag + local)  # follows the mean direction
        self.lag = tracked - local
        move = self.step_size * tracked / np.linalg.norm(tracked, axis=1, keepdims=True).clip(1)
        mixed = self.gossip(np.hstack([self.x, self.y, self.v]) - move)
        self.x, self.y, self.v = np.hsplit(mixed, [self.x.shape[1], -self.y.shape[1]])


if __name__ == "__main__":
    config = {"problem": "quadratic", "solver": [Clipped, "adasdbo"], "network": {"agents": 8}}
    for run in bilevel.run(config, {"run.max_floats": 100_000}):
        print(f"{run.label}: hypergradient {run.metrics['hypergrad_norm']:.1e}")
