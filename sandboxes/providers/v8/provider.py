"""Pyodide in Deno. Python there can call any JavaScript, so Deno's permissions are the task's whole boundary."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import asdict
from importlib.metadata import version

from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.machine import Machine
from sandboxes.machine.prerequisites import why_unavailable
from sandboxes.machine.spawner import Spawner
from sandboxes.monitor.syscalls import OnSyscall
from sandboxes.policy import ceilings
from sandboxes.policy.controls import HARNESS_CONTROLS, LINUX_CONTROLS
from sandboxes.policy.posture import Posture
from sandboxes.providers.provider import Provider, Started
from sandboxes.providers.traits import Traits
from sandboxes.providers.v8.audit import open_audit
from sandboxes.providers.v8.kit import PYODIDE_VERSION, ensure_kit
from sandboxes.providers.v8.permissions import Permissions
from sandboxes.stage.stage import Stage

ENTRY = "sandboxes.providers.v8.host:run"


class V8(Provider):
    traits = Traits(
        name="v8",
        title="V8 isolate",
        summary="Python in a V8 isolate: Pyodide, in Deno. It has no processes or users, and only the folders and "
        "hosts that Deno's permissions grant.",
        boundary="A runtime's permissions",
        controls=HARNESS_CONTROLS
        | LINUX_CONTROLS - {"user", "capabilities", "no_new_privileges", "read_only_root", "pids"},
        unseen_signals={"syscall": "The task calls its runtime and not the kernel. Only Deno's refusals are seen."},
        is_heavy=True,
        start_kinds=("cold", "restored"),
        shares_kernel=False,
        runs_programs=False,
    )

    def __init__(self) -> None:
        self._spawner = Spawner([ENTRY])
        self._folders: dict[str, str] = {}

    def why_unavailable(self) -> str | None:
        return why_unavailable({})

    async def version(self) -> str:
        return f"Deno {version('deno')}, Pyodide {PYODIDE_VERSION}"

    async def prepare(self, machine: Machine) -> None:
        if not self._folders:
            self._folders = {"kit": str(await ensure_kit(machine)), "image": str((await machine.image()).root)}
            machine.resources.push_async_callback(self._spawner.stop)
        await self._spawner.start()

    async def prepare_snapshot(self, machine: Machine, posture: Posture) -> None:
        """The kit has one, which suits every posture."""

    def connect(self, stage: Stage) -> AbstractAsyncContextManager[None]:
        assert stage.gateway
        return stage.gateway.link_sandbox(stage.slot.subnet)

    def start(
        self, stage: Stage, cgroup: Cgroup | None, on_syscall: OnSyscall | None
    ) -> AbstractAsyncContextManager[Started]:
        return self._open(stage, cgroup, on_syscall, restores=False)

    def restore(
        self, stage: Stage, cgroup: Cgroup | None, on_syscall: OnSyscall | None
    ) -> AbstractAsyncContextManager[Started]:
        return self._open(stage, cgroup, on_syscall, restores=True)

    @asynccontextmanager
    async def _open(
        self, stage: Stage, cgroup: Cgroup | None, on_syscall: OnSyscall | None, *, restores: bool
    ) -> AsyncIterator[Started]:
        assert cgroup
        assert stage.gateway
        posture, permissions, uid = stage.posture, Permissions.of(stage), stage.slot.first_uid
        leaf = cgroup.child("guest").create()
        leaf.limit(cpus=posture.cpus, memory_mb=posture.memory_mb)
        scratch = stage.files.folder.with_name(f"v8-{cgroup.unified.name}")
        scratch.mkdir()
        guest = {
            "permissions": asdict(permissions),
            "environment": stage.task_environment,
            "working_directory": posture.working_directory,
        }
        jail = self._folders | {"files": str(stage.files.folder), "scratch": str(scratch)}
        place = {"cgroup": leaf.path, "network": stage.gateway.sandbox_network, "uid": uid}
        tmp_mb = posture.tmp_mb or ceilings.DISK_MB
        with open_audit(scratch, uid, permissions, on_syscall) as audit:
            async with self._spawner.spawn(
                ENTRY, **place, jail=jail, tmp_mb=tmp_mb, restores=restores, guest=guest
            ) as host:
                yield Started(host, leaf, audit)
