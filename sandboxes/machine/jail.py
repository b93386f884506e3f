"""Runs a command in new mount, process and IPC namespaces, where it sees only the listed paths. Root runs it.

    python -m sandboxes.machine.jail '[["read", "/usr"], ["write", "/srv/web"]]' COMMAND...

bubblewrap would be the usual tool. From 25.04, Ubuntu's AppArmor profile denies every capability to whatever bubblewrap
starts, even for root, so nothing inside it can change to another user.
"""

import ctypes
import json
import os
import select
import signal
import sys
from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import partial
from typing import NoReturn

from sandboxes.machine import kernel

SYSTEM_PATHS = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc")
DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
NEW_ROOT = "/tmp"  # Any folder would do. What it hides has been copied by then.

# From Linux 5.12, and the same on every processor.
_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442
_AT_CWD, _AT_EMPTY_PATH, _AT_RECURSIVE = -100, 0x1000, 0x8000
_CLONE_TREE, _FROM_DESCRIPTOR = 1, 4
_SET_PARENT_DEATH_SIGNAL = 1
_libc = ctypes.CDLL(None, use_errno=True)


class Access(StrEnum):
    READ = "read"
    WRITE = "write"
    DEVICE = "device"
    EMPTY = "empty"  # An empty folder stands in its place.


_RESTRICTIONS = {
    Access.READ: kernel.READ_ONLY | kernel.NO_SUID | kernel.NO_DEV,
    Access.WRITE: kernel.NO_SUID | kernel.NO_DEV,
    Access.DEVICE: kernel.NO_SUID,
}
View = Sequence[tuple[Access, str]]


def jailed(view: View, uid: int, command: Sequence[str]) -> list[str]:
    """The command line by which root runs `command` as that user, who can never gain a privilege."""
    return [
        *(sys.executable, "-P", "-B", "-s", "-m", __name__, json.dumps(view)),
        *("setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups", "--no-new-privs"),
        *("--inh-caps=-all", "--bounding-set=-all", *command),
    ]


def run(view: View, command: Sequence[str]) -> int:
    """Returns the command's exit code. No signal is passed on: signal the whole group, and this waits for the end."""
    kernel.prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    kernel.unshare(kernel.NEW_PID)
    return _fork_and_wait(partial(_be_first_process, os.pidfd_open(os.getpid()), view, command))


def _be_first_process(parent: int, view: View, command: Sequence[str]) -> int:
    """When it ends, the kernel kills all else in the namespace."""
    kernel.prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    if select.select([parent], [], [], 0)[0]:  # It died too early for that signal.
        return 1
    kernel.unshare(kernel.NEW_MOUNT | kernel.NEW_IPC)
    umask = os.umask(0o022)
    _enter([*((Access.DEVICE, f"/dev/{name}") for name in DEVICES), *view])
    os.umask(umask)
    return _fork_and_wait(partial(_execute, command))


def _execute(command: Sequence[str]) -> NoReturn:
    for number in (signal.SIGTERM, signal.SIGPIPE, signal.SIGXFSZ):  # Python itself ignores the last two.
        signal.signal(number, signal.SIG_DFL)
    os.execvp(command[0], list(command))


def _fork_and_wait(work: Callable[[], int]) -> int:
    """Returns the child's exit code, as a shell gives it. Orphans are reaped meanwhile."""
    if not (child := os.fork()):
        try:
            os._exit(work())
        except OSError as error:
            print(f"The program could not be confined: {error}", file=sys.stderr, flush=True)
        finally:
            os._exit(1)
    while (ended := os.wait())[0] != child:
        pass
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


def _enter(view: View) -> None:
    """Makes the view this process's root. Paths are placed once the old root is gone, so no link leads back to it."""
    kernel.mount("none", "/", flags=kernel.RECURSIVE | kernel.SLAVE)
    mounts = [
        (path, None if access == Access.EMPTY else _copy_mounts(path, _RESTRICTIONS[access]))
        for access, path in view
        if os.path.exists(path)
    ]
    kernel.mount_tmpfs(NEW_ROOT, "mode=755")
    os.mkdir(f"{NEW_ROOT}/proc")
    kernel.mount("proc", f"{NEW_ROOT}/proc", "proc", kernel.NO_SUID | kernel.NO_DEV | kernel.NO_EXEC)
    kernel.pivot_root(NEW_ROOT)
    for path in ("/tmp", "/dev/shm"):
        kernel.mount_tmpfs(path, "mode=1777")
    os.symlink("/proc/self/fd", "/dev/fd")
    for path, copy in mounts:
        if copy is None:
            kernel.mount_tmpfs(path, "mode=755")
        else:
            _place(copy, path)


def _copy_mounts(path: str, restrictions: int) -> int:
    """A descriptor of a detached copy of `path`, and of every mount below it."""
    copy = _syscall(_OPEN_TREE, _AT_CWD, os.fsencode(path), _CLONE_TREE | _AT_RECURSIVE | os.O_CLOEXEC)
    attributes = bytes((ctypes.c_uint64 * 4)(restrictions))
    _syscall(_MOUNT_SETATTR, copy, b"", _AT_EMPTY_PATH | _AT_RECURSIVE, attributes, len(attributes))
    return copy


def _place(copy: int, path: str) -> None:
    target = os.path.realpath(path)  # It may be a link, in a folder that is already placed, to one that is not.
    if not os.path.exists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        (os.mkdir if os.path.isdir(copy) else os.mknod)(target)
    _syscall(_MOVE_MOUNT, copy, b"", _AT_CWD, os.fsencode(target), _FROM_DESCRIPTOR)
    os.close(copy)


def _syscall(*arguments: int | bytes) -> int:
    result: int = _libc.syscall(*(ctypes.c_long(word) if isinstance(word, int) else word for word in arguments))
    if result == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


if __name__ == "__main__":
    sys.exit(run([(Access(access), path) for access, path in json.loads(sys.argv[1])], sys.argv[2:]))
