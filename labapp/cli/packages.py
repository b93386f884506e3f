"""Installs system packages without starting or enabling their services, or unpacks one without installing it.

Standard library only: `./lab` runs this file before there is a virtual environment, and sudo runs it for other users.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# Package scripts start services, and make PostgreSQL's first cluster, only through these.
SERVICE_STARTERS = ("invoke-rc.d", "deb-systemd-invoke", "pg_createcluster")
AGREED = "--agreed"
UNPACK = "--unpack"


def find_program(name: str) -> str | None:
    return shutil.which(name, path=SYSTEM_PATH)


def offer(names: Sequence[str]) -> None:
    """Names the packages, asks if there is a terminal, and installs them. The caller looks again at what is there."""
    _say(f"These system packages are missing: {' '.join(names)}")
    is_root, has_terminal = os.geteuid() == 0, sys.stdin is not None and sys.stdin.isatty()
    if not shutil.which("apt-get"):
        _say("The lab can install them only on Debian and Ubuntu. Install this system's equivalents, then try again.")
    elif not is_root and not (has_terminal and shutil.which("sudo")):
        _say("Installing them needs root. Run this command once with sudo.")
    elif has_terminal and not _agrees():
        _say("Nothing was installed.")
    elif is_root:
        _install(names)
    else:
        subprocess.run(["sudo", sys.executable, "-I", "-B", __file__, AGREED, *names], check=False)


def unpack(name: str, target: Path) -> bool:
    """Makes `target`, whole or not at all, from a package and what it lacks here. It needs no root."""
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        for folder in ("lists", "archives"):
            Path(scratch, folder, "partial").mkdir(parents=True)
        settings = (f"Dir::State::Lists={scratch}/lists", f"Dir::Cache={scratch}", "Debug::NoLocking=true")
        apt_get = partial(_apt_get, "--quiet", "--option=APT::Sandbox::User=root", *(f"--option={s}" for s in settings))
        try:
            apt_get("update")  # One unreachable source need not stop the download.
            if not apt_get("install", "--download-only", "--reinstall", "--no-install-recommends", name):
                return False
            for archive in Path(scratch).glob("archives/*.deb"):
                subprocess.run(["dpkg-deb", "--extract", archive, f"{scratch}/files"], check=True)
            Path(scratch, "files").rename(target)
        except (OSError, subprocess.CalledProcessError):
            return False
    return True


def _say(message: str, end: str = "\n") -> None:
    print(message, end=end, file=sys.stderr, flush=True)


def _agrees() -> bool:
    _say("Install them with apt-get? No service will be started or enabled. [Y/n] ", end="")
    answer = sys.stdin.readline()
    return bool(answer) and answer.strip().lower() in ("", "y", "yes")


def _install(names: Sequence[str]) -> None:
    _say("Installing them with apt-get. No service is started or enabled.")
    _apt_get("update")
    offered = [name for name in names if _is_offered(name)]
    if lacking := [name for name in names if name not in offered]:
        _say(f"This system's package sources do not have: {' '.join(lacking)}")
    if not offered:
        return
    enabled_before = _boot_links()
    try:
        with tempfile.TemporaryDirectory() as stand_ins:
            for starter in SERVICE_STARTERS:
                Path(stand_ins, starter).symlink_to("/bin/true")
            # With --no-remove, apt gives up rather than replace another vendor's Docker.
            options = ["--no-remove", "--no-upgrade", "--no-install-recommends"]
            install = partial(_apt_get, "install", *options, f"--option=DPkg::Path={stand_ins}:{SYSTEM_PATH}")
            if not install(*offered) and len(offered) > 1:
                _say("They cannot all be installed, so each is tried alone.")
                for name in offered:
                    install(name)
    finally:
        _disable(_boot_links() - enabled_before)


def _apt_get(*words: str) -> bool:
    command = ["apt-get", "--yes", "--quiet", "--option=DPkg::Lock::Timeout=300", "--option=DPkg::Use-Pty=0", *words]
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1"}
    return subprocess.call(command, env=environment, stdin=subprocess.DEVNULL, stdout=sys.stderr, umask=0o022) == 0


def _is_offered(name: str) -> bool:
    return bool(subprocess.run(["apt-cache", "show", name], capture_output=True, check=False).stdout)


def _boot_links() -> set[Path]:
    return {*Path("/etc/systemd").glob("*/*.wants/*"), *Path("/etc").glob("rc[2-5S].d/S[0-9][0-9]*")}


def _disable(links: set[Path]) -> None:
    """Done afterwards, as an administrator would, because only then does a later upgrade leave the service off."""
    for link in links:
        if link.parent.suffix == ".wants":
            link.unlink()
        else:
            link.rename(link.with_name(f"K{link.name[1:]}"))


if __name__ == "__main__":
    if sys.argv[1] == AGREED:
        _install(sys.argv[2:])
    elif sys.argv[1] == UNPACK:
        sys.exit(not unpack(sys.argv[2], Path(sys.argv[3])))
    else:
        offer(sys.argv[1:])
