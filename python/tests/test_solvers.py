"""Solvers in Python."""

import numpy as np
import pytest
from conftest import follow

import bilevel


class Mixing(bilevel.Solver):
    """Each agent steps along its own directions, and then gossips."""

    decentralized = True
    size: float = 0.05
    batch: int = 0

    def start(self) -> None:
        self.v = np.zeros_like(self.y)
        self.keep("v")
        self.travelled = 0.0
        self.publish("travelled")

    def step(self) -> None:
        dx, dy, dv = self.directions(self.x, self.y, self.v)
        noise = 1e-3 * self.rng.normal(size=self.x.shape) if self.batch else 0
        self.x = self.gossip(self.x - self.size * dx + noise)
        self.y = self.gossip(self.y - self.size * dy)
        self.v = self.gossip(self.v - self.size * dv)
        self.travelled += np.abs(dx).mean()


class Soba(bilevel.Solver):
    """The built-in soba, from the separate oracles."""

    def start(self) -> None:
        self.v = np.zeros_like(self.y)
        self.keep("v")

    def step(self) -> None:
        fx, fy = self.gradient(self.x, self.y, f=1)
        cross, hvp = self.second(self.x, self.y, self.v)
        self.y -= 0.01 * self.gradient(self.x, self.y, g=1)[1]
        self.x -= 0.01 * (fx - cross)
        self.v -= 0.01 * (hvp - fy)


@pytest.mark.parametrize(
    "problem",
    ["quadratic", "synthetic-logistic", "chain-ncsc", "chain-stochastic", "actor-critic", follow()],
)
def test_a_rewritten_solver_follows_the_built_in_one(problem: object) -> None:
    run = {"steps": 25, "precision": "double", "solve": "never"}
    solvers = [Soba, {"name": "soba", "step_size": 0.01}]
    mine, ours = bilevel.run({"problem": problem, "solver": solvers, "run": run})
    np.testing.assert_allclose(mine.x, ours.x, atol=1e-12)
    np.testing.assert_allclose(mine.y, ours.y, atol=1e-12)
    assert np.any(mine.y)
    assert (mine.metrics["gradient_calls"], mine.metrics["hvp_calls"]) == (50, 25)
    assert "certified_calls" not in mine.metrics


def test_gossip_mixes_and_is_counted() -> None:
    class Probe(bilevel.Solver):
        decentralized = True

        def step(self) -> None:
            np.testing.assert_allclose(self.gossip(np.eye(4)), 0.25)
            np.testing.assert_allclose(self.gossip(np.arange(4)), 1.5)
            assert self.value(self.x, self.y, f=1, g=2).shape == (4,)
            self.converged = self.steps == 2

    network = {"agents": 4, "topology": "complete"}
    (run,) = bilevel.run({"problem": "quadratic", "solver": Probe, "network": network})
    assert (run.status, run.steps, run.metrics["floats"], run.metrics["calls"]) == (
        "converged",
        3,
        15,
        3,
    )


def test_a_resumed_sweep_has_the_bits_of_a_whole_one() -> None:
    config = {
        "problem": {"name": "synthetic-logistic", "p": 8},
        "solver": {"name": Mixing, "batch": 5},
        "network": {"agents": 6, "drop": 0.3},
        "sweep": {"solver.size": [0.01, 0.1]},
        "plots": [],
    }
    bilevel.run(config, {"run.steps": 7}, out="cut")
    resumed = bilevel.run(config, {"run.steps": 15}, out="cut", resume=True)
    for a, b in zip(resumed, bilevel.run(config, {"run.steps": 15}), strict=True):
        assert a.metrics["samples"] == 15 * 15
        assert a.metrics["travelled"] > 0
        for name in a.trace.keys() - {"seconds"}:
            np.testing.assert_array_equal(a.trace[name], b.trace[name], name)


def test_misuse_is_refused_with_its_cause() -> None:
    class Lonely(Soba):
        def step(self) -> None:
            self.gossip(self.x)

    class Late(Soba):
        def step(self) -> None:
            self.w = 1.0
            self.keep("w")

    class Shrinking(Soba):
        def step(self) -> None:
            self.y = self.y[1:]

    for solver, words in ((Lonely, "decentralized"), (Late, "as it opens"), (Shrinking, "self.y")):
        with pytest.raises(ValueError, match=words):
            bilevel.run({"problem": "quadratic", "solver": solver})
    with pytest.raises(ZeroDivisionError):
        bilevel.run({"problem": follow(gx=lambda x, y: 1 // 0), "solver": Soba})


def test_a_solver_that_outlives_its_run_is_harmless() -> None:
    escaped = []

    class Escaping(Soba):
        def step(self) -> None:
            escaped.append(self)

    bilevel.run({"problem": follow(), "solver": Escaping, "run": {"steps": 1}})
    assert escaped[0].x == 3
    with pytest.raises(RuntimeError, match="ended"):
        escaped[0].gradient(escaped[0].x, escaped[0].y, f=1)


def test_resuming_refuses_a_solver_whose_code_has_changed(monkeypatch: pytest.MonkeyPatch) -> None:
    def resume(body: str, steps: int) -> None:
        scope = {"Soba": Soba}
        exec(f"class Mine(Soba):\n  def step(self):\n    super().step()\n{body}", scope)
        config = {"problem": "quadratic", "solver": scope["Mine"], "plots": []}
        bilevel.run(config, {"run.steps": steps}, out="out", resume=True)

    resume("    if self.steps == 50: self.v *= 0", 60)
    resume("\n    # Restart.\n    if self.steps == 50:\n      self.v *= 0", 70)
    with pytest.raises(ValueError, match="the code of Mine has changed"):
        resume("    if self.steps == 40: self.v *= 0", 70)
    # Another Python compiles the same text to other bytecode.
    monkeypatch.setattr(bilevel._plugins, "bytecode_version", lambda: 1)
    resume("    if not self.steps != 50: self.v *= 0", 80)
    assert bilevel.load("out")[0].steps == 80


def test_resuming_refuses_a_solver_that_forgets_to_keep_its_state() -> None:
    class Forgetful(Soba):
        def start(self) -> None:
            self.v = np.zeros_like(self.y)

    config = {"problem": "quadratic", "solver": Forgetful, "plots": []}
    bilevel.run(config, {"run.steps": 9}, out="out")
    assert bilevel.run(config, {"run.steps": 9}, out="out", resume=True)[0].steps == 9
    with pytest.raises(ValueError, match="state that it does not `keep`"):
        bilevel.run(config, {"run.steps": 20}, out="out", resume=True)
