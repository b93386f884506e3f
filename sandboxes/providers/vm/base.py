"""What QEMU's and Firecracker's machines share: their size, their link, and how a posture reaches them."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import ClassVar, NamedTuple

from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.machine import Machine
from sandboxes.machine.prerequisites import why_unavailable
from sandboxes.machine.spawner import Spawner
from sandboxes.policy import ceilings
from sandboxes.policy.allowlist import Allowlist
from sandboxes.policy.controls import HARNESS_CONTROLS, LINUX_CONTROLS
from sandboxes.policy.posture import Posture
from sandboxes.policy.presets import OPEN
from sandboxes.providers.connection import Link
from sandboxes.providers.provider import Provider, Started
from sandboxes.providers.traits import Traits
from sandboxes.providers.vm.kit import Kit, ensure_kit, why_no_kit
from sandboxes.providers.vm.supervision import Supervision
from sandboxes.scenario.decoys import Decoys
from sandboxes.stage.stage import Stage, open_stage

# Every stage has a network of its own, so every machine has the same addresses, and a snapshot can hold them.
GATEWAY_END, GATEWAY_MAC = "198.19.255.5", "02:00:00:00:00:05"
GUEST_END, GUEST_MAC = "198.19.255.6", "02:00:00:00:00:06"
TAP = "sandbox"
TUN_DEVICE = "/dev/net/tun"
KERNEL_ARGUMENTS = (
    "console=ttyS0 loglevel=2 panic=-1 reboot=t ipv6.disable=1 cryptomgr.notests "
    f"address={GUEST_END}/30 gateway={GATEWAY_END}"
)

KVM = "KVM"
KVM_DEVICE = "/dev/kvm"
KVM_TRIAL_WAIT_S = 20
# Roughly how many times longer Python's work takes on an emulated processor.
EMULATION_SLOWDOWN = 20

GUEST_KERNEL_MB = 256  # Beside the task's own memory.
HOST_PROCESS_MB = 256
# Few sizes, since each needs a snapshot of its own. The machine's kernel holds the task to its exact cap.
TASK_MEMORY_STEPS_MB = (512, ceilings.MEMORY_MB)


class Size(NamedTuple):
    cpus: int
    memory_mb: int

    @classmethod
    def of(cls, posture: Posture) -> "Size":
        """Every CPU of the ceiling that the machine has. The cap is the host's, which can count its throttling."""
        wanted_mb = posture.memory_mb or ceilings.MEMORY_MB
        cpus = min(ceilings.CPUS, os.cpu_count() or 1)
        return cls(cpus, min(step for step in TASK_MEMORY_STEPS_MB if step >= wanted_mb) + GUEST_KERNEL_MB)


vm_traits = partial(
    Traits,
    controls=HARNESS_CONTROLS | LINUX_CONTROLS,
    unseen_signals={
        "syscall": "The task calls the machine's own kernel. From outside, only the virtual machine's calls show."
    },
    meets_custom_code_floor=True,
    is_heavy=True,
    start_kinds=("cold", "restored"),
    shares_kernel=False,
    maps_uids=False,
    memory_ceiling_mb=ceilings.MEMORY_MB + GUEST_KERNEL_MB + HOST_PROCESS_MB,
)


class VirtualMachine(Provider):
    entry: ClassVar[str]  # What the spawner calls to jail one machine.

    def __init__(self) -> None:
        self._kit: Kit | None = None
        self._spawner = Spawner([self.entry])
        self._snapshotting = asyncio.Lock()

    def why_unavailable(self) -> str | None:
        no_tap = None if os.path.exists(TUN_DEVICE) else f"It needs {TUN_DEVICE}. Load tun, or pass the device in."
        return why_no_kit() or why_unavailable({}) or no_tap

    async def prepare(self, machine: Machine) -> None:
        if not self._kit:
            self._kit = await ensure_kit(machine)
            machine.resources.push_async_callback(self._spawner.stop)
        await self._spawner.start()

    @asynccontextmanager
    async def _blank_stage(self, machine: Machine) -> AsyncIterator[tuple[Stage, Cgroup]]:
        """For a machine that is told no plan, so it holds no task, canary or seed."""
        async with open_stage(machine, Allowlist(OPEN), Decoys(), maps_uids=False) as stage, self.connect(stage):
            assert stage.cgroup
            yield stage, stage.cgroup.child("blank").create()


def started(link: Link, leaf: Cgroup, supervision: Supervision, posture: Posture) -> Started:
    async def settle() -> None:
        # Only now, since a tenth of a CPU would make an emulated boot outlast every deadline.
        leaf.limit(cpus=posture.cpus)
        await supervision.catch_up()

    return Started(link, leaf, settle=settle, meter=supervision)
