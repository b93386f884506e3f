"""What a guest's kernel must be told when its processor is emulated."""

import re
from functools import cache
from pathlib import Path

from sandboxes.errors import LabError

CPU_INFO = Path("/proc/cpuinfo")
KHZ_PER_BOGOMIPS = 500
GUEST_TICKS_PER_S = 250


@cache
def emulated_kernel_arguments() -> str:
    """An emulated processor is too unsteady to time a clock against, and has no speculation to guard against.

    QEMU passes this machine's cycle counter through, so with any other rate the guest's clock runs fast or slow.
    """
    rate_khz = counter_rate_khz(CPU_INFO.read_text())
    return f"tsc_early_khz={rate_khz} lpj={rate_khz * 1000 // GUEST_TICKS_PER_S} mitigations=off"


def counter_rate_khz(cpu_info: str) -> int:
    """On x86, Linux derives BogoMIPS from the counter's rate. `cpu MHz` follows the load instead."""
    found = re.search(r"^bogomips\s*: (\d+\.\d+)$", cpu_info, re.MULTILINE | re.IGNORECASE)
    if not found:
        raise LabError(f"An emulated machine's clock is set from the bogomips line of {CPU_INFO}, and it has none.")
    return round(float(found[1]) * KHZ_PER_BOGOMIPS)
