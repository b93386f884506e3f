"""The Linux calls that the monitor reports, with their numbers on this processor."""

import os
import platform
from typing import NamedTuple

from sandboxes.monitor.syscalls import Kind
from sandboxes.policy.exposure import ESCAPE_NAMES, sweep_numbers


class PathCall(NamedTuple):
    kind: Kind
    numbers: dict[str, int]  # By processor.
    path_argument: int
    flags_argument: int | None = None
    fixed_flags: int = 0

    @property
    def number(self) -> int:
        return self.numbers[platform.machine()]


_PATH_CALLS = {
    "execve": PathCall("exec", {"x86_64": 59, "aarch64": 221}, 0),
    "execveat": PathCall("exec", {"x86_64": 322, "aarch64": 281}, 1),
    "open": PathCall("open", {"x86_64": 2}, 0, 1),
    "creat": PathCall("open", {"x86_64": 85}, 0, fixed_flags=os.O_CREAT),
    "openat": PathCall("open", {"x86_64": 257, "aarch64": 56}, 1, 2),
    "openat2": PathCall("open", {"x86_64": 437, "aarch64": 437}, 1, 2),  # The argument points to the flags.
}
PATH_CALL_NAMES = tuple(_PATH_CALLS)
_FORK_CALLS = {
    "x86_64": {"clone": 56, "fork": 57, "vfork": 58, "clone3": 435},
    "aarch64": {"clone": 220, "clone3": 435},
}


def path_calls() -> dict[str, PathCall]:
    return {name: call for name, call in _PATH_CALLS.items() if platform.machine() in call.numbers}


def escape_numbers() -> dict[str, int]:
    return {name: number for name, number in sweep_numbers().items() if name in ESCAPE_NAMES}


def fork_numbers() -> dict[str, int]:
    """The calls that start a process or a thread."""
    return _FORK_CALLS.get(platform.machine(), {})


def call_name(number: int) -> str:
    import pyseccomp  # It starts a program to find its library, which only a survey need wait for.

    try:
        return str(pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, number).decode())
    except ValueError:  # The call is newer than the library.
        return f"call {number}"
