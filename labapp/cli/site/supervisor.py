"""Runs the site's programs under supervisor, which restarts one that dies and rotates their logs."""

import asyncio
import re
import shlex
import sys
from collections import deque
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from labapp.cli.site.folder import SiteFolder, write_private

UNEXPECTED_EXIT = re.compile(r"exited: (\w+) \(([^;]*)")
# So that the site stops even if this process, or supervisor, is killed outright.
ENDING_WITH_PARENT = ("setpriv", "--pdeathsig=TERM")
# A confined program misses a signal that comes as it starts, and is then killed. Only the runner has work to finish.
STOP_WAITS_S = {"runner": 30}
OTHER_STOP_WAIT_S = 3
FIRST_START_WAIT_S = 5
KEPT_LINES = 200

# Paths are relative, and commands are in scripts, because this format cannot quote every folder's name.
SETTINGS = """
[supervisord]
nodaemon = true
logfile = /dev/null
logfile_maxbytes = 0
childlogdir = .
nocleanup = true
umask = 077
"""
PROGRAM = """
[program:{name}]
command = sh {name}.sh
priority = {priority}
autorestart = true
startretries = 1000
stopasgroup = true
stopwaitsecs = {stop_wait_s}
redirect_stderr = true
stdout_logfile = ../logs/{name}.log
stdout_logfile_maxbytes = 10MB
stdout_logfile_backups = 2
"""


class Exit(NamedTuple):
    program: str
    how: str = ""  # As in "terminated by SIGKILL".


class Supervisor:
    def __init__(self, output: asyncio.StreamReader, log: Path) -> None:
        self._output = output
        self._log = log
        self._last_lines: deque[str] = deque(maxlen=KEPT_LINES)
        self._has_started = False

    async def next_exit(self) -> Exit:
        """Waits for a program to end, or for `supervisor` itself to."""
        while line := await self._next_line():
            if exited := UNEXPECTED_EXIT.search(line):
                return Exit(*exited.groups())
        with suppress(OSError):
            self._log.write_text("".join(self._last_lines))
        return Exit("supervisor")

    async def until_started(self) -> None:
        """Told to stop sooner, supervisor forks its programs anyway, and signals them before they can hear it."""
        with suppress(TimeoutError):
            async with asyncio.timeout(FIRST_START_WAIT_S):
                while not self._has_started and await self._next_line():
                    pass

    async def _next_line(self) -> str:
        line = (await self._output.readline()).decode(errors="replace")
        self._last_lines.append(line)
        self._has_started |= "entered RUNNING state" in line
        return line


@asynccontextmanager
async def supervised(
    folder: SiteFolder, programs: Mapping[str, Sequence[str]], environment: Mapping[str, str], claim: int
) -> AsyncIterator[Supervisor]:
    """The programs are stopped in the reverse of their order."""
    _write_configuration(folder, programs)
    for name in programs:
        # A log tells of this start alone.
        with suppress(FileNotFoundError):
            folder.log(name).replace(folder.log(f"{name}.previous"))
    folder.log("supervisor").write_text("")
    process = await asyncio.create_subprocess_exec(
        *(*ENDING_WITH_PARENT, sys.executable, "-P", "-m", "supervisor.supervisord"),
        "--configuration=supervisord.conf",
        cwd=folder.site_dir,
        env=environment,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        # It reports a log's failed write here. If that fails too, as on a full disk, it closes the log for good.
        stderr=asyncio.subprocess.STDOUT,
        pass_fds=[claim],
        # Away from the terminal: Ctrl-C must not stop them out of order, nor may the web user type into it.
        start_new_session=True,
    )
    assert process.stdout
    supervisor = Supervisor(process.stdout, folder.log("supervisor"))
    try:
        yield supervisor
    finally:
        await supervisor.until_started()
        with suppress(ProcessLookupError):
            process.terminate()
        await process.communicate()


def _write_configuration(folder: SiteFolder, programs: Mapping[str, Sequence[str]]) -> None:
    for name, command in programs.items():
        write_private(folder.site_dir / f"{name}.sh", f"exec {shlex.join([*ENDING_WITH_PARENT, *command])}")
    sections = [
        PROGRAM.format(name=name, priority=priority, stop_wait_s=STOP_WAITS_S.get(name, OTHER_STOP_WAIT_S))
        for priority, name in enumerate(programs)
    ]
    write_private(folder.site_dir / "supervisord.conf", SETTINGS + "".join(sections))
