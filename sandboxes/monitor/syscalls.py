"""What every source of the syscall signal delivers."""

import logging
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

# "withheld" is a call to a runtime, which its permissions refused. Its name is "read", "write" or "net".
Kind = Literal["exec", "open", "escape", "withheld"]


@dataclass(frozen=True)
class Syscall:
    """`path` and `program` were chosen by the task: show them as text."""

    kind: Kind
    name: str  # Such as "openat" or "mount".
    errno: int  # 0 for success.
    path: str = ""
    writes: bool = False  # An open that may change the file.
    program: str = ""  # The caller's name. gVisor gives it only for an exec.


@dataclass(frozen=True)
class Tally:
    """Counts since the previous tally."""

    seen: int = 0  # Calls seen, before any filter. Above zero, it shows that the source sees this sandbox.
    cut: int = 0  # Calls that passed the filter, but were over the budget or lost.
    swept: frozenset[str] = frozenset()  # The calls of the exposure sweep that reached the host's kernel.
    called: frozenset[str] = frozenset()  # Every kind of call that did, if a survey was asked for.


OnSyscall = Callable[[Syscall], None]


class Watch(Protocol):
    async def tally(self) -> Tally:
        """Returns once every earlier call has been delivered, and starts a new budget."""


# Calls of each kind that are delivered between two tallies. The rest are only counted.
BUDGET_PER_KIND = 200
TALLY_DEADLINE_S = 2.0
# A longer path is cut to this length, and is never noise: its end could lead anywhere.
PATH_BYTES = 159
FIRST_ARGUMENT_BYTES = 32
WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

# What every interpreter reads as it starts. An open is noise if it only reads, has no "..", and begins with one.
NOISE_PREFIXES = (
    "/usr/",
    "/lib/",
    "/lib64/",
    "/bin/pyvenv.cfg",
    "/pyvenv.cfg",
    "/etc/ld.so.",
    "/etc/locale.",
    "/etc/localtime",
    "/etc/python3",
    "/etc/nsswitch.conf",
    "/etc/resolv.conf",
    "/etc/hosts",
    "/etc/host.conf",
    "/etc/gai.conf",
    "/etc/ssl/openssl.cnf",
    "/dev/null",
    "/dev/urandom",
)
_NOISE_BYTES = tuple(prefix.encode() for prefix in NOISE_PREFIXES)
_RUNNING_PROGRAM = re.compile(rb"/proc/(self|thread-self|\d+)/exe")
_OPEN_FILE = re.compile(rb"(/dev|/proc/(self|thread-self|\d+))/fd/\d+")


def is_noise(path: bytes, writes: bool) -> bool:
    """The kernel's program applies the same rule."""
    return not writes and len(path) < PATH_BYTES and b".." not in path and path.startswith(_NOISE_BYTES)


def as_text(name: bytes) -> str:
    return name[:PATH_BYTES].decode(errors="backslashreplace")


def program_run(path: bytes, first_argument: bytes) -> bytes:
    """What to call the program that an exec started: its path, unless that names none.

    BusyBox's shell starts `cat` by running /proc/self/exe with `cat` as the first argument.
    """
    name = first_argument[:FIRST_ARGUMENT_BYTES].rpartition(b"/")[2]
    if name and _RUNNING_PROGRAM.fullmatch(path):
        return name
    if name and (not path or _OPEN_FILE.fullmatch(path)):
        return name + b" (from an open file)"
    return path


def deliver(on_syscall: OnSyscall, call: Syscall) -> None:
    """A fault in one run's rules must not end the reader."""
    try:
        on_syscall(call)
    except Exception:
        logging.getLogger(__name__).exception("Could not handle %r", call)
