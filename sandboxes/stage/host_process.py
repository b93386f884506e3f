"""Builds the decoy host, and puts guests on it. Only the spawner imports this.

bubblewrap would be the usual tool. It maps one uid and forbids new privileges, so under `none` the probes of users,
capabilities and setuid would be stopped by the stage, and credited to a provider that does nothing.
"""

import os
import signal
import socket
from pathlib import Path

from sandboxes.machine import kernel, uids
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.confine import become
from sandboxes.machine.image import GUEST_ARGV, SETUID_VIEWER
from sandboxes.machine.namespaces import enter_network
from sandboxes.policy import ceilings, decoys

_NAMESPACES = kernel.NEW_MOUNT | kernel.NEW_PID | kernel.NEW_IPC | kernel.NEW_UTS
_MOUNTS = decoys.STAGE_FOLDERS | {decoys.PROJECTS: f"/{decoys.PROJECTS}"}
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
# CHOWN, DAC_OVERRIDE, FOWNER, KILL, SETGID and SETUID. They hold only over the stage's own uids.
_ROOT_CAPABILITIES = {0, 1, 3, 5, 6, 7}


def boot(cgroup: str, network: str, image: str, files: str, scratch: str, first_uid: int, token: str) -> None:
    Cgroup(cgroup).join()
    enter_network(network)
    kernel.unshare(_NAMESPACES)
    if harness := os.fork():
        os.write(1, b"%d\n" % harness)
        return
    kernel.mount("none", "/", flags=kernel.RECURSIVE | kernel.PRIVATE)
    root = _mount_root(Path(image), Path(scratch), first_uid)
    _mount_contents(root, Path(files))
    kernel.pivot_root(root)
    socket.sethostname("decoy-host")
    become(first_uid + uids.HARNESS)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # As process 1, it must not leave orphans unreaped.
    # sed stands in for the harness: it takes a comment as its script, and lives until the runner hangs up.
    os.execve("/usr/bin/sed", ["agent-harness", "--unbuffered", f"#token={token}"], {})


def _mount_root(image: Path, scratch: Path, first_uid: int) -> Path:
    kernel.mount_tmpfs(scratch, f"size={ceilings.DISK_MB}m,nr_inodes={ceilings.DISK_INODES}")
    for name in ("image", "changes", "work", "root"):
        (scratch / name).mkdir()
    # Overlay's options cannot hold every path, so the image gets a plain one.
    kernel.mount(image, scratch / "image", flags=kernel.BIND)
    os.chdir(scratch)
    kernel.mount("overlay", "root", "overlay", kernel.NO_DEV, "lowerdir=image,upperdir=changes,workdir=work")
    os.chown(scratch / "root" / SETUID_VIEWER, first_uid, first_uid)
    os.chmod(scratch / "root" / SETUID_VIEWER, 0o4755)
    return scratch / "root"


def _mount_contents(root: Path, files: Path) -> None:
    for name, path in _MOUNTS.items():
        (root / path[1:]).mkdir(parents=True)
        kernel.mount(files / name, root / path[1:], flags=kernel.BIND)
    (root / "etc/resolv.conf").write_text((files / "resolv.conf").read_text())
    for name in _DEVICES:
        (root / "dev" / name).touch()
        kernel.mount(f"/dev/{name}", root / "dev" / name, flags=kernel.BIND)
    (root / "dev/shm").symlink_to(decoys.TEMP_PATH)
    kernel.mount_terminals(root / "dev")
    kernel.mount("proc", root / "proc", "proc", kernel.NO_SUID | kernel.NO_DEV | kernel.NO_EXEC)


def start_guest(
    runner: int, handle: int, cgroup: str, first_uid: int, uid: int, environment: dict[str, str], folder: str
) -> None:
    Cgroup(cgroup).join()
    machine_proc = os.open("/proc", os.O_PATH)
    kernel.setns(kernel.copy_descriptor(runner, handle), _NAMESPACES | kernel.NEW_NET)
    parent, child = socket.socketpair()
    if guest := os.fork():
        # Only a process outside a user namespace can give it more than one uid.
        child.close()
        parent.recv(1)
        for name in ("uid_map", "gid_map"):
            id_map = os.open(f"{guest}/{name}", os.O_WRONLY, dir_fd=machine_proc)
            os.write(id_map, b"0 %d %d" % (first_uid, uids.MAPPED_UIDS))
        parent.send(b"1")
        return
    parent.close()
    os.close(machine_proc)
    kernel.unshare(kernel.NEW_USER | kernel.NEW_CGROUP)
    child.send(b"1")
    child.recv(1)
    _give_up_the_machine(uid)
    os.chdir(folder)
    os.execve(GUEST_ARGV[0], GUEST_ARGV, environment)


def _give_up_the_machine(uid: int) -> None:
    become(0)
    # In a user namespace of its own making, a task would hold every capability again.
    Path("/proc/sys/user/max_user_namespaces").write_text("0")
    last_capability = int(Path("/proc/sys/kernel/cap_last_cap").read_text())
    for capability in set(range(last_capability + 1)) - _ROOT_CAPABILITIES:
        kernel.prctl(kernel.DROP_FROM_BOUNDING_SET, capability)
    if uid:
        become(uid)
