"""Says what WASI lacks, when that is why a script failed. Python's own errors for it read like a broken install."""

import errno
import json
import os
import sys
import traceback
from pathlib import Path

_THREADS = "WASI has no threads."
_PROCESSES = "WASI has no processes, signals or users."
_SOCKETS = "This WASI sandbox has no sockets, not even on loopback."
_FILES = "WASI sees only the folders that the posture shares in, and may write only to those in its write scope."
# By the module that is missing, or that raised the error.
_BY_MODULE = {
    **dict.fromkeys(("_multiprocessing", "_posixshmem", "_posixsubprocess", "subprocess", "pwd", "grp"), _PROCESSES),
    **dict.fromkeys(("socket", "socketserver", "ssl", "_ssl"), _SOCKETS),
}
# The names that a few modules have on Linux, as the build lists them. They tell a gap from a misspelling.
_ON_LINUX: dict[str, list[str]] = json.loads(Path(__file__).with_name("linux_names.json").read_text())


def explain(error: BaseException) -> str | None:
    """Looks at the errors that led to it too, since libraries wrap them."""
    seen: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in seen:
        if gap := _gap(cause):
            return gap
        seen.append(cause)
        cause = cause.__cause__ or cause.__context__
    return None


def _gap(error: BaseException) -> str | None:
    modules = [str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_tb(error.__traceback__)]
    if any(module.startswith("multiprocessing.") for module in modules):
        return _PROCESSES
    if isinstance(error, ModuleNotFoundError) and error.name in sys.stdlib_module_names:
        return _BY_MODULE.get(str(error.name), f"Python for WASI is built without {error.name}.")
    if isinstance(error, RuntimeError) and "start new thread" in str(error):
        return _THREADS
    if isinstance(error, AttributeError) and error.name in _ON_LINUX.get(getattr(error.obj, "__name__", ""), ()):
        return f"WASI has no {error.obj.__name__}.{error.name}."  # type: ignore[attr-defined]
    if not isinstance(error, OSError):
        return None
    if isinstance(error.filename, str):
        is_shared = os.path.exists("/" + os.path.abspath(error.filename).split("/")[1])
        return _FILES if error.errno == errno.EPERM or not is_shared else None
    if "usable temporary directory" in str(error):
        return _FILES
    return _BY_MODULE.get(modules[-1]) if modules else None
