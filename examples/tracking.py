"""A new decentralized solver, beside AdaSDBO: tracked directions, clipped to length 1."""

import numpy as np

import bilevel


class ClippedTracking(bilevel.Solver):
    decentralized = True
    step_size: float = 0.1

    def start(self) -> None:
        width = self.x.shape[1] + 2 * self.y.shape[1]
        self.keep(v=np.zeros_like(self.y), lag=np.zeros((len(self.x), width)))

    def step(self) -> None:
        local = np.hstack(self.directions(self.x, self.y, self.v))
        tracked = self.gossip(self.lag + local)  # follows the mean direction
        self.lag = tracked - local
        length = np.linalg.norm(tracked, axis=1, keepdims=True)
        moved = np.hstack([self.x, self.y, self.v]) - self.step_size * tracked / np.maximum(1, length)
        edges = np.cumsum([self.x.shape[1], self.y.shape[1]])
        self.x, self.y, self.v = np.hsplit(self.gossip(moved), edges)


if __name__ == "__main__":
    config = {"problem": "quadratic", "solver": [ClippedTracking, "adasdbo"], "network": {"agents": 8}}
    for run in bilevel.run(config, {"run.max_floats": 100_000}, out="tracking", overwrite=True):
        print(f"{run.label}: hypergradient {run.metrics['hypergrad_norm']:.1e}, {run.steps} rounds")
