"""What a step's own process does."""

import builtins
import os
import sys

from sandboxes.guest import frames

FILE_NAME = "<step>"
SPARE_FOLDER = "/dev/shm"  # It can be written in every posture.
CANNOT_RUN = 127


def save_script(folders: list[str], source: bytes) -> str:
    """Saves it in the first folder that takes it, over no other file, and returns its path. Raises OSError."""
    path, number = f"{folders[0]}/script.py", 1
    while os.path.lexists(path):
        number += 1
        path = f"{folders[0]}/script_{number}.py"
    try:
        with open(path, "xb") as file:
            file.write(source)
    except OSError:
        remove_script(path)  # A full disk leaves a part of it.
        if not folders[1:]:
            raise
        return save_script(folders[1:], source)
    return path


def remove_script(path: str) -> None:
    try:  # noqa: SIM105  # contextlib is slow to import.
        os.unlink(path)
    except OSError:
        pass


def script_argument(path: str) -> str:
    """The script as someone in the working folder would name it."""
    return os.path.basename(path) if os.path.dirname(path) == os.getcwd() else path


def run_step(folder: str, kind: int, text: bytes) -> int:
    try:
        if folder:
            os.chdir(folder)
        if kind == frames.RUN_SCRIPT:  # Unbuffered, so that its output is seen as it is written.
            os.execv(sys.executable, [sys.executable, "-uB", script_argument(text.decode())])
        if kind == frames.RUN_ARGV:
            argv = text.split(b"\0")
            os.execvp(argv[0], argv)
    except OSError as error:
        print(f"The step cannot start: {error}", file=sys.stderr)
        return CANNOT_RUN
    return run_source(text.decode())


def run_source(source: str) -> int:
    """Runs a shipped step in this interpreter, whose start the guest has already paid for."""
    module = sys.modules["__main__"] = type(sys)("__main__")
    sys.argv = [FILE_NAME]
    vars(builtins).update(exit=sys.exit, quit=sys.exit)
    try:
        exec(compile(source, FILE_NAME, "exec"), vars(module))
    except SystemExit as request:
        return requested_exit_code(request)
    except BaseException as error:
        _print_traceback(error, source)
        return 1
    return 0


def requested_exit_code(request: SystemExit) -> int:
    """A request that holds a message prints it, as Python does."""
    if isinstance(request.code, int | None):
        return (request.code or 0) & 0xFF
    print(request.code, file=sys.stderr)
    return 1


def _print_traceback(error: BaseException, source: str) -> None:
    import linecache
    import traceback

    linecache.cache[FILE_NAME] = (len(source), None, source.splitlines(keepends=True), FILE_NAME)
    traceback.print_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
