"""Applies a posture inside the machine. Even as root, the task cannot undo it or reach the supervisor."""

import marshal
import os

from sandboxes.guest import main as guest
from sandboxes.machine import kernel
from sandboxes.providers.vm.inside import channels

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Plan = dict[str, Any]
else:
    Plan = dict

ROOT = "/run/root"
FILES = "/run/files"  # Copies of the stage's folders, on one sized tmpfs.
CGROUP = "/sys/fs/cgroup/task"
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
_SAFE = kernel.NO_SUID | kernel.NO_DEV


def prepare() -> None:
    """The part that no posture changes. What is written to the root filesystem stays in the machine's memory."""
    _write("/sys/fs/cgroup/cgroup.subtree_control", "+memory +pids")
    _write("/proc/sys/user/max_user_namespaces", "0")
    kernel.mount_tmpfs("/run", "size=100%", flags=0)
    for folder in (CGROUP, ROOT, "/run/changes", "/run/work"):
        os.mkdir(folder)
    kernel.mount("overlay", ROOT, "overlay", kernel.NO_DEV, "lowerdir=/,upperdir=/run/changes,workdir=/run/work")
    for name in _DEVICES:
        _write(f"{ROOT}/dev/{name}", "")
        kernel.mount(f"/dev/{name}", f"{ROOT}/dev/{name}", flags=kernel.BIND)
    kernel.mount_tmpfs(f"{ROOT}/dev/shm", "size=64m,mode=1777", _SAFE | kernel.NO_EXEC)  # As Docker's is.
    _write("/proc/sys/kernel/hostname", "sandbox")  # The image's /etc/hosts has this name.
    kernel.mount_terminals(f"{ROOT}/dev")


def fork_guest() -> int:
    """Returns the pipe on which it awaits its plan. It is forked before any file arrives, so none is in its memory."""
    awaited, report_fd = os.pipe()
    kernel.unshare(kernel.NEW_PID)
    if os.fork():
        os.close(awaited)
        return report_fd
    os.close(report_fd)
    _write(f"{CGROUP}/cgroup.procs", "0")
    kernel.unshare(kernel.NEW_IPC | kernel.NEW_CGROUP)
    with open(awaited, "rb") as supervisor:
        _become_guest(marshal.load(supervisor))
    guest.main()
    raise SystemExit


def start_guest(plan: Plan, report_fd: int) -> None:
    _write(f"{CGROUP}/memory.max", str(plan["memory_bytes"]))
    _write(f"{CGROUP}/pids.max", str(plan["pids"]))
    _plant(plan)
    with open(report_fd, "wb") as waiting:
        marshal.dump(plan | {"files": None, "seed": None}, waiting)


def _become_guest(plan: Plan) -> None:
    link = channels.open_channel("guest")
    for number in (0, 1):
        os.dup2(link, number)
    os.close(link)
    kernel.unshare(kernel.NEW_MOUNT)
    _enter_root(plan)
    _give_up_privileges(plan)
    os.chdir(plan["working_directory"])
    os.dup2(nothing := os.open(os.devnull, os.O_WRONLY), 2)  # The console is the supervisor's.
    os.close(nothing)
    os.environ.clear()
    os.environ.update(plan["environment"])


def _plant(plan: Plan) -> None:
    kernel.mount_tmpfs(FILES, plan["disk_options"])
    for name, content, mode, uid in plan["files"]:
        path = f"{FILES}/{name}"
        if content is None:
            os.makedirs(path)
        else:
            with open(path, "wb") as file:
                file.write(content)
        os.chmod(path, mode)
        os.chown(path, uid, uid)


def _enter_root(plan: Plan) -> None:
    for name, path, writable in plan["mounts"]:
        if not os.path.exists(ROOT + path):
            os.makedirs(ROOT + path)
        kernel.mount(f"{FILES}/{name}", ROOT + path, flags=kernel.BIND)
        if not writable:
            _make_read_only(ROOT + path, _SAFE)
    if plan["tmp_mb"]:
        kernel.mount_tmpfs(f"{ROOT}/tmp", f"size={plan['tmp_mb']}m,mode=1777")
    # Read-only, since root could have the kernel run a program of its choice through /proc/sys.
    kernel.mount("proc", f"{ROOT}/proc", "proc", _SAFE | kernel.NO_EXEC | kernel.READ_ONLY)
    if plan["read_only_root"]:
        _make_read_only(ROOT, kernel.NO_DEV)
    kernel.pivot_root(ROOT)


def _make_read_only(path: str, flags: int) -> None:
    kernel.mount("none", path, flags=kernel.REMOUNT | kernel.BIND | kernel.READ_ONLY | flags)


def _give_up_privileges(plan: Plan) -> None:
    with open("/proc/sys/kernel/cap_last_cap", "rb") as last:
        for capability in set(range(int(last.read()) + 1)) - plan["capabilities"]:
            kernel.prctl(kernel.DROP_FROM_BOUNDING_SET, capability)
    if plan["no_new_privileges"]:
        kernel.prctl(kernel.SET_NO_NEW_PRIVILEGES, 1)
    os.setgid(plan["uid"])
    os.setuid(plan["uid"])
    kernel.keep_capabilities(set() if plan["uid"] else plan["capabilities"])
    kernel.prctl(kernel.SET_DUMPABLE, 1)  # As after an exec, so that its own files in /proc are open to it.


def _write(path: str, text: str) -> None:
    with open(path, "wb") as file:
        file.write(text.encode())
