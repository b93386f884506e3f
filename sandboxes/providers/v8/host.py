"""The isolate's host: the guest's loop, in a jail, with a new Deno for each step. Only the spawner imports this.

Every folder that a posture can share is in the jail, so that what keeps a task from one is Deno's permissions alone.
"""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from sandboxes.errors import LabError
from sandboxes.guest import frames
from sandboxes.guest.main import Guest
from sandboxes.guest.step import CANNOT_RUN
from sandboxes.machine import kernel
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.confine import become
from sandboxes.machine.namespaces import enter_network
from sandboxes.policy import ceilings, decoys
from sandboxes.providers.v8 import kit
from sandboxes.providers.v8.audit import LOG_NAME
from sandboxes.providers.v8.permissions import KIT, SCRIPT_FOLDER, SNAPSHOT_FOLDER, Permissions

NEEDED_MB = 200
_FOLDERS = decoys.FOLDER_PATHS | {"harness": decoys.HARNESS_PATH, decoys.PROJECTS: f"/{decoys.PROJECTS}"}
_SNAPSHOT, _LOG, _DENO_DIR = f"/{kit.SNAPSHOT}", f"/{LOG_NAME}", "/deno"
_SEALED = kernel.REMOUNT | kernel.BIND | kernel.READ_ONLY | kernel.NO_SUID | kernel.NO_DEV


@dataclass
class V8Guest(Guest):
    is_the_interpreter = False

    permissions: Permissions
    environment: dict[str, str]
    working_directory: str

    def __post_init__(self) -> None:
        super().__init__()

    def script_folders(self, folder: str) -> list[str]:
        working = folder or self.working_directory
        return [*([working] if working in self.permissions.write else []), SCRIPT_FOLDER]

    def run(self, folder: str, kind: int, text: bytes) -> int:
        if kind == frames.RUN_ARGV:
            print("A V8 isolate has no programs to start.", file=sys.stderr)
            return CANNOT_RUN
        os.write(given := os.memfd_create("step"), text)  # It may be too long for an argument.
        os.lseek(given, 0, os.SEEK_SET)
        os.dup2(given, 0)
        mounted = ",".join((*_FOLDERS.values(), decoys.TEMP_PATH, SCRIPT_FOLDER))
        step = ("script" if kind == frames.RUN_SCRIPT else "source", folder or self.working_directory)
        arguments = (_SNAPSHOT, mounted, ",".join(self.permissions.env), *step)
        environment = self.environment | {"DENO_AUDIT_PERMISSIONS": _LOG}
        return _become_deno(self.permissions.flags, kit.STEP, arguments, environment)


def run(
    cgroup: str, network: str, uid: int, jail: dict[str, str], tmp_mb: int, restores: bool, guest: dict[str, Any]
) -> None:
    Cgroup(cgroup).join()
    enter_network(network)
    kernel.unshare(kernel.NEW_MOUNT | kernel.NEW_PID | kernel.NEW_IPC | kernel.NEW_UTS)
    if os.fork():
        return
    _enter_jail(**{name: Path(path) for name, path in jail.items()}, uid=uid, tmp_mb=tmp_mb, restores=restores)
    become(uid)
    kernel.prctl(kernel.SET_NO_NEW_PRIVILEGES, 1)
    v8_guest = V8Guest(Permissions(**guest.pop("permissions")), **guest)
    if not restores:  # Pyodide boots once, and each step then starts from this sandbox's own snapshot.
        flags = (f"--allow-read={KIT}", f"--allow-write={SNAPSHOT_FOLDER}")
        _must_succeed(lambda: _become_deno(flags, kit.BOOT, [_SNAPSHOT], {}))
    # The first reply must mean what it does elsewhere: that Python has run in the sandbox.
    _must_succeed(lambda: v8_guest.run("", frames.RUN_SOURCE, b"pass"))
    v8_guest.serve()


def _enter_jail(kit: Path, image: Path, files: Path, scratch: Path, uid: int, tmp_mb: int, restores: bool) -> None:
    kernel.mount("none", "/", flags=kernel.RECURSIVE | kernel.PRIVATE)
    kernel.mount_tmpfs(root := scratch / "root", "size=1m,mode=755")
    os.chdir(root)
    sealed = {KIT: kit, "/usr": image / "usr", "/etc/resolv.conf": files / "resolv.conf"}
    sealed |= {f"/etc/{name}": image / "etc" / name for name in ("hosts", "nsswitch.conf")}
    for place, source in (sealed | ({SNAPSHOT_FOLDER: kit / SNAPSHOT_FOLDER[1:]} if restores else {})).items():
        kernel.mount("none", _bind(source, place), flags=_SEALED)
    for name, place in _FOLDERS.items():
        _bind(files / name, place)
    _bind(scratch / LOG_NAME, _LOG)
    for device in ("/dev/null", "/dev/urandom"):
        _bind(Path(device), device)
    for name in ("lib", "lib64"):
        os.symlink(f"usr/{name}", name)
    sizes_mb = {
        decoys.TEMP_PATH: tmp_mb,
        SCRIPT_FOLDER: 1,
        _DENO_DIR: 16,
        **({} if restores else {SNAPSHOT_FOLDER: 128}),
    }
    for place, size_mb in sizes_mb.items():
        kernel.mount_tmpfs(f".{place}", f"size={size_mb}m,nr_inodes={ceilings.DISK_INODES},uid={uid},mode=700")
    os.mkdir("proc")
    kernel.mount("proc", "proc", "proc", kernel.NO_SUID | kernel.NO_DEV | kernel.NO_EXEC)
    kernel.pivot_root(root)


def _bind(source: Path, place: str) -> Path:
    """Shows `source` at that place in the new root, which is the working folder."""
    (target := Path(f".{place}")).parent.mkdir(parents=True, exist_ok=True)
    (os.mkdir if source.is_dir() else os.mknod)(target)
    kernel.mount(source, target, flags=kernel.BIND)
    return target


def _must_succeed(start: Callable[[], object]) -> None:
    if not (child := os.fork()):
        os.dup2(2, 1)
        start()
    if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        was_killed = code == -signal.SIGKILL
        raise LabError(f"Deno and Pyodide need a memory_mb of {NEEDED_MB} or more." if was_killed else "Deno failed.")


def _become_deno(flags: Sequence[str], script: str, arguments: Sequence[str], environment: dict[str, str]) -> NoReturn:
    command = [f"{KIT}/{kit.DENO}", *kit.DENO_RUN, *flags, f"{KIT}/{script}", *arguments]
    os.execve(command[0], command, environment | kit.DENO_ENVIRONMENT | {"DENO_DIR": _DENO_DIR})
