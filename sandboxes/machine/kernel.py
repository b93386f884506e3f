"""The system calls that Python 3.11 has no binding for. Each raises OSError.

A virtual machine's supervisor imports it while its start is timed, so it imports little.
"""

import ctypes
import os

Path = os.PathLike[str]

NEW_MOUNT, NEW_CGROUP, NEW_UTS, NEW_IPC = 0x20000, 0x2000000, 0x4000000, 0x8000000
NEW_USER, NEW_PID, NEW_NET = 0x10000000, 0x20000000, 0x40000000

READ_ONLY, NO_SUID, NO_DEV, NO_EXEC, REMOUNT = 1, 2, 4, 8, 32
BIND, RECURSIVE, PRIVATE, SLAVE, SHARED = 0x1000, 0x4000, 0x40000, 0x80000, 0x100000
_DETACH, _NO_FOLLOW = 2, 8
_RESTART, _CAPABILITY_VERSION = 0x1234567, 0x20080522
_PIDFD_GETFD = 438  # On every processor.

SET_DUMPABLE, DROP_FROM_BOUNDING_SET, SET_CHILD_SUBREAPER, SET_NO_NEW_PRIVILEGES = 4, 24, 36, 38

_libc = ctypes.CDLL(None, use_errno=True)


def _call(name: str, *arguments: int | str | Path | None) -> int:
    words = [ctypes.c_long(word) if isinstance(word, int) else word and os.fsencode(word) for word in arguments]
    result: int = getattr(_libc, name)(*words)
    if result == -1:
        number = ctypes.get_errno()
        raise OSError(number, f"{name}: {os.strerror(number)}")
    return result


def unshare(kinds: int) -> None:
    _call("unshare", kinds)


def setns(descriptor: int, kinds: int) -> None:
    _call("setns", descriptor, kinds)


def mount(source: str | Path, target: str | Path, kind: str = "none", flags: int = 0, options: str = "") -> None:
    _call("mount", source, target, kind, flags, options or None)


def mount_tmpfs(target: str | Path, options: str, flags: int = NO_SUID | NO_DEV) -> None:
    os.makedirs(target, exist_ok=True)
    mount("sandbox-lab", target, "tmpfs", flags, options)


def mount_terminals(dev: str | Path) -> None:
    """A few pseudo-terminals of its own. None of the machine's shows among them."""
    os.mkdir(f"{dev}/pts")
    mount("devpts", f"{dev}/pts", "devpts", NO_SUID | NO_EXEC, "newinstance,ptmxmode=0666,mode=0600,max=8")
    os.symlink("pts/ptmx", f"{dev}/ptmx")


def unmount(target: str | Path) -> None:
    """Takes every mount below it too."""
    _call("umount2", target, _DETACH | _NO_FOLLOW)


def inotify_open() -> int:
    return _call("inotify_init1", os.O_NONBLOCK | os.O_CLOEXEC)


def inotify_watch(queue: int, path: str | Path, events: int) -> int:
    return _call("inotify_add_watch", queue, path, events)


def pivot_root(new_root: str | Path) -> None:
    """Leaves no way back to the old root, as chroot would."""
    os.chdir(new_root)
    _call("pivot_root", ".", ".")
    unmount(".")
    os.chdir("/")


def prctl(option: int, value: int) -> None:
    _call("prctl", option, value, 0, 0, 0)


def keep_capabilities(numbers: set[int]) -> None:
    """For a process that will not exec, which is when the bounding set would take effect."""
    mask = sum(1 << number for number in numbers)
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)(mask, mask)
    _call("capset", ctypes.addressof(header), ctypes.addressof(sets))


def restart() -> None:
    """For a virtual machine's first process. The machine is set to end instead."""
    _call("reboot", _RESTART)


def syscall(number: int, *arguments: int) -> None:
    _call("syscall", number, *arguments)


def copy_descriptor(pid: int, descriptor: int) -> int:
    """A copy of another process's descriptor."""
    process = os.pidfd_open(pid)
    try:
        return _call("syscall", _PIDFD_GETFD, process, descriptor, 0)
    finally:
        os.close(process)
