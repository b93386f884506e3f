"""One Firecracker process in its jail, with the sockets that lead to it."""

import asyncio
import os
import socket
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from sandboxes.errors import LabError
from sandboxes.machine import kernel, uids
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.spawner import Channel, Child, Spawner
from sandboxes.machine.waiting import blocking
from sandboxes.providers.connection import HELLO_WAIT_S
from sandboxes.providers.vm.console import follow_console
from sandboxes.providers.vm.firecracker_api import VSOCK, Api
from sandboxes.providers.vm.inside.channels import PORTS
from sandboxes.providers.vm.supervision import MAX_LINE_BYTES, until_ready
from sandboxes.stage.stage import Stage

ENTRY = "sandboxes.providers.vm.jailer:run"
JAIL_OPTIONS = "size=64m,nr_inodes=256,mode=700"  # The jailer copies Firecracker into it.
_API_SOCKET = "api.socket"
_JAIL_ID = "vm"  # Each jail has a base folder of its own.
_POLL_GAP_S = 0.002
_CONSOLE_WAIT_S = 0.5
_LAST_WORDS_CHARS = 250  # A longer reason would be cut, and it is the end that says why.


class Programs(NamedTuple):
    firecracker: Path
    jailer: Path


class Folder(NamedTuple):
    """One of the machine's, as the jail sees it."""

    source: Path
    name: str
    is_writable: bool = False


@dataclass
class FirecrackerProcess:
    child: Child
    console: Callable[[], str]
    root: str
    listeners: dict[str, socket.socket]
    resources: AsyncExitStack

    async def api(self) -> Api:
        link = self.resources.enter_context(socket.socket(socket.AF_UNIX))
        link.setblocking(False)

        def connect() -> socket.socket:
            link.connect(f"{self.root}/{_API_SOCKET}")
            return link.dup()

        return Api(await self._channel(connect, "Firecracker did not start.", HELLO_WAIT_S), self._last_words)

    async def supervisor(self, wait_s: float = HELLO_WAIT_S) -> Channel:
        """It connects and says `ready` after a restore too, since a snapshot closes every vsock connection."""
        channel = await self._accept("supervisor", "The virtual machine did not boot.", wait_s)
        await until_ready(channel, wait_s)
        return channel

    async def guest(self) -> Channel:
        return await self._accept("guest", "The sandbox's guest did not start.", HELLO_WAIT_S)

    async def _accept(self, name: str, failure: str, wait_s: float) -> Channel:
        """Only once: a task can open vsock connections too, and must find nobody listening."""
        with self.listeners[name] as listener:
            return await self._channel(lambda: listener.accept()[0], failure, wait_s)

    async def _channel(self, attempt: Callable[[], socket.socket], failure: str, wait_s: float) -> Channel:
        """The console closes when the process ends, so a dead one is not waited for."""
        deadline = time.monotonic() + wait_s
        while not self.child.reader.at_eof() and time.monotonic() < deadline:
            with suppress(BlockingIOError, FileNotFoundError, ConnectionRefusedError):
                streams = await asyncio.open_unix_connection(sock=attempt(), limit=MAX_LINE_BYTES)
                channel = Channel(*streams, self.console)
                self.resources.callback(channel.hang_up)
                return channel
            await asyncio.sleep(_POLL_GAP_S)
        raise LabError(f"{failure} {await self._last_words()}".strip())

    async def _last_words(self) -> str:
        """A socket may be seen to close before the console has been read to its end."""
        deadline = time.monotonic() + _CONSOLE_WAIT_S
        while not self.child.reader.at_eof() and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_GAP_S)
        return self.console()[-_LAST_WORDS_CHARS:]


def jail_uid(stage: Stage) -> int:
    return stage.slot.first_uid + uids.VIRTUAL_MACHINE


@asynccontextmanager
async def open_firecracker(
    spawner: Spawner, programs: Programs, stage: Stage, leaf: Cgroup, network: str, folders: list[Folder]
) -> AsyncIterator[FirecrackerProcess]:
    async with AsyncExitStack() as stack:
        base, uid = Path(mkdtemp(prefix="jail-", dir=stage.files.folder.parent)), jail_uid(stage)
        stack.callback(base.rmdir)
        kernel.mount_tmpfs(base, JAIL_OPTIONS, flags=kernel.NO_SUID)  # The jailer makes devices in it.
        stack.callback(kernel.unmount, base)
        stack.push_async_callback(blocking, leaf.empty)
        root = base / programs.firecracker.name / _JAIL_ID / "root"
        root.mkdir(parents=True)
        short_root = stack.enter_context(_short_path(root))
        listeners = {
            name: stack.enter_context(_listening(f"{short_root}/{VSOCK}_{port}", uid)) for name, port in PORTS.items()
        }
        mounts = [(str(source), str(root / name), is_writable) for source, name, is_writable in folders]
        child = await stack.enter_async_context(
            spawner.spawn(ENTRY, cgroup=leaf.path, network=network, folders=mounts, argv=_command(programs, base, uid))
        )
        await child.first_line("Firecracker's jailer")
        console = await stack.enter_async_context(follow_console(child))
        yield FirecrackerProcess(child, console, short_root, listeners, stack)


def _command(programs: Programs, base: Path, uid: int) -> list[str]:
    """With no option for them, the jailer keeps the cgroup and network that it is in. A daemon has no console."""
    return [
        *(str(programs.jailer), "--id", _JAIL_ID, "--exec-file", str(programs.firecracker)),
        *("--uid", str(uid), "--gid", str(uid), "--chroot-base-dir", str(base), "--new-pid-ns"),
        *("--", "--api-sock", f"/{_API_SOCKET}"),
    ]


@contextmanager
def _short_path(folder: Path) -> Iterator[str]:
    """A socket's path must fit in 108 bytes, and the jail's holds the program's name."""
    descriptor = os.open(folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{descriptor}"
    finally:
        os.close(descriptor)


@contextmanager
def _listening(path: str, uid: int) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        os.chown(path, uid, uid)
        listener.listen(1)
        listener.setblocking(False)
        yield listener
