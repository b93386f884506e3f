"""The programs that sandboxes need, and the Debian or Ubuntu packages that hold them."""

from collections.abc import Mapping
from ctypes import CDLL

from sandboxes.machine import cgroups
from sandboxes.machine.commands import find_program
from sandboxes.machine.layout import is_root
from sandboxes.policy.invocation import sudo_lab_command

STAGE_PROGRAMS = {"ip": "iproute2", "nft": "nftables", "nsenter": "util-linux"}
DOCKER_PROGRAMS = {"dockerd": "docker.io"}
GVISOR_PROGRAMS = {"runsc": "runsc"}
PODMAN_PROGRAMS = {"podman": "podman", "runc": "runc"}  # crun refuses hybrid cgroups.
MONITOR_PROGRAMS = {"bpftrace": "bpftrace"}
ROOT_PROGRAMS = STAGE_PROGRAMS | DOCKER_PROGRAMS | GVISOR_PROGRAMS | PODMAN_PROGRAMS | MONITOR_PROGRAMS
SECCOMP_PACKAGE = "libseccomp2"


def missing_packages() -> list[str]:
    return _lacking(ROOT_PROGRAMS if is_root() else {})


def why_unavailable(programs: Mapping[str, str], *, needs_root: bool = True, has_stage: bool = True) -> str | None:
    """What stands in the way of a provider that uses `programs`, with the fix."""
    if not is_root() and needs_root:
        return f"It needs root, for namespaces and cgroups. Start the lab with sudo, as in: {sudo_lab_command()} up"
    if is_root() and not find_program("apt-get"):
        return "The image is built from Debian or Ubuntu packages. Run the lab on one of those, or in a VM of one."
    if lacking := _lacking({**STAGE_PROGRAMS, **programs} if is_root() and has_stage else {}):
        return f"It needs system packages. Install them: sudo apt-get install {' '.join(lacking)}"
    return cgroups.unusable_reason() if is_root() else None


def _has_seccomp() -> bool:
    """By loading it. `find_library` would start ldconfig, and block the runner's loop at every heartbeat and run."""
    try:
        CDLL("libseccomp.so.2")
    except OSError:
        return False
    return True


def _lacking(programs: Mapping[str, str]) -> list[str]:
    libraries = [] if _has_seccomp() else [SECCOMP_PACKAGE]
    return sorted({*libraries, *(package for program, package in programs.items() if not find_program(program))})
