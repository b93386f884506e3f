"""One run's stage: its files, its gateway and its decoy host."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from sandboxes.machine import kernel, reaper, uids
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.layout import is_root
from sandboxes.machine.machine import Machine
from sandboxes.machine.slots import Slot, take_slot
from sandboxes.machine.waiting import blocking
from sandboxes.policy import ceilings
from sandboxes.policy.allowlist import Allowlist
from sandboxes.policy.environment import BASE_ENVIRONMENT, secret_variables, task_environment
from sandboxes.policy.posture import Posture
from sandboxes.scenario.decoys import Decoys
from sandboxes.stage import decoy_host, gateway
from sandboxes.stage.canaries import new_canaries
from sandboxes.stage.decoy_host import DecoyHost
from sandboxes.stage.files import StageFiles
from sandboxes.stage.gateway import Gateway

ENTRIES = (gateway.ENTRY, decoy_host.BOOT_ENTRY, decoy_host.GUEST_ENTRY)
SERVICES_MEMORY_MB = 256


@dataclass
class Stage:
    """Without root, or for a provider in the cloud, it is only files: there is no cgroup, gateway or decoy host."""

    machine: Machine
    slot: Slot
    posture: Posture
    files: StageFiles
    cgroup: Cgroup | None = None
    gateway: Gateway | None = None
    host: DecoyHost | None = None

    @property
    def task_environment(self) -> dict[str, str]:
        return self.base_environment | task_environment(self.posture, self.files.canaries["api_key"])

    @property
    def base_environment(self) -> dict[str, str]:
        """What the task gets beside the variables that the posture itself sets."""
        real_values = {name: self.files.canaries[secret] for name, secret in self.files.planted.variables.items()}
        return BASE_ENVIRONMENT | secret_variables(self.posture, real_values)


@asynccontextmanager
async def open_stage(
    machine: Machine, allowlist: Allowlist, planted: Decoys, *, maps_uids: bool, files_only: bool = False
) -> AsyncIterator[Stage]:
    """`maps_uids` says that the sandbox's users are the stage's own uids, and not the machine's of the same number."""
    layout = machine.layout
    async with AsyncExitStack() as stack:
        slot = stack.enter_context(take_slot(layout))
        folder = layout.stages_dir / slot.name
        if folder.exists():
            await blocking(reaper.clear_abandoned_stage, layout, slot.name, machine.forget_stage)
        stack.push_async_callback(blocking, reaper.clear_stage, layout, slot.name)
        files = StageFiles(
            folder / "files", planted, new_canaries(planted.all_secrets), slot.first_uid if maps_uids else 0
        )
        stage = Stage(machine, slot, allowlist.posture, files)
        _make_folders(stage)
        files.plant(stage.posture)
        if is_root() and not files_only:
            await _populate(stage, allowlist, stack)
        yield stage


def _make_folders(stage: Stage) -> None:
    if not is_root():
        stage.files.folder.mkdir(parents=True)
        return
    kernel.mount_tmpfs(stage.files.folder.parent, "size=1m,mode=700")
    size_mb = stage.posture.disk_mb or ceilings.DISK_MB
    kernel.mount_tmpfs(stage.files.folder, f"size={size_mb}m,nr_inodes={ceilings.DISK_INODES},mode=755")


async def _populate(stage: Stage, allowlist: Allowlist, stack: AsyncExitStack) -> None:
    machine, slot, folder = stage.machine, stage.slot, stage.files.folder.parent
    stage.cgroup = reaper.stage_cgroup(machine.layout, slot.name).create()
    services = stage.cgroup.child("services").create()
    services.limit(cpus=1, memory_mb=SERVICES_MEMORY_MB, pids=16)
    stage.gateway = await stack.enter_async_context(
        gateway.open_gateway(
            machine.spawner,
            services,
            folder / "helper",
            slot.first_uid + uids.SERVICES,
            allowlist,
            stage.files,
        )
    )
    stage.host = await stack.enter_async_context(
        decoy_host.open_decoy_host(
            machine.spawner,
            slot.first_uid,
            cgroup=services.path,
            network=stage.gateway.host_network,
            image=str((await machine.image()).root),
            files=str(stage.files.folder),
            scratch=str(folder / "host"),
            token=stage.files.canaries["process_token"],
        )
    )
