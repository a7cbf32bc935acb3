"""Every file in examples/."""

import re
import sys
from pathlib import Path

import pytest
from conftest import BUILD, EXAMPLES, command, execute

import bilevel

BUILT = BUILD / "examples"


def test_list_shows_the_options_of_a_file() -> None:
    assert "target: 1" in execute(BUILD / "bilevel", "list", BUILT / "problem.so")
    assert "effort: 8" in execute(BUILD / "bilevel", "list", BUILT / "solver.so")
    assert "step_size: 0.1" in command("list", f"{EXAMPLES}/tracking.py:Clipped")


def test_the_problem_in_c() -> None:
    assert "WRONG" not in execute(BUILD / "bilevel", "check", BUILT / "problem.yaml")
    execute(
        BUILD / "bilevel", "run", BUILT / "problem.yaml", "--set", "problem.target=-2", "--out", "c"
    )
    assert [run.x[0] for run in bilevel.load("c")] == pytest.approx([-2, -2], abs=1e-3)


def test_the_solver_in_c_meets_the_chains_certificate() -> None:
    execute(BUILD / "bilevel", "run", BUILT / "solver.yaml", "--out", "c")
    runs = [run for run in bilevel.load("c") if run.label == "nesterov-penalty"]
    assert len(runs) == 3
    for run in runs:
        assert run.status == "converged"
        assert run.metrics["calls"] > run.metrics["certified_calls"] > 0
    assert "nesterov-penalty" in Path("c/report.html").read_text()


def test_the_program_in_c() -> None:
    assert float(execute(BUILT / "program" / "program").split()[-1]) < 1e-6


def test_the_decentralized_solver_in_python() -> None:
    assert len((EXAMPLES / "tracking.py").read_text().splitlines()) <= 30
    printed = execute(sys.executable, EXAMPLES / "tracking.py")
    mine, adasdbo = map(float, re.findall(r"hypergradient (\S+)", printed))
    assert mine < min(1e-6, adasdbo)
    solver = f"solver={EXAMPLES}/tracking.py:Clipped"
    assert "Clipped" in command("run", "topologies", "--set", solver, "--set", "run.steps=3")


def test_the_problem_in_pytorch() -> None:
    pytest.importorskip("torch")
    printed = execute(sys.executable, EXAMPLES / "torch_problem.py")
    untuned, tuned = map(float, re.findall(r"test loss (\S+)", printed))
    assert tuned < 0.6 * untuned
