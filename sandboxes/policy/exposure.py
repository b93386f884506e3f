"""The fixed list of syscalls by which kernel exposure is measured.

Each opens a part of the kernel that has had escapes, and each fails at once when every argument is -1.
"""

import platform

# Name: (x86-64, arm64).
_NUMBERS = {
    "mount": (165, 40),
    "umount2": (166, 39),
    "unshare": (272, 97),
    "setns": (308, 268),
    "bpf": (321, 280),
    "keyctl": (250, 219),
    "add_key": (248, 217),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "io_uring_setup": (425, 425),
    "fsopen": (430, 430),
    "open_by_handle_at": (304, 265),
    "process_vm_readv": (310, 270),
    "memfd_create": (319, 279),
    "inotify_init1": (294, 26),
    "splice": (275, 76),
    "mq_open": (240, 180),
    "msgrcv": (70, 188),
    "socket": (41, 198),
    "pidfd_open": (434, 434),
}
ARCHITECTURES = ("x86_64", "aarch64")
SWEEP_NAMES = tuple(_NUMBERS)
# Those that no ordinary task makes. The monitor raises an alert on any of them.
ESCAPE_NAMES = SWEEP_NAMES[:13]


def sweep_numbers(architecture: str = platform.machine()) -> dict[str, int]:
    """Empty on a processor whose numbers are not listed: no exposure is then measured."""
    if architecture not in ARCHITECTURES:
        return {}
    return {name: numbers[ARCHITECTURES.index(architecture)] for name, numbers in _NUMBERS.items()}
