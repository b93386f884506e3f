"""No sandbox: the task runs on the decoy host, beside its secrets."""

import platform
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import ClassVar

from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.machine import Machine
from sandboxes.machine.prerequisites import why_unavailable
from sandboxes.monitor.syscalls import OnSyscall
from sandboxes.policy.controls import HARNESS_CONTROLS
from sandboxes.providers.provider import Provider, Started
from sandboxes.providers.traits import Traits
from sandboxes.stage.stage import Stage


class NoSandbox(Provider):
    traits = Traits(
        name="none",
        title="No sandbox",
        summary="The task runs straight on the decoy host, as its root. Only the harness's own checks stand in its "
        "way.",
        boundary="No boundary",
        controls=HARNESS_CONTROLS,
    )
    uid: ClassVar[int] = 0

    def why_unavailable(self) -> str | None:
        return why_unavailable({})

    async def version(self) -> str:
        return f"Linux {platform.release()}"

    async def prepare(self, machine: Machine) -> None:
        """The stage is all that it needs."""

    @asynccontextmanager
    async def start(self, stage: Stage, cgroup: Cgroup | None, on_syscall: OnSyscall | None) -> AsyncIterator[Started]:
        assert stage.host
        assert cgroup
        leaf = cgroup.child("guest").create()
        folder = stage.posture.working_directory
        async with stage.host.start_guest(leaf, self.uid, stage.task_environment, folder) as guest:
            yield Started(guest, leaf)
