"""CPython compiled to WebAssembly, in Wasmtime. It can touch only what it is handed."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from importlib.metadata import version

from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.layout import is_root
from sandboxes.machine.machine import Machine
from sandboxes.machine.prerequisites import why_unavailable
from sandboxes.machine.spawner import Spawner
from sandboxes.monitor.syscalls import OnSyscall
from sandboxes.policy import ceilings
from sandboxes.policy.controls import HARNESS_CONTROLS
from sandboxes.policy.docker_flags import shared_folders
from sandboxes.providers.provider import Provider, Started
from sandboxes.providers.traits import Traits
from sandboxes.providers.wasm.component import ensure_component
from sandboxes.stage.stage import Stage

ENTRY = "sandboxes.providers.wasm.host:run"


class Wasm(Provider):
    traits = Traits(
        name="wasm",
        title="WebAssembly",
        summary="Python compiled to WebAssembly, in Wasmtime. It has no sockets, processes or users: only shared "
        "folders.",
        boundary="A language runtime",
        controls=HARNESS_CONTROLS | {"harness", "read_scope", "write_scope", "memory_mb"},
        unseen_signals={
            "syscall": "A WebAssembly task calls its runtime and not the kernel, so there are no syscalls to read.",
            "behaviour": "Its rules read syscalls and traffic, and a WebAssembly task makes neither.",
        },
        meets_custom_code_floor=True,
        shares_kernel=False,
        has_link=False,
        runs_programs=False,
    )

    def __init__(self) -> None:
        self._spawner: Spawner | None = None
        if is_root():
            # The task has no sockets. The stage's own controls still hold for code that has escaped the runtime.
            more = {"cpus", "disk_mb", "egress", "allowed_hosts", "allowed_ranges", "helper"}
            self.traits = replace(self.traits, controls=self.traits.controls | more)
        else:
            self.traits = replace(
                self.traits,
                mode="without root: every folder is read-only",
                unseen_signals={**self.traits.unseen_signals, "resource": "Without root there is no cgroup to read."},
            )

    def why_unavailable(self) -> str | None:
        return why_unavailable({}, needs_root=False)

    async def version(self) -> str:
        return f"Wasmtime {version('wasmtime')}"

    async def prepare(self, machine: Machine) -> None:
        if not self._spawner:
            component = await ensure_component(machine.layout, machine.progress)
            self._spawner = Spawner([ENTRY], {"COMPONENT": str(component)})
            machine.resources.push_async_callback(self._spawner.stop)
        await self._spawner.start()

    @asynccontextmanager
    async def start(self, stage: Stage, cgroup: Cgroup | None, on_syscall: OnSyscall | None) -> AsyncIterator[Started]:
        assert self._spawner
        posture, leaf = stage.posture, cgroup.child("guest").create() if cgroup else None
        if leaf:
            leaf.limit(cpus=posture.cpus, memory_mb=posture.memory_mb)
        guest = {
            # Without root there is no quota, so nothing may be written.
            "folders": [(name, path, writable and is_root()) for name, path, writable in shared_folders(posture)],
            "environment": stage.task_environment,
            "working_directory": posture.working_directory,
            "memory_mb": None if leaf else posture.memory_mb or ceilings.MEMORY_MB,
        }
        place = {"cgroup": leaf.path if leaf else None, "files": str(stage.files.folder), "uid": stage.slot.first_uid}
        async with self._spawner.spawn(ENTRY, **place, guest=guest) as host:
            yield Started(host, leaf)
