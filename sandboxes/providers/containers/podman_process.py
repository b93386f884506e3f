"""Starts Podman where it can find none of the machine's containers, settings or network. Only the spawner runs this.

Each Podman has storage of its own, in memory and in its own mount namespace, so all of it goes when Podman is killed.
"""

import os
import resource
import subprocess
from pathlib import Path

from sandboxes.machine import kernel
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.commands import CLEAN_ENVIRONMENT
from sandboxes.machine.machine import ALL_PIDS
from sandboxes.machine.namespaces import enter_network, leave_network
from sandboxes.policy.docker_flags import IMAGE

FILES, NETWORK = "/run/stage", "/run/stage-network"
_IMAGES, _TAR, _SYS = "/run/images", "/run/image.tar", "/run/sys"
# Podman reads or writes these, whatever it is told.
_HIDDEN = ("/run", "/dev/shm", "/var/lib", "/var/tmp", "/etc/containers", "/etc/cni")
_SETTINGS = """
[containers]
base_hosts_file = "image"
cgroups = "no-conmon"
log_driver = "none"
default_sysctls = []
default_ulimits = {limits}
pids_limit = 0
[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
runtime = "runc"
"""
_STORAGE = """
[storage]
driver = "overlay"
runroot = "/run/state"
graphroot = "{own}"
options.additionalimagestores = {shared}
"""
_ENVIRONMENT = CLEAN_ENVIRONMENT | {
    "CONTAINERS_CONF": "/run/containers.conf",
    "CONTAINERS_STORAGE_CONF": "/run/storage.conf",
    "HOME": "/run",
}


def import_image(cgroup: str, store: str, tar: str) -> None:
    """Prints Podman's version, once the image is in the store."""
    Cgroup(cgroup).join()
    leave_network()
    _isolate({_IMAGES: store, _TAR: tar}, _STORAGE.format(own=_IMAGES, shared=[]))
    Path("/etc/containers/policy.json").write_text('{"default": [{"type": "insecureAcceptAnything"}]}')
    subprocess.run(
        ["podman", "import", "--quiet", _TAR, IMAGE], env=_ENVIRONMENT, stdout=subprocess.DEVNULL, check=True
    )
    os.execvpe("podman", ["podman", "--version"], _ENVIRONMENT)


def run(cgroup: str, network: str, files: str, store: str, words: list[str]) -> None:
    Cgroup(cgroup).join()
    enter_network(network)
    shown = {_IMAGES: store, FILES: files, NETWORK: "/proc/self/ns/net"}
    _isolate(shown, _STORAGE.format(own="/run/storage", shared=[_IMAGES]))
    kernel.mount("none", _IMAGES, flags=kernel.REMOUNT | kernel.BIND | kernel.READ_ONLY)
    # A container that is given its network would get the machine's /sys, with its links and every cgroup.
    os.mkdir(_SYS)
    kernel.mount("sysfs", _SYS, "sysfs", kernel.READ_ONLY | kernel.NO_SUID | kernel.NO_DEV | kernel.NO_EXEC)
    always = (
        "--interactive",
        "--pull=never",
        "--read-only-tmpfs=false",
        "--unsetenv-all",
        "--hostname=sandbox",
        f"--volume={_SYS}:/sys:ro",
    )
    os.execvpe("podman", ["podman", "run", *always, *words], _ENVIRONMENT)


def _isolate(shown: dict[str, str], storage: str) -> None:
    """`shown` maps new places to the machine's paths, which are opened first since they may be about to be hidden."""
    kernel.unshare(kernel.NEW_MOUNT)
    kernel.mount("none", "/", flags=kernel.RECURSIVE | kernel.PRIVATE)
    opened = {place: os.open(path, os.O_PATH) for place, path in shown.items()}
    for folder in filter(os.path.isdir, _HIDDEN):
        kernel.mount_tmpfs(folder, "mode=755", flags=0)
    for place, descriptor in opened.items():
        (os.mkdir if os.path.isdir(descriptor) else os.mknod)(place)
        kernel.mount(f"/proc/self/fd/{descriptor}", place, flags=kernel.BIND)
    # Podman's own are above the hard limits, which a runner in a container may not raise. Cgroups count processes.
    files, processes = (resource.getrlimit(kind)[1] for kind in (resource.RLIMIT_NOFILE, resource.RLIMIT_NPROC))
    limits = [f"nofile={files}", f"nproc={ALL_PIDS if processes < 0 else min(processes, ALL_PIDS)}", "core=0"]
    Path(_ENVIRONMENT["CONTAINERS_CONF"]).write_text(_SETTINGS.format(limits=limits))
    Path(_ENVIRONMENT["CONTAINERS_STORAGE_CONF"]).write_text(storage)
