"""An experiment engine for bilevel optimization. See `run`, `Problem` and `Solver`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bilevel._estimators import TunedClassifier as TunedClassifier
    from bilevel._estimators import TunedRegressor as TunedRegressor
    from bilevel._frameworks import JaxProblem as JaxProblem
    from bilevel._frameworks import TorchProblem as TorchProblem
    from bilevel._native import __version__ as __version__
    from bilevel._native import get_include as get_include
    from bilevel._problem import NumpyProblem as NumpyProblem
    from bilevel._problem import Problem as Problem
    from bilevel._results import Run as Run
    from bilevel._results import load as load
    from bilevel._rows import Cleaned as Cleaned
    from bilevel._rows import clean as clean
    from bilevel._solver import Solver as Solver
    from bilevel._study import Session as Session
    from bilevel._study import State as State
    from bilevel._study import check as check
    from bilevel._study import run as run

# Names are imported on first use: the command starts without NumPy, and scikit-learn is optional.
_MODULES = {
    "_estimators": ("TunedClassifier", "TunedRegressor"),
    "_frameworks": ("JaxProblem", "TorchProblem"),
    "_native": ("__version__", "get_include"),
    "_problem": ("NumpyProblem", "Problem"),
    "_results": ("Run", "load"),
    "_rows": ("Cleaned", "clean"),
    "_solver": ("Solver",),
    "_study": ("Session", "State", "check", "run"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [name for names in _MODULES.values() for name in names]
