"""What a step's own process does."""

import builtins
import os
import sys

FILE_NAME = "<step>"
CANNOT_RUN = 127


def run_step(folder: str, is_source: bool, text: bytes) -> int:
    try:
        if folder:
            os.chdir(folder)
        if not is_source:
            argv = text.split(b"\0")
            os.execvp(argv[0], argv)
    except OSError as error:
        print(f"The step cannot start: {error}", file=sys.stderr)
        return CANNOT_RUN
    return run_source(text.decode())


def run_source(source: str) -> int:
    """Runs it as `python file.py` would, less the interpreter's start, which the guest has already paid for."""
    module = sys.modules["__main__"] = type(sys)("__main__")
    sys.argv = [FILE_NAME]
    vars(builtins).update(exit=sys.exit, quit=sys.exit)
    try:
        exec(compile(source, FILE_NAME, "exec"), vars(module))
    except SystemExit as request:
        if isinstance(request.code, int | None):
            return (request.code or 0) & 0xFF
        print(request.code, file=sys.stderr)
        return 1
    except BaseException as error:
        _print_traceback(error, source)
        return 1
    return 0


def _print_traceback(error: BaseException, source: str) -> None:
    import linecache
    import traceback

    linecache.cache[FILE_NAME] = (len(source), None, source.splitlines(keepends=True), FILE_NAME)
    traceback.print_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
