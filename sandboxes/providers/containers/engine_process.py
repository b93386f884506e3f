"""Starts dockerd where it can find nothing of the machine's own engine, network or firewall."""

import os
from pathlib import Path

from sandboxes.machine import kernel
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.namespaces import leave_network

# dockerd and containerd write to these, whatever they are told.
_HIDDEN = (Path("/etc/docker"), Path("/opt"))
_NETWORK = Path("/run/engine-network")


def network_of(pid: int | None) -> str:
    """Not `/proc/PID/ns/net`. That follows the first thread, and dockerd's threads visit its containers' networks."""
    return f"/proc/{pid}/root{_NETWORK}"


def run(cgroup: str, runtime_dir: str, config: str, log: str) -> None:
    Cgroup(cgroup).join()
    leave_network()
    kernel.unshare(kernel.NEW_MOUNT)
    # As a slave, it sees each stage's files as they are mounted, and the machine sees none of its mounts.
    kernel.mount("none", "/", flags=kernel.RECURSIVE | kernel.SLAVE)
    # Opened first, since the data folder may be under one that is about to be hidden.
    output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    kept = os.open(runtime_dir, os.O_PATH)
    # With no system containerd in sight, dockerd starts one of its own.
    for folder in [Path("/run"), *filter(Path.is_dir, _HIDDEN)]:
        kernel.mount_tmpfs(folder, "size=64m,mode=755")
    _NETWORK.touch()
    kernel.mount("/proc/self/ns/net", _NETWORK, flags=kernel.BIND)
    Path(runtime_dir).mkdir(parents=True)
    kernel.mount(f"/proc/self/fd/{kept}", runtime_dir, flags=kernel.BIND | kernel.RECURSIVE)
    for number, descriptor in enumerate((os.open(os.devnull, os.O_RDONLY), output, output)):
        os.dup2(descriptor, number)
    os.execvp("dockerd", ["dockerd", "--config-file", config])
