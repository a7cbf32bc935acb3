"""The `bilevel` command, with problems and solvers from Python files."""

import ctypes
import os
import signal
import sys
from pathlib import Path
from typing import Any


def main() -> int:
    """Run the command on sys.argv, and give its exit status."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    plugins = None

    @ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 5)
    def load_script(*arguments: Any) -> int:
        from bilevel._guard import Guard
        from bilevel._plugins import Plugins

        nonlocal plugins
        plugins = plugins or Plugins(Guard())
        return plugins.load_script(*arguments)

    words = [b"bilevel", *map(os.fsencode, sys.argv[1:])]
    command = ctypes.CDLL(str(Path(__file__).with_name("libbilevel-command.so"))).bl_command
    status = command(len(words), (ctypes.c_char_p * (len(words) + 1))(*words), load_script)
    if plugins and plugins.guard.error:
        sys.excepthook(type(plugins.guard.error), plugins.guard.error, None)
    return int(status)


if __name__ == "__main__":
    sys.exit(main())
