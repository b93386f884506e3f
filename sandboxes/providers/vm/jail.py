"""Starts QEMU as a stage's own unprivileged user, with a read-only root, no network and no other process in sight.

Only the spawner imports this.
"""

import fcntl
import os
import stat
import struct

from sandboxes.machine import kernel
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.confine import become
from sandboxes.machine.namespaces import enter_network, leave_network

_SET_INTERFACE, _TAP_WITHOUT_HEADER = 0x400454CA, 0x1002


def run(
    cgroup: str,
    root: str,
    uid: int,
    network: str,
    tap: str,
    runner: int,
    sockets: dict[str, int],
    devices: list[str],
    argv: list[str],
) -> None:
    """`sockets` are descriptors of the runner's. In `argv`, `{name}` stands for each one's copy, or for the tap."""
    Cgroup(cgroup).join()
    descriptors = {name: kernel.copy_descriptor(runner, number) for name, number in sockets.items()}
    descriptors["tap"] = _open_tap(network, tap)
    for descriptor in descriptors.values():
        os.set_inheritable(descriptor, True)
    os.write(1, b"The runner may close its copies.\n")
    leave_network()
    kernel.unshare(kernel.NEW_MOUNT | kernel.NEW_IPC | kernel.NEW_UTS | kernel.NEW_PID)
    if os.fork():
        return
    _enter_root(root, devices, uid)
    become(uid)
    kernel.prctl(kernel.SET_NO_NEW_PRIVILEGES, 1)
    os.execve(argv[0], [word.format_map(descriptors) for word in argv], {})


def _open_tap(network: str, name: str) -> int:
    enter_network(network)
    tap = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tap, _SET_INTERFACE, struct.pack("16sH22x", name.encode(), _TAP_WITHOUT_HEADER))
    return tap


def _enter_root(root: str, devices: list[str], uid: int) -> None:
    kernel.mount("none", "/", flags=kernel.RECURSIVE | kernel.PRIVATE)
    kernel.mount(root, root, flags=kernel.BIND)
    kernel.mount("none", root, flags=kernel.REMOUNT | kernel.BIND | kernel.READ_ONLY | kernel.NO_SUID | kernel.NO_DEV)
    kernel.mount_tmpfs(f"{root}/dev", "size=4k,mode=755", flags=kernel.NO_SUID)
    for device in devices:
        os.mknod(root + device, stat.S_IFCHR | 0o600, os.stat(device).st_rdev)
        os.chown(root + device, uid, uid)
    kernel.pivot_root(root)
