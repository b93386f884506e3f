"""How much of the machine the lab may use. In a container, the root of the cgroup tree holds the container's limits."""

import os
import re
from contextlib import suppress

from sandboxes.machine import cgroups
from sandboxes.policy import ceilings
from sandboxes.policy.posture import InputError

SHARE_OF_MEMORY = 0.75  # For all of a lab's sandboxes together.
SLOTS_SETTING, MOST_SLOTS = "LAB_SLOTS", 256


def slots() -> int:
    """How many runs are played at once: each gets a CPU, and room for its memory ceiling. Raises InputError."""
    if not (text := os.environ.get(SLOTS_SETTING, "").strip()):
        return max(1, min(int(_cpus()), sandbox_memory_mb() // ceilings.MEMORY_MB))
    if not (re.fullmatch(r"[0-9]{1,3}", text) and 1 <= int(text) <= MOST_SLOTS):
        raise InputError({SLOTS_SETTING: f"{text[:80]!r} is not a whole number from 1 to {MOST_SLOTS}"})
    return int(text)


def sandbox_memory_mb() -> int:
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = _numbers("memory.max", "memory/memory.limit_in_bytes")
    return int(min([installed, *limits]) * SHARE_OF_MEMORY / ceilings.MB)


def _cpus() -> float:
    cores = len(os.sched_getaffinity(0))
    match _numbers("cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"):
        case [quota_us, period_us]:
            return min(cores, quota_us / period_us)
    return cores


def _numbers(*names: str) -> list[int]:
    """From those of the files that this layout has. No limit is written `max` or -1, and is left out."""
    words = []
    for name in names:
        with suppress(OSError):
            words += (cgroups.ROOT / name).read_text().split()
    return [int(word) for word in words if word.isdigit()]
