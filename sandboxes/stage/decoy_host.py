"""The runner's side of the decoy host."""

import os
import select
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass

from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.spawner import Child, Spawner

BOOT_ENTRY = "sandboxes.stage.host_process:boot"
GUEST_ENTRY = "sandboxes.stage.host_process:start_guest"


@dataclass(frozen=True)
class DecoyHost:
    spawner: Spawner
    handle: int  # A pidfd of its first process. Unlike a pid, it can never come to mean another.
    first_uid: int

    @property
    def is_running(self) -> bool:
        ended = select.poll()
        ended.register(self.handle, select.POLLIN)
        return not ended.poll(0)

    def start_guest(
        self, cgroup: Cgroup, uid: int, environment: Mapping[str, str], folder: str
    ) -> AbstractAsyncContextManager[Child]:
        """`uid` is as the decoy host numbers its users."""
        place = {"runner": os.getpid(), "handle": self.handle, "cgroup": cgroup.path, "first_uid": self.first_uid}
        return self.spawner.spawn(GUEST_ENTRY, **place, uid=uid, environment=environment, folder=folder)


@asynccontextmanager
async def open_decoy_host(spawner: Spawner, first_uid: int, **settings: str) -> AsyncIterator[DecoyHost]:
    async with spawner.spawn(BOOT_ENTRY, first_uid=first_uid, **settings) as harness:
        handle = os.pidfd_open(int(await harness.first_line("The decoy host")))
        try:
            # The harness echoes, which shows that it is running.
            harness.write(b"up\n")
            await harness.first_line("The decoy host")
            yield DecoyHost(spawner, handle, first_uid)
        finally:
            os.close(handle)
