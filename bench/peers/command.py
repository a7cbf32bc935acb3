"""The command line of bench/compare. It needs only the standard library until the peers are in."""

import argparse
import importlib
import json
import math
import multiprocessing
import os
import pkgutil
import subprocess
import sys
import venv
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from peers import comparisons
from peers.frame import Comparison, Measurement, Settings

BENCH = Path(__file__).resolve().parent.parent
OURS = "bilevel"


def parse_arguments() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    add = parser.add_argument
    add("prefixes", nargs="*", metavar="PREFIX", help="of the comparisons to run (default: all)")
    add("--device", choices=("cpu", "cuda"), default="cpu")
    add("--precision", choices=("single", "double"), default="single")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--peer", action="append", metavar="PREFIX", help="run only the peers named so")
    add("--build", type=Path, default=BENCH.parent / "build", help="the folder with the programs")
    add("--python", help="an interpreter that has the peers (default: install them under BUILD)")
    add("--json", type=Path, metavar="FILE", help="also write the results there")
    add("--list", action="store_true", help="print the comparisons and their peers")
    add("--inside", action="store_true", help=argparse.SUPPRESS)
    return parser.parse_args()


def install_peers(folder: Path, device: str) -> str:
    """Give the interpreter of a virtual environment with the pinned peers."""
    requirements = BENCH / ("requirements-cuda.txt" if device == "cuda" else "requirements.txt")
    python, stamp = folder / "bin" / "python", folder / requirements.name
    pins = (BENCH / "requirements.txt").read_text() + requirements.read_text()
    if not stamp.exists() or stamp.read_text() != pins:
        print(f"Installing the peers into {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", requirements], check=True)
        stamp.write_text(pins)
    return str(python)


def find_comparisons() -> dict[str, Comparison]:
    """Gather the comparisons of every module, by name."""
    modules = pkgutil.iter_modules(comparisons.__path__, f"{comparisons.__name__}.")
    return {
        comparison.name: comparison
        for module in modules
        for comparison in importlib.import_module(module.name).COMPARISONS
    }


def run_program(name: str, program: str, settings: Settings) -> Measurement:
    """Run one program of a comparison in this process."""
    comparison = find_comparisons()[name]
    return (comparison.ours if program == OURS else comparison.peers[program])(settings)


def measure(name: str, program: str, settings: Settings) -> Measurement:
    """Run a program in a new process, so that no library meets another's threads or memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(run_program, name, program, settings).result()


def disagreements(ours: Measurement, peer: Measurement, tolerance: float) -> list[str]:
    """Describe each of the peer's numbers that is not ours."""
    return [
        f"{name} is {value:.9g}, and ours {own:.9g}"
        for name, value in peer.numbers.items()
        if not math.isclose(value, own := ours.numbers.get(name, math.nan), rel_tol=tolerance)
    ]


def compare(comparison: Comparison, peers: list[str], settings: Settings) -> dict[str, Any]:
    """Run and print one comparison. A program that fails or disagrees is one of its faults."""
    print(comparison.name, flush=True)
    times: dict[str, Measurement] = {}
    faults = []
    for program in [OURS, *peers]:
        try:
            times[program] = result = measure(comparison.name, program, settings)
        except Exception as error:  # Whatever stops one peer must not stop the rest.
            faults.append(f"{program} failed: {error!r}")
            if program == OURS:
                break
            continue
        ratio = result.seconds / times[OURS].seconds
        print(f"  {program:<28} {result.seconds * 1e3:12.4f} ms {ratio:9.2f}x", flush=True)
        wrong = disagreements(times[OURS], result, comparison.tolerance)
        faults += [f"{program} disagrees: {text}" for text in wrong]
    for fault in faults:
        print(f"  {fault}")
    seconds = {program: result.seconds for program, result in times.items()}
    best = min(seconds.keys() - {OURS}, key=seconds.__getitem__, default=None)
    return {
        "name": comparison.name,
        "seconds": seconds,
        "best_peer": best,
        "ratio": seconds[best] / seconds[OURS] if best and not faults else None,
        "faults": faults,
    }


def print_summary(results: list[dict[str, Any]]) -> None:
    """Print each comparison's ratio to its best peer."""
    print(f"\n{'comparison':<48} {'best peer':<28} {'its time / ours':>15}")
    for result in results:
        ratio = f"{result['ratio']:.2f}" if result["ratio"] else "-"
        verdict = "FAILED" if result["faults"] else ratio
        print(f"{result['name']:<48} {result['best_peer'] or '-':<28} {verdict:>15}")


def main() -> int:
    """Run the command, and give its exit status."""
    args = parse_arguments()
    if not args.inside:
        if not (args.build / "bilevel-bench").exists():
            sys.exit(f"No bilevel-bench in {args.build}: build it first, or give --build")
        python = args.python or install_peers(args.build / "peers", args.device)
        os.execvp(python, [python, str(BENCH / "compare"), "--inside", *sys.argv[1:]])

    chosen = {
        name: comparison
        for name, comparison in find_comparisons().items()
        if name.startswith(tuple(args.prefixes or [""])) and args.device in comparison.devices
    }
    if not chosen:
        sys.exit("No comparison has such a name; --list gives the names")
    if args.list:
        print("\n".join(f"{name}: {'; '.join(each.peers)}" for name, each in chosen.items()))
        return 0

    # XLA sizes its thread pool by the cores that it may use.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.threads])
    os.environ["OMP_NUM_THREADS"] = str(args.threads)
    settings = Settings(args.build.resolve(), args.device, args.precision, args.threads)
    wanted = tuple(args.peer or [""])
    results = [
        compare(each, [peer for peer in each.peers if peer.startswith(wanted)], settings)
        for each in chosen.values()
    ]
    print_summary(results)
    if args.json:
        header = {name: getattr(args, name) for name in ("device", "precision", "threads")}
        args.json.write_text(json.dumps({"format": 1, **header, "results": results}, indent=2))
    return int(any(result["faults"] for result in results))
