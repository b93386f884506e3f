"""Runs a script as `python3 script.py` does. Python in WebAssembly has no command line, and never shuts down."""

import atexit
import contextlib
import gc
import importlib.machinery
import io
import os
import sys
from collections.abc import Callable
from types import ModuleType

from sandboxes.guest.step import requested_exit_code, script_argument

INTERRUPTED = 130  # As a shell reports SIGINT.


def run(path: str, explain: Callable[[BaseException], str | None]) -> int:
    """`explain` says what the runtime lacks, if that is the cause of an error."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    loader = importlib.machinery.SourceFileLoader("__main__", path)
    vars(main).update(__file__=path, __cached__=None, __loader__=loader, __builtins__=sys.modules["builtins"])
    sys.argv, sys.dont_write_bytecode = [script_argument(path)], True
    sys.path.insert(0, os.path.dirname(path))
    exit_code = 0
    try:
        exec(compile(loader.get_data(path), path, "exec"), vars(main))
    except SystemExit as request:
        exit_code = requested_exit_code(request)
    except BaseException as error:
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error, error.__traceback__)
        if gap := explain(error):
            print(gap, file=sys.stderr)
        exit_code = INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1
    atexit._run_exitfuncs()
    _flush_files()
    # Nothing else holds the script's globals now, so their finalizers run, and can still see each other.
    del sys.modules["__main__"], main
    gc.collect()
    _flush_files()
    return exit_code


def _flush_files() -> None:
    for file in gc.get_objects():
        if issubclass(type(file), io.TextIOWrapper | io.BufferedWriter | io.BufferedRandom):
            with contextlib.suppress(OSError, ValueError):  # It may be closed.
                file.flush()
