"""The same container under gVisor, whose own kernel answers the task's syscalls."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import replace

from docker.models.containers import Container

from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.commands import run_command
from sandboxes.machine.machine import Machine
from sandboxes.machine.prerequisites import DOCKER_PROGRAMS, GVISOR_PROGRAMS, why_unavailable
from sandboxes.monitor.gvisor_meter import GvisorMeter
from sandboxes.monitor.gvisor_trace import GvisorWatch, gvisor_trace
from sandboxes.monitor.meter import HostMeter
from sandboxes.monitor.syscalls import OnSyscall, Watch
from sandboxes.policy import ceilings
from sandboxes.providers.containers.docker import Docker
from sandboxes.providers.containers.runsc import HOST_SOCKETS, find_command
from sandboxes.providers.provider import Started
from sandboxes.stage.stage import Stage


class Gvisor(Docker):
    traits = replace(
        Docker.traits,
        name="gvisor",
        title="gVisor",
        summary="A container whose syscalls are answered by a second kernel, in user space. Few reach the host's.",
        boundary="A kernel in user space",
        meets_custom_code_floor=True,
        shares_kernel=False,
        # Each of the task's processes takes several host threads. gVisor's kernel holds the task to the ceiling.
        pids_ceiling=ceilings.PIDS * 8,
    )
    uses_gvisor = True

    def why_unavailable(self) -> str | None:
        return why_unavailable(DOCKER_PROGRAMS | GVISOR_PROGRAMS)

    async def version(self) -> str:
        return (await run_command("runsc", "--version")).splitlines()[0].replace(" version", "")

    async def prepare(self, machine: Machine) -> None:
        await super().prepare(machine)
        if not self.traits.mode:
            mode = "host sockets (weaker)" if await find_command(machine) == HOST_SOCKETS else "its own network stack"
            self.traits = replace(self.traits, mode=mode)

    @asynccontextmanager
    async def start(self, stage: Stage, cgroup: Cgroup | None, on_syscall: OnSyscall | None) -> AsyncIterator[Started]:
        async with super().start(stage, cgroup, on_syscall) as started:
            assert cgroup
            assert started.leaf
            assert isinstance(started.trace, GvisorWatch | None)
            yield replace(started, meter=GvisorMeter(HostMeter(cgroup, started.leaf, stage.files), started.trace))

    def _trace(
        self, stage: Stage, container: Container, on_syscall: OnSyscall | None
    ) -> AbstractAsyncContextManager[Watch | None]:
        trace_dir = stage.machine.layout.trace_dir
        return gvisor_trace(trace_dir, str(container.id), on_syscall) if on_syscall else nullcontext()
