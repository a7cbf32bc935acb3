"""Problems from NumPy, PyTorch and JAX."""

from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, command, estimate, execute, follow

import bilevel

AGENTS = 5
RNG = np.random.default_rng(2)
A, B = RNG.normal(size=(AGENTS, 4, 3)), RNG.normal(size=(AGENTS, 4))
# g_i = |y - A_i x|^2 / 2 and f_i = |y - B_i|^2 / 2 + |x|^2 / 2.
BEST = np.linalg.solve(A.mean(0).T @ A.mean(0) + np.eye(3), A.mean(0).T @ B.mean(0))


def losses(a: object, b: object) -> dict:
    """f and g for one agent or a slice of them, in whichever library holds the data."""
    return {
        "f": lambda x, y, i: (((y - b[i]) ** 2).sum(-1) + (x**2).sum(-1)) / 2,
        "g": lambda x, y, i: ((y - (a[i] @ x[..., None])[..., 0]) ** 2).sum(-1) / 2,
    }


def make(library: str, batched: bool) -> bilevel.Problem:
    layout = {"x0": np.zeros(3), "y_shape": 4, "agents": AGENTS, "batched": batched}
    if library == "torch":
        torch = pytest.importorskip("torch")
        return bilevel.TorchProblem(**losses(torch.tensor(A), torch.tensor(B)), **layout)
    if library == "jax":
        jax = pytest.importorskip("jax")
        with jax.enable_x64(True):
            return bilevel.JaxProblem(**losses(jax.numpy.array(A), jax.numpy.array(B)), **layout)

    def gy(x: np.ndarray, y: np.ndarray, i: int | slice) -> np.ndarray:
        return y - np.einsum("...ij,...j", A[i], x)

    return bilevel.NumpyProblem(
        fx=lambda x, y, i: x,
        fy=lambda x, y, i: y - B[i],
        gx=lambda x, y, i: -np.einsum("...ij,...i", A[i], gy(x, y, i)),
        gy=gy,
        **losses(A, B),
        **layout,
    )


@pytest.mark.parametrize("library", ["numpy", "torch", "jax"])
def test_aid_estimates_2_and_f2ba_has_its_bias(library: str) -> None:
    problem = follow()
    if library != "numpy":
        pytest.importorskip(library)
        kind = bilevel.TorchProblem if library == "torch" else bilevel.JaxProblem
        problem = kind(3, 1, f=lambda x, y: (y - 1) ** 2 / 2, g=lambda x, y: (y - x) ** 2 / 2)
    assert estimate(problem, name="aid") == pytest.approx(2, abs=1e-9)
    for penalty in (10, 1000):
        want = 2 * penalty / (1 + penalty)
        assert estimate(problem, name="f2ba", penalty=penalty) == pytest.approx(want, abs=1e-9)


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("library", ["numpy", "torch", "jax"])
def test_agents_reach_the_least_squares_solution(library: str, batched: bool) -> None:
    solvers = ["newton", {"name": "sldbo", "step_size": 0.2, "run": {"steps": 400}}]
    network = {"agents": AGENTS, "topology": "complete"}
    config = {"problem": make(library, batched), "solver": solvers, "network": network}
    bilevel.check(config)
    for run in bilevel.run(config, {"run.record_every": 1000}):
        np.testing.assert_allclose(run.x, BEST, atol=1e-6)


def test_floats_in_pytorch_run_in_single_precision() -> None:
    torch = pytest.importorskip("torch")
    weight = torch.ones(1, 1)
    problem = bilevel.TorchProblem(
        torch.tensor([3.0]),
        1,
        f=lambda x, y: (y - 1) ** 2 / 2,
        g=lambda x, y: (y - weight @ x) ** 2,
    )
    with torch.no_grad():
        (run,) = bilevel.run({"problem": problem, "solver": "aid", "run": {"steps": 30}})
    assert run.x == pytest.approx(1, abs=1e-3)
    assert run.x == np.float32(run.x)


@pytest.mark.parametrize(
    ("wrong", "changes"),
    [
        ("fy", {"fy": lambda x, y: y + 1}),
        ("gx", {"gx": lambda x, y: y - x}),
        ("cross", {"hvp": lambda x, y, v: v, "cross": lambda x, y, v: v}),
    ],
)
def test_check_names_the_wrong_derivative(wrong: str, changes: dict) -> None:
    with pytest.raises(ArithmeticError, match=f"failed for {wrong}$"):
        bilevel.check({"problem": follow(**changes), "solver": "aid"})


def test_an_exception_comes_back_itself_with_its_traceback() -> None:
    mine = LookupError("mine")

    def broken(x: np.ndarray, y: np.ndarray) -> None:
        raise mine

    config = {"problem": follow(gx=broken), "solver": "aid", "sweep": {"run.seed": [1, 2, 3]}}
    with pytest.raises(LookupError) as caught:
        bilevel.run(config)
    assert caught.value is mine
    assert caught.traceback[-1].name == "broken"


def test_wrong_results_and_networks_are_refused_by_name() -> None:
    with pytest.raises(ValueError, match=r"gy has the shape \(2,\), where \(1,\)"):
        estimate(follow(gy=lambda x, y: np.zeros(2)), name="aid")
    with pytest.raises(TypeError, match="fy is None"):
        estimate(follow(fy=lambda x, y: None), name="aid")
    with pytest.raises(ValueError, match="network has 3"):
        bilevel.run({"problem": follow(), "solver": "adasdbo", "network": {"agents": 3}})
    with pytest.raises(ValueError, match="own column 'seconds'"):
        estimate(follow(metrics={"seconds": lambda x, y: 0}), name="aid")


def test_callbacks_may_hold_on_to_their_arguments() -> None:
    held = []
    estimate(follow(gy=lambda x, y: held.append(y) or y - x), name="aid")
    assert [y[0] for y in held[:3]] == [0, 1.5, 2.25]


def test_a_function_has_options_to_sweep() -> None:
    def shifted(
        seed: int, p: float = 1, double: bool = False, most: float = np.inf
    ) -> bilevel.Problem:
        target = min(seed + p * (1 + double), most)
        return follow(
            f=lambda x, y: (y - target) ** 2 / 2,
            fy=lambda x, y: y - target,
            metrics={"gap": lambda x, y: x - y},
        )

    # A built-in problem has a whole number named p.
    sweep = {"problem.p": {"from": 0.25, "to": 1, "count": 3}}
    problem = {"name": shifted, "double": True, "seed": 7}
    runs = bilevel.run({"problem": problem, "solver": "newton", "sweep": sweep})
    assert [run.x[0] for run in runs] == pytest.approx([7.5, 8, 9])
    assert runs[0].metrics["gap"] == runs[0].x[0] - runs[0].y[0]
    with pytest.raises(ValueError, match="shifted has no option 'duble'"):
        bilevel.run({"problem": {"name": shifted, "duble": True}, "solver": "aid"})


SCRIPT = """
from pathlib import Path
import bilevel

def problem(file: Path, slip=0.0):
    target = float(file.read_text())
    return bilevel.NumpyProblem(
        3, 1, f=lambda x, y: (y - target) ** 2 / 2, fx=None, fy=lambda x, y: y - target + slip,
        g=lambda x, y: (y - x) ** 2 / 2, gx=lambda x, y: x - y, gy=lambda x, y: y - x)
"""


def test_a_config_names_a_python_file_from_any_folder() -> None:
    folder = Path("my work: 1")
    folder.mkdir()
    (folder / "mine.py").write_text(SCRIPT)
    (folder / "target").write_text("5")
    config = folder / "study.yaml"
    config.write_text("problem: {name: mine.py, file: target}\nsolver: newton\nplots: []\n")
    assert bilevel.run(config)[0].x == pytest.approx(5)
    command("run", config, "--out", "first")
    assert bilevel.run("first/config.yaml")[0].x == pytest.approx(5)
    assert "failed for fy" in command("check", config, "--set", "problem.slip=0.1", status=1)
    assert "FileNotFoundError" in command("run", config, "--set", "problem.file=nil", status=1)
    assert "python -m bilevel" in execute(BUILD / "bilevel", "run", config, status=2)
    with pytest.raises(ValueError, match="no problem or solver named 'other'"):
        bilevel.run(config, {"problem.name": f"{folder}/mine.py:other"})


def resume(problem: bilevel.Problem, steps: int) -> bilevel.Run:
    config = {"problem": problem, "solver": "soba", "plots": []}
    changes = {"run.steps": steps, "run.record_every": 1000}
    return bilevel.run(config, changes, out="out", resume=True)[0]


@pytest.mark.parametrize("steps", [9, 20])
@pytest.mark.parametrize("name", ["f", "fy", "g", "gx", "gy"])
def test_resuming_refuses_a_changed_function(name: str, steps: int) -> None:
    resume(follow(), 9)
    with pytest.raises(ValueError, match="your code or its data has changed"):
        resume(follow(**{name: lambda x, y: 2 * x - 3 * y}), steps)
    assert resume(follow(), steps).steps == steps


def test_functions_with_noise_of_their_own_still_resume() -> None:
    noisy = follow(gy=lambda x, y: y - x + RNG.normal())
    resume(noisy, 9)
    assert resume(noisy, 20).steps == 20


def test_callbacks_may_hold_on_to_a_view_of_a_large_argument() -> None:
    held = []
    functions = dict.fromkeys(("f", "g"), lambda x, y: 0) | {"fx": None, "gx": lambda x, y: x - y}
    problem = bilevel.NumpyProblem(
        np.ones(10_000),
        10_000,
        fy=lambda x, y: y,
        gy=lambda x, y: held.append(y[1:].reshape(-1, 1)) or y - x,
        **functions,
    )
    solver = {"name": "lower-only", "inner_steps": 3, "inner_step": 0.5}
    bilevel.Session({"problem": problem, "solver": solver}).step()
    assert [float(y[0, 0]) for y in held] == [0, 0.5, 0.75]
