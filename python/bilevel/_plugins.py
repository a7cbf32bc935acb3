"""Python's problems and solvers as the library's plug-ins, with their options."""

import ctypes
import inspect
import itertools
import math
import os
import sys
import types
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bilevel import _native
from bilevel._digest import bytecode_version, code_digest
from bilevel._guard import Guard
from bilevel._problem import Problem, fill_problem
from bilevel._solver import Link, Solver

REQUIRED = inspect.Parameter.empty
SUPPLIED = ("agents", "seed")  # to a function that makes a problem, if it takes them

# By bl_user_type: the Python type, and how to read a bl_user_value, which is None if unset.
READERS: dict[type, Callable[[Any], Any]] = {
    float: lambda value: None if math.isnan(value.real) else value.real,
    int: lambda value: value.whole,
    bool: lambda value: value.flag,
    str: lambda value: None if value.text is None else value.text.decode(),
    Path: lambda value: None if value.text is None else Path(os.fsdecode(value.text)),
}


class Options:
    """The options among some names, each of which has an annotation and a default, or REQUIRED."""

    def __init__(self, declared: dict[str, tuple[Any, Any]]) -> None:
        self.known: dict[str, tuple[type, Any]] = {}
        for name, (hint, default) in declared.items():
            if hint is REQUIRED:
                hint = float if default is REQUIRED or default is None else type(default)
            if typing.get_origin(hint) in (typing.Union, types.UnionType):
                hint = typing.get_args(hint)[0]
            kind = Path if isinstance(default, Path) else hint
            if kind in READERS:
                self.known[name] = kind, default

    def table(self) -> Any:
        rows = []
        for name, (kind, default) in self.known.items():
            unset = default in (REQUIRED, None) or (kind is float and not math.isfinite(default))
            preset = None if unset else str(default).encode()
            rows.append(_native.Option(name.encode(), list(READERS).index(kind), preset))
        return (_native.Option * (len(rows) + 1))(*rows)

    def read(self, values: Any) -> dict[str, Any]:
        found = {}
        for place, (name, (kind, default)) in enumerate(self.known.items()):
            value = READERS[kind](values[place])
            if value is None or (kind is int and value == -1 and not isinstance(default, int)):
                value = default
            if value is REQUIRED:
                raise ValueError(f"the option {name} has no default, so the config must set it")
            found[name] = value
        return found


def is_solver(source: Any) -> bool:
    return isinstance(source, type) and issubclass(source, Solver)


def is_plugin(source: Any) -> bool:
    """Say whether it is a problem, a function that makes one, or a solver's class."""
    return isinstance(source, Problem) or callable(source)


class Plugins:
    """Keeps alive all that the library points to."""

    def __init__(self, guard: Guard) -> None:
        self.guard = guard
        self.load_script = guard.wrap(_native.ScriptLoader, self._load_script)
        self._made: list[Any] = []
        self._scripts: dict[Path, types.ModuleType] = {}
        self._open: dict[int, Any] = {}
        self._keys = itertools.count(1)
        self._close = _native.Close(self._forget)

    def describe(self, source: Any, name: str) -> Any:
        """Make the bl_plugin of something that `is_plugin`."""
        summary = (getattr(source, "__doc__", None) or "").partition("\n")[0]
        plugin = _native.Plugin(_native.API_VERSION, name.encode(), summary.encode())
        if is_solver(source):
            self._describe_solver(plugin, source)
        elif isinstance(source, Problem):
            plugin.single = source.single
            self._describe_problem(plugin, lambda: source)
        else:
            self._describe_problem(plugin, source)
        self._made.append(plugin)
        return plugin

    def _describe_problem(self, plugin: Any, make: Callable[..., Problem]) -> None:
        parameters = inspect.signature(make, eval_str=True).parameters
        options = Options(
            {
                name: (each.annotation, each.default)
                for name, each in parameters.items()
                if name not in SUPPLIED and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
            }
        )

        def open_problem(address: int) -> None:
            native = _native.UserProblem.from_address(address)
            supplied = {name: getattr(native, name) for name in SUPPLIED if name in parameters}
            problem = make(**supplied, **options.read(native.options))
            if not isinstance(problem, Problem):
                raise TypeError(f"{plugin.name.decode()} must return a bilevel.Problem")
            fill_problem(native, problem, self.guard)
            self._hold(native, native)

        plugin.options = options.table()
        plugin.open_problem = self.guard.wrap(_native.Callback, open_problem)

    def _describe_solver(self, plugin: Any, kind: type[Solver]) -> None:
        own = [base for base in reversed(kind.__mro__) if base is not Solver]
        options = Options(
            {
                name: (hint, getattr(kind, name))
                for base in own
                for name, hint in inspect.get_annotations(base, eval_str=True).items()
                if hasattr(kind, name) and (name == "batch" or not hasattr(Solver, name))
            }
        )

        def open_solver(address: int) -> None:
            native, solver = _native.UserSolver.from_address(address), kind()
            vars(solver).update(options.read(native.options))
            self._hold(native, Link(native, solver, self.guard))

        plugin.options, plugin.decentralized = options.table(), kind.decentralized
        plugin.digest, plugin.digest_method = code_digest(own), bytecode_version()
        plugin.open_solver = self.guard.wrap(_native.Callback, open_solver)

    def _hold(self, native: Any, holder: Any) -> None:
        native.self, native.close = next(self._keys), self._close
        self._open[native.self] = holder

    def _forget(self, key: int) -> None:
        self._open.pop(key).closed = True

    def _import(self, path: Path) -> types.ModuleType:
        """Run the file once. Like a script, it can import its neighbours."""
        if path not in self._scripts:
            module = types.ModuleType(f"bilevel_script_{path.stem}")
            module.__file__ = str(path)
            sys.modules[module.__name__] = module
            if str(path.parent) not in sys.path:
                sys.path.append(str(path.parent))
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
            self._scripts[path] = module
        return self._scripts[path]

    def _load_script(self, _: int, file: int, symbol: int, out: int) -> None:
        path, name = Path(os.fsdecode(ctypes.string_at(file))), ctypes.string_at(symbol).decode()
        source = getattr(self._import(path), name, None)
        if not is_plugin(source):
            raise ValueError(f"{path} has no problem or solver named {name!r}; write FILE.py:NAME")
        plugin = self.describe(source, getattr(source, "__name__", name))
        ctypes.c_void_p.from_address(out).value = ctypes.addressof(plugin)
