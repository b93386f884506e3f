"""The site's own Redis: on loopback, behind a new password at each start, and with nothing kept on disk."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

from labapp.cli import packages
from labapp.cli.console import CommandError, progress
from labapp.cli.site.address import free_port
from labapp.cli.site.folder import SiteFolder, write_private
from sandboxes.machine.layout import is_root
from sandboxes.machine.uids import WEB_UID

PACKAGE = "redis-server"


def configure_redis(folder: SiteFolder) -> str:
    """Returns its URL."""
    port, password = free_port(), secrets.token_hex(24)
    write_private(folder.redis_config, f'bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave ""\ndir /')
    if is_root():
        os.chown(folder.redis_config, 0, WEB_UID)
        folder.redis_config.chmod(0o640)
    return f"redis://:{password}@127.0.0.1:{port}/0"


def redis_command(folder: SiteFolder) -> list[str]:
    """A user who cannot install Redis gets the distribution's package, unpacked in the data folder."""
    if installed := packages.find_program(PACKAGE):
        return [installed, str(folder.redis_config)]
    unpacked = folder.site_dir / PACKAGE
    if not unpacked.exists():
        progress(f"The system package {PACKAGE} is missing. Unpacking a copy in {unpacked}; nothing is installed.")
        _unpack(unpacked)
    libraries = ":".join(map(str, unpacked.glob("usr/lib/*-linux-*")))
    return ["env", f"LD_LIBRARY_PATH={libraries}", str(unpacked / "usr/bin" / PACKAGE), str(folder.redis_config)]


def _unpack(target: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "lists/partial").mkdir(parents=True)
        Path(scratch, "archives/partial").mkdir(parents=True)
        options = [f"Dir::State::Lists={scratch}/lists", f"Dir::Cache={scratch}", "Debug::NoLocking=true"]
        apt_get = ["apt-get", "--yes", "-qq", *(f"--option={option}" for option in options)]
        try:
            _run([*apt_get, "update"], check=False)  # One unreachable source need not stop the download.
            _run([*apt_get, "install", "--download-only", "--no-install-recommends", PACKAGE])
            for archive in Path(scratch).glob("archives/*.deb"):
                _run(["dpkg-deb", "--extract", str(archive), f"{scratch}/files"])
            Path(shutil.move(f"{scratch}/files", target.with_name(Path(scratch).name))).rename(target)
        except (OSError, subprocess.CalledProcessError):
            raise CommandError(f"Cannot fetch {PACKAGE}. Install it, or start with: sudo ./lab up") from None


def _run(command: list[str], check: bool = True) -> None:
    subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=check)
