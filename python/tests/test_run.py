"""bilevel.run and Session on built-in problems."""

import gc
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from conftest import BUILD, execute, follow

import bilevel

RING = {"problem": "quadratic", "solver": "adasdbo", "network": {"agents": 4}, "run": {"steps": 30}}
ENDLESS = {"run.steps": 10**12, "run.record_every": 10**9}


def test_python_gives_the_bits_of_the_command() -> None:
    changes = {"run.steps": 20, "sweep": {"problem.p": np.array([10, 20])}}
    flags = ["--set", "run.steps=20", "--set", "sweep={problem.p: [10, 20]}"]
    execute(BUILD / "bilevel", "run", "synthetic", *flags, "--set", "plots=[]", "--out", "theirs")
    ours, theirs = bilevel.run("synthetic", changes), bilevel.load("theirs")
    assert len(ours) == 20
    for a, b in zip(ours, theirs, strict=True):
        assert (a.id, a.label, a.swept, a.status) == (b.id, b.label, b.swept, "finished")
        np.testing.assert_array_equal(a.x, b.x)
        np.testing.assert_array_equal(a.trace["upper_loss"], b.trace["upper_loss"])
    assert [path.name for path in Path().iterdir()] == ["theirs"]


def test_results_in_a_folder_are_reported_and_never_overwritten_unasked() -> None:
    bilevel.run(RING, out="kept")
    assert Path("kept/report.html").exists()
    with pytest.raises(ValueError, match="already holds results"):
        bilevel.run(RING, out="kept")
    assert bilevel.run(RING, {"run.steps": 3}, out="kept", overwrite=True)[0].steps == 3


def test_a_session_takes_the_steps_of_a_run() -> None:
    (run,) = bilevel.run(RING)
    with bilevel.Session(RING) as session:
        session.step(7)
        session.step(23)
        state = session.state(solved=True)
    assert state.step == 30
    assert state.metrics["hypergrad_norm"] == run.metrics["hypergrad_norm"]
    np.testing.assert_array_equal(state.y, run.y)
    with pytest.raises(ValueError, match="closed"):
        session.step()


def test_a_watcher_sees_each_row_and_stops_a_run_there() -> None:
    seen = []
    (run,) = bilevel.run(RING, watch=lambda state: seen.append(state) or state.step < 12)
    assert [state.step for state in seen] == list(range(13)) == list(run.trace["step"])
    assert (run.status, run.steps) == ("finished", 12)
    np.testing.assert_array_equal(seen[-1].x, run.x)
    with pytest.raises(ZeroDivisionError):
        bilevel.run(RING, ENDLESS, watch=lambda state: 1 / state.step)


def test_mistakes_are_built_in_exceptions_and_divergence_is_a_warning() -> None:
    with pytest.raises(ValueError, match=r"^run has no option 'stpes'\. Did you mean 'steps'"):
        bilevel.run({**RING, "run": {"stpes": 1}})
    with pytest.raises(MemoryError, match="bytes"):
        bilevel.run({"problem": {"name": "chain-ncsc", "kappa": 1e9, "eps": 1e-6}, "solver": "aid"})
    with pytest.raises(ValueError, match="threads"):
        bilevel.run(RING, threads=-2)
    wild = {**RING, "solver": {"name": "soba", "step_size": 1e9, "radius": "auto"}}
    with pytest.warns(RuntimeWarning, match="soba diverged"):
        assert bilevel.run(wild)[0].status == "diverged"
    with pytest.raises(ArithmeticError, match="diverged"):
        bilevel.Session(wild).step(100)


def test_dense_and_sparse_data_are_used_as_given() -> None:
    rng = np.random.default_rng(1)
    dense = 5 * rng.normal(size=(90, 12)) * (rng.random((90, 12)) < 0.4)
    labels = np.array(["a", "b", "c"])[dense[:, :3].argmax(axis=1)]
    solver = {"name": "aid", "inner_steps": 20, "inner_step": 0.05, "outer_step": 1}
    found = []
    for form in (np.asfortranarray, scipy.sparse.coo_array, scipy.sparse.csc_matrix):
        parts = {"data": slice(0, 40), "val": slice(40, 80), "test": slice(88, 90)}
        data = {key: (form(dense[rows]), labels[rows]) for key, rows in parts.items()}
        run = {"steps": 3, "precision": "double"}
        found += bilevel.run(
            {"problem": {"name": "regularize", **data}, "solver": solver, "run": run}
        )
    scores = dense[40:80] @ found[0].y
    chosen = scores[np.arange(40), np.searchsorted(["a", "b", "c"], labels[40:80])]
    loss = np.mean(np.log(np.exp(scores).sum(axis=1)) - chosen)
    for run in found:
        assert run.metrics["upper_loss"] == pytest.approx(loss, rel=1e-9)
        np.testing.assert_allclose(run.y, found[0].y, atol=1e-10)
    dense[7, 2] = np.nan
    with pytest.raises(ValueError, match=r"row 7 .* NaN"):
        bilevel.run({"problem": {"name": "regularize", "data": (dense, labels)}, "solver": "aid"})


def test_threads_run_their_own_studies() -> None:
    def final_x(seed: int) -> np.ndarray:
        return bilevel.run(RING, {"run.seed": seed, "run.steps": 300})[0].x

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(final_x, range(8)))
    np.testing.assert_array_equal(together, [final_x(seed) for seed in range(8)])


def interrupt_after(seconds: float) -> None:
    threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGINT)).start()


def test_ctrl_c_leaves_checkpoints_of_runs_that_go_side_by_side() -> None:
    config = {**RING, "sweep": {"run.seed": [1, 2]}}
    interrupt_after(0.5)
    with pytest.raises(KeyboardInterrupt):
        bilevel.run(config, ENDLESS, out="cut", threads=2)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    cut = bilevel.load("cut")
    assert {run.status for run in cut} == {"interrupted"}
    changes = {**ENDLESS, "run.steps": max(run.steps for run in cut) + 5}
    resumed, whole = (
        bilevel.run(config, changes, out="cut", resume=True),
        bilevel.run(config, changes),
    )
    np.testing.assert_array_equal([run.x for run in resumed], [run.x for run in whole])


def test_ctrl_c_leaves_a_session_usable() -> None:
    session = bilevel.Session(RING)
    interrupt_after(0.1)
    with pytest.raises(KeyboardInterrupt):
        session.step(10**12)
    before = session.state().step
    session.step(2)
    assert session.state().step == before + 2


def test_ctrl_c_breaks_into_a_long_step_of_callbacks() -> None:
    problem = follow(gy=lambda x, y: time.sleep(0.001) or y - x)
    solver = {"name": "f2ba", "inner_steps": 10**9, "inner_step": 0.5, "outer_step": 1}
    interrupt_after(0.1)
    with pytest.raises(KeyboardInterrupt):
        bilevel.run({"problem": problem, "solver": solver})


def test_a_forgotten_session_is_released() -> None:
    session = bilevel.Session({"problem": follow(), "solver": "soba"})
    closing = session._close
    del session
    gc.collect()
    assert not closing.alive


def test_a_refused_run_does_not_take_the_others_with_it() -> None:
    with pytest.warns(RuntimeWarning, match="failed: .*none to draw"):
        runs = bilevel.run({**RING, "solver": ["soba", {"name": "sldbo", "batch": 4}, "adasdbo"]})
    assert [run.status for run in runs] == ["finished", "failed", "finished"]
