"""Runs the machine's own programs."""

import asyncio
import os
import shutil
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from sandboxes.errors import LabError
from sandboxes.machine.cgroups import USUAL_WEIGHT, Cgroup
from sandboxes.machine.waiting import uninterrupted

# In sudo's order, so that a newer program which an administrator installed wins over the distribution's.
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
CLEAN_ENVIRONMENT = {"PATH": SYSTEM_PATH, "LANG": "C.UTF-8"}
MAX_ERROR_CHARS = 600
BACKGROUND_SLOWDOWN = 4

_background: ContextVar[Cgroup | None] = ContextVar("background", default=None)


@contextmanager
def in_background(cgroup: Cgroup) -> Iterator[None]:
    """The commands that this task runs meanwhile go in `cgroup`, with less of a busy CPU and more time to finish."""
    cgroup.create().weigh(USUAL_WEIGHT // BACKGROUND_SLOWDOWN)
    entered = _background.set(cgroup)
    try:
        yield
    finally:
        _background.reset(entered)


def find_program(name: str) -> str | None:
    return shutil.which(name, path=SYSTEM_PATH)


async def run_command(
    *argv: str | Path, given: str = "", timeout_s: float = 60, environment: Mapping[str, str] = CLEAN_ENVIRONMENT
) -> str:
    """Returns its output. Raises LabError if it fails. Its own session keeps a terminal's Ctrl-C from it."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *argv, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, start_new_session=True, umask=0o022
    )
    try:
        if cgroup := _background.get():
            timeout_s *= BACKGROUND_SLOWDOWN
            with suppress(ProcessLookupError):
                cgroup.adopt(process.pid)
        output, errors = await asyncio.wait_for(process.communicate(given.encode()), timeout_s)
    except TimeoutError:
        raise LabError(f"{Path(argv[0]).name} did not finish in {timeout_s:g} s.") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await uninterrupted(process.wait())
    if process.returncode:
        raise LabError(f"{Path(argv[0]).name} failed: {errors.decode(errors='replace').strip()[-MAX_ERROR_CHARS:]}")
    return output.decode(errors="replace")
