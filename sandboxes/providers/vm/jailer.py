"""Hands over to Firecracker's own jailer, from the lab's cgroup and the jail's network, with shared files in place.

Only the spawner imports this.
"""

import os

from sandboxes.machine import kernel
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.confine import become
from sandboxes.machine.namespaces import enter_network


def run(cgroup: str, network: str, folders: list[tuple[str, str, bool]], argv: list[str]) -> None:
    """Each of `folders` is a source, its place in the jail, and whether it is writable.

    They are mounted, where the jailer's manual suggests hard links. A link cannot cross filesystems or be read-only,
    and giving it to the jail's user would give away the file that every other machine starts from.
    """
    Cgroup(cgroup).join()
    os.write(1, b"It is in its cgroup.\n")
    enter_network(network)
    kernel.unshare(kernel.NEW_MOUNT | kernel.NEW_IPC | kernel.NEW_UTS)
    kernel.mount("none", "/", flags=kernel.RECURSIVE | kernel.PRIVATE)
    for source, target, is_writable in folders:
        os.mkdir(target)
        kernel.mount(source, target, flags=kernel.BIND)
        limits = kernel.NO_SUID | kernel.NO_DEV | (0 if is_writable else kernel.READ_ONLY)
        kernel.mount("none", target, flags=kernel.REMOUNT | kernel.BIND | limits)
    become(0)  # The jailer needs root, but not the runner's groups or keyring.
    os.execve(argv[0], argv, {})
