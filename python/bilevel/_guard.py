"""Carries exceptions and Ctrl-C across the library, which knows neither."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from bilevel import _native

# After Ctrl-C a step may go on for so long, so that it can end in a checkpoint.
GRACE_SECONDS = 0.5


class Abandoned(BaseException):
    """Unwinds a callback whose call into the library failed. The library holds the cause."""


class Guard:
    """Keeps the first exception of the callbacks that it wraps, to raise it after the library."""

    def __init__(self) -> None:
        self.error: BaseException | None = None
        self.interrupted_at: float | None = None

    def poll(self) -> None:
        """Give up on the step under way if Ctrl-C has waited long enough."""
        if self.interrupted_at and time.monotonic() - self.interrupted_at > GRACE_SECONDS:
            raise KeyboardInterrupt

    def wrap(self, prototype: Any, function: Callable[..., object]) -> Any:
        """Make a callback that returns a status. The function does not get the last argument."""

        def callback(*arguments: Any) -> int:
            try:
                self.poll()
                function(*arguments[:-1])
            except Abandoned:
                return _native.ERR_CALLBACK
            except BaseException as error:
                self.error = self.error or error
                message = f"{type(error).__name__} in a callback".encode()[:1000]
                _native.Error.from_address(arguments[-1]).message = message
                return _native.ERR_CALLBACK
            return _native.OK

        return prototype(callback)

    def call(self, name: str, *arguments: Any, stop: Callable[[], object] | None = None) -> None:
        """Call bl_NAME. At Ctrl-C another thread calls `stop`, which should make it return."""
        try:
            with self._deferring_interrupts(stop):
                _native.call(name, *arguments)
        except BaseException:
            if not self.error and not self.interrupted_at:
                raise
        error = self.error or (KeyboardInterrupt() if self.interrupted_at else None)
        self.error = self.interrupted_at = None
        if error:
            raise error

    def _note_interrupt(self, *_: object) -> None:
        if self.interrupted_at:
            raise KeyboardInterrupt
        self.interrupted_at = time.monotonic()

    @contextmanager
    def _deferring_interrupts(self, stop: Callable[[], object] | None) -> Iterator[None]:
        if (
            threading.current_thread() is not threading.main_thread()
            or signal.getsignal(signal.SIGINT) is not signal.default_int_handler
        ):
            yield
            return
        signal.signal(signal.SIGINT, self._note_interrupt)
        try:
            with _listening(stop) if stop else nullcontext():
                yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def _listening(stop: Callable[[], object]) -> Iterator[None]:
    """Python's handlers wait for the library to return, but its wake-up pipe does not."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    earlier = signal.set_wakeup_fd(writing)

    def listen() -> None:
        while (number := os.read(reading, 1)) != b"\0":
            if number[0] == signal.SIGINT:
                stop()
            with suppress(OSError):
                os.write(earlier, number)

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(earlier)
        os.write(writing, b"\0")
        listener.join()
        os.close(reading)
        os.close(writing)
