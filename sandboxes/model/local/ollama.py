"""One Ollama process: on loopback, unprivileged, and last in line for the CPU."""

import asyncio
import os
import signal
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from sandboxes.errors import LabError
from sandboxes.machine.cgroups import USUAL_WEIGHT
from sandboxes.machine.commands import BACKGROUND_SLOWDOWN, CLEAN_ENVIRONMENT, MAX_ERROR_CHARS
from sandboxes.machine.jail import SYSTEM_PATHS, Access, jailed
from sandboxes.machine.layout import is_root
from sandboxes.machine.machine import Machine
from sandboxes.machine.uids import MODEL_UID
from sandboxes.machine.waiting import blocking, uninterrupted

START_WAIT_S = 60
_LIBRARY_ROOT = Path(__file__).parents[3]
# It needs nothing from outside. Its proxy is a port that nothing listens on, so a request to fetch something fails.
_SETTINGS = {
    "HTTPS_PROXY": "http://127.0.0.1:1",
    "HTTP_PROXY": "http://127.0.0.1:1",
    "OLLAMA_NO_CLOUD": "1",
    "OLLAMA_NOPRUNE": "1",
    "OLLAMA_KEEP_ALIVE": "1h",
    "OLLAMA_CONTEXT_LENGTH": "4096",
}
# It starts at the end of its input, once it is in its cgroup.
_WHEN_TOLD = ("sh", "-c", 'read -r _; exec "$@"', "sh")


@dataclass(frozen=True)
class Ollama:
    address: str
    process: asyncio.subprocess.Process


@asynccontextmanager
async def serving(machine: Machine, package: Path, store: Path, access: Access, calls: int) -> AsyncIterator[Ollama]:
    """Serves the models in `store`, `calls` at a time. Raises LabError."""
    address = f"127.0.0.1:{_free_port()}"
    async with AsyncExitStack() as resources:
        home = "/tmp" if is_root() else resources.enter_context(TemporaryDirectory())  # A jail has its own /tmp.
        own = {"HOME": home, "OLLAMA_HOST": address, "OLLAMA_MODELS": str(store), "OLLAMA_NUM_PARALLEL": str(calls)}
        log = resources.enter_context(TemporaryFile())  # noqa: SIM115
        process = await asyncio.create_subprocess_exec(
            *_WHEN_TOLD,
            *_command(package, store, access),
            env=CLEAN_ENVIRONMENT | _SETTINGS | own | {"PYTHONPATH": str(_LIBRARY_ROOT)},
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=log,
            start_new_session=True,
        )
        resources.push_async_callback(lambda: uninterrupted(_end(process)))
        if is_root():
            cgroup = machine.cgroup.child(f"model-{process.pid}").create()
            resources.push_async_callback(blocking, cgroup.remove)
            cgroup.weigh(USUAL_WEIGHT // BACKGROUND_SLOWDOWN)
            cgroup.adopt(process.pid)
        assert process.stdin
        process.stdin.close()
        await _until_listening(process, address, log)
        yield Ollama(address, process)


def _command(package: Path, store: Path, access: Access) -> list[str]:
    server = [str(package / "bin" / "ollama"), "serve"]
    if not is_root():
        return ["setpriv", "--pdeathsig=TERM", "nice", *server]
    readable = [(Access.READ, path) for path in (*SYSTEM_PATHS, "/sys", str(package))]
    return jailed([*readable, (access, str(store))], MODEL_UID, server)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


async def _until_listening(process: asyncio.subprocess.Process, address: str, log: IO[bytes]) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(START_WAIT_S):
            while process.returncode is None:
                with suppress(ConnectionError):
                    (await asyncio.open_connection(*address.split(":")))[1].close()
                    return
                await asyncio.sleep(0.05)
    log.seek(0)
    raise LabError(f"The local model's server did not start. {log.read().decode(errors='replace')[-MAX_ERROR_CHARS:]}")


async def _end(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    await process.wait()
