"""What QEMU's and Firecracker's machines share: their size, their link, and how a posture reaches them."""

from typing import NamedTuple

from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.prerequisites import why_unavailable
from sandboxes.machine.vm.kit import why_no_kit
from sandboxes.policy import ceilings
from sandboxes.policy.controls import ALL_CONTROLS
from sandboxes.policy.posture import Posture
from sandboxes.providers.connection import Link
from sandboxes.providers.provider import Provider, Started
from sandboxes.providers.vm.supervision import Supervision

# Every stage has a network of its own, so every machine has the same addresses, and a snapshot can hold them.
GATEWAY_END, GATEWAY_MAC = "198.19.255.5", "02:00:00:00:00:05"
GUEST_END, GUEST_MAC = "198.19.255.6", "02:00:00:00:00:06"
TAP = "sandbox"
KERNEL_ARGUMENTS = (
    "console=ttyS0 loglevel=2 panic=-1 reboot=t ipv6.disable=1 cryptomgr.notests "
    f"address={GUEST_END}/30 gateway={GATEWAY_END}"
)

GUEST_KERNEL_MB = 256  # Beside the task's own memory.
HOST_PROCESS_MB = 256
# Few sizes, since each needs a snapshot of its own. The machine's kernel holds the task to its exact cap.
TASK_MEMORY_STEPS_MB = (512, ceilings.MEMORY_MB)


class Size(NamedTuple):
    cpus: int
    memory_mb: int

    @classmethod
    def of(cls, posture: Posture) -> "Size":
        """It has every CPU of the ceiling. The cap is the host's, which can also count its throttling."""
        wanted_mb = posture.memory_mb or ceilings.MEMORY_MB
        return cls(ceilings.CPUS, min(step for step in TASK_MEMORY_STEPS_MB if step >= wanted_mb) + GUEST_KERNEL_MB)


class VirtualMachine(Provider):
    meets_custom_code_floor = True
    is_heavy = True
    start_kinds = ("cold", "restored")
    shares_kernel = False
    maps_uids = False
    memory_ceiling_mb = ceilings.MEMORY_MB + GUEST_KERNEL_MB + HOST_PROCESS_MB
    controls = ALL_CONTROLS

    def __init__(self) -> None:
        self.unseen_signals = {
            "syscall": "The task calls the machine's own kernel. From outside, only the virtual machine's calls show."
        }

    def why_unavailable(self) -> str | None:
        return why_unavailable({}) or why_no_kit()


def started(link: Link, leaf: Cgroup, supervision: Supervision, posture: Posture) -> Started:
    async def settle() -> None:
        # Only now, since a tenth of a CPU would make an emulated boot outlast every deadline.
        leaf.limit(cpus=posture.cpus)
        await supervision.catch_up()

    return Started(link, leaf, settle=settle, meter=supervision)
