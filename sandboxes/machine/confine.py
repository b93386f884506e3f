"""How a process that the spawner forked gives up what it was born with."""

import os
from contextlib import suppress
from pathlib import Path

import pyseccomp

from sandboxes.machine import kernel

_JOIN_SESSION_KEYRING = 1


def become(uid: int) -> None:
    os.setgroups([])
    os.setresgid(uid, uid, uid)
    os.setresuid(uid, uid, uid)
    # Holding the runner's session keyring would open its keys to any uid. A kernel may have no keyrings.
    with suppress(OSError):
        kernel.syscall(pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, "keyctl"), _JOIN_SESSION_KEYRING, 0)


def confine_to(folder: Path, uid: int) -> None:
    """Nothing can be imported afterwards."""
    os.chroot(folder)
    os.chdir("/")
    become(uid)
    kernel.prctl(kernel.SET_NO_NEW_PRIVILEGES, 1)
