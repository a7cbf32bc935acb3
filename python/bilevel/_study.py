"""Running a config: whole, or one run step by step."""

import ctypes
import json
import logging
import math
import os
import tempfile
import time
import warnings
import weakref
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from bilevel import _native
from bilevel._arrays import Array, address_of
from bilevel._guard import Guard
from bilevel._plugins import Plugins, is_plugin
from bilevel._results import Run, load
from bilevel._rows import rows_alike

Config: TypeAlias = Mapping[str, Any] | str | os.PathLike[str]

# Steps that end sooner than this are not worth a thread that listens for Ctrl-C.
BRIEF_SECONDS = 0.05

_log = logging.getLogger("bilevel")
_note = _native.Note(lambda _, line: _log.info("%s", line.decode(errors="replace")))


@dataclass(frozen=True, eq=False)
class State:
    """A run at one step: a row of its trace, and the mean of its agents' points."""

    id: str
    label: str
    step: int
    converged: bool
    metrics: dict[str, float]
    x: Array = field(repr=False)
    y: Array = field(repr=False)


def _read_state(call: Callable[..., None], session: Any, solved: bool) -> State:
    pointer = ctypes.POINTER(_native.SessionState)()
    call("session_measure", session, solved, pointer)
    state = pointer.contents
    places = range(state.metric_count)
    metrics = {state.metric_names[i].decode(): state.metric_values[i] for i in places}
    x, y = np.empty(state.x_length), np.empty(state.y_length)
    y = y.reshape(-1, state.y_columns) if state.y_columns else y
    read = State(
        state.id.decode(), state.label.decode(), state.step, state.converged, metrics, x, y
    )
    _native.call("session_point", session, address_of(x), address_of(y))
    return read


def _is_data(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) == 2 and getattr(value[0], "ndim", 0) == 2


class _Study:
    """A bl_study, and the Python objects that it points to."""

    def __init__(
        self,
        config: Config,
        changes: Mapping[str, Any] | None,
        threads: int | None,
        watch: Callable[[State], Any] | None = None,
    ) -> None:
        self.guard = Guard()
        self._plugins = Plugins(self.guard)
        self._names: dict[str, Any] = {}
        self._rows: list[Any] = []
        self._watch = watch
        self._settings = _native.StudySettings(
            _native.API_VERSION, threads or 0, note=_note, load_script=self._plugins.load_script
        )
        if watch:
            self._settings.watch = _native.Watch(self._show)
        self.handle = ctypes.c_void_p()
        _native.call("study_new", self._settings, self.handle)
        self.close = weakref.finalize(self, _native.library.bl_study_free, self.handle)
        if isinstance(config, Mapping):
            text = json.dumps(self._plain(config), ensure_ascii=False)
            _native.call("study_parse", self.handle, text.encode())
        else:
            _native.call("study_load", self.handle, os.fsencode(config))
        for key, value in self._plain(changes or {}).items():
            assignment = f"{key}={json.dumps(value, ensure_ascii=False)}"
            self.call("study_set", self.handle, assignment.encode())

    def call(self, name: str, *arguments: Any) -> None:
        self.guard.call(name, *arguments, stop=self._interrupt)

    def _interrupt(self) -> None:
        _native.library.bl_study_interrupt(self.handle)

    def _show(self, _: int, session: int) -> bool:
        try:
            verdict = self._watch and self._watch(_read_state(_native.call, session, False))
            return verdict is None or bool(verdict)
        except BaseException as error:
            self.guard.error = self.guard.error or error
            self._watch = None
            self._interrupt()
            return True

    def _plain(self, value: Any) -> Any:
        """Give the value as JSON can hold it, with names in place of plug-ins and data."""
        if isinstance(value, Mapping):
            data = {key: part for key, part in value.items() if _is_data(part)}
            named = dict(zip(data, self._add_rows(list(data.values())), strict=True))
            return {key: named.get(key) or self._plain(part) for key, part in value.items()}
        if _is_data(value):
            return self._add_rows([value])[0]
        if isinstance(value, list | tuple | range):
            return [self._plain(item) for item in value]
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if is_plugin(value):
            return self._add_plugin(value)
        return None if isinstance(value, str) and value == "auto" else value

    def _add_rows(self, parts: list[Any]) -> list[str]:
        names = []
        for rows in rows_alike(parts)[0] if parts else ():
            self._rows.append(rows)
            name = f"data{len(self._rows)}"
            _native.call("study_add_rows", self.handle, name.encode(), rows)
            names.append(f"memory:{name}")
        return names

    def _add_plugin(self, source: Any) -> str:
        own = getattr(source, "__name__", None) or getattr(source, "name", "problem")
        name, number = own.strip("<>"), 1
        while self._names.get(name, source) is not source:
            number += 1
            name = f"{own.strip('<>')}-{number}"
        if name not in self._names:
            _native.call("study_add", self.handle, self._plugins.describe(source, name))
            self._names[name] = source
        return name


def run(
    config: Config,
    changes: Mapping[str, Any] | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    threads: int | None = None,
    watch: Callable[[State], Any] | None = None,
) -> list[Run]:
    """Carry out every run of a config: a mapping, a YAML file, or the name of a shipped one.

    `changes` are those of --set, as in {"run.steps": 100}. With `out`, the results, checkpoints
    and report stay in that folder. `watch` sees each row of each trace, and finishes that run by
    returning False. A run that diverges or fails gives a RuntimeWarning.
    """
    if resume and out is None:
        raise ValueError("resume needs `out`, the folder to go on from")
    flags = _native.RESUME * resume | _native.OVERWRITE * overwrite
    with closing(_Study(config, changes, threads, watch)) as study, ExitStack() as stack:
        if out is None:
            out = stack.enter_context(tempfile.TemporaryDirectory())
            flags = _native.NO_REPORT | _native.SCRATCH
        study.call("study_run", study.handle, os.fsencode(out), flags | _native.MAY_DIVERGE)
        runs = load(out)
    for lost in runs:
        if lost.status in ("diverged", "failed"):
            warnings.warn(f"{lost.label} {lost.status}: {lost.reason}", RuntimeWarning, 2)
    return runs


def check(config: Config, changes: Mapping[str, Any] | None = None) -> None:
    """Raise an ArithmeticError that names each derivative at odds with finite differences."""
    with closing(_Study(config, changes, None)) as study:
        study.call("study_check", study.handle)


class Session:
    """The run numbered `index` of a config, to step by hand. It writes no files."""

    def __init__(
        self,
        config: Config,
        changes: Mapping[str, Any] | None = None,
        *,
        index: int = 0,
        threads: int | None = None,
    ) -> None:
        self._study = _Study(config, changes, threads)
        self._handle = ctypes.c_void_p()
        self._seconds_a_step = math.inf
        self._close = weakref.finalize(self, self._release, self._study, self._handle)
        self._study.call("session_open", self._study.handle, index, self._handle)

    @staticmethod
    def _release(study: _Study, handle: ctypes.c_void_p) -> None:
        _native.library.bl_session_close(handle)
        study.close()

    def _open_handle(self) -> ctypes.c_void_p:
        if not self._close.alive:
            raise ValueError("the session is closed")
        return self._handle

    def step(self, steps: int = 1) -> None:
        """Take so many steps, or fewer if the solver converges by its own rule."""
        brief = steps * self._seconds_a_step < BRIEF_SECONDS
        call, start = self._study.guard.call if brief else self._study.call, time.monotonic()
        try:
            call("session_step", self._open_handle(), steps)
        except KeyboardInterrupt:
            with suppress(KeyboardInterrupt, RuntimeError):  # it may have come after the last step
                _native.call("session_step", self._handle, 0)
            raise
        if steps > 0:
            self._seconds_a_step = (time.monotonic() - start) / steps

    def state(self, *, solved: bool = False) -> State:
        """Measure the run. `solved` adds the metrics at the solution of the lower problem."""
        return _read_state(self._study.guard.call, self._open_handle(), solved)

    def close(self) -> None:
        """Release the run's memory."""
        self._close()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
