"""The distribution's packages, unpacked into a folder. Nothing is installed, and no package's script runs."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from sandboxes.errors import LabError
from sandboxes.machine.commands import CLEAN_ENVIRONMENT, run_command

DOWNLOAD_WAIT_S = 900


async def unpack_packages(names: Sequence[str], root: Path) -> None:
    """With all that they depend on, so that `root` can be a root filesystem."""
    downloads = root.with_name("apt")
    await _unpack(await _download(names, downloads), root)
    shutil.rmtree(downloads)


async def _download(names: Sequence[str], folder: Path) -> list[Path]:
    """Uses the machine's own sources and proxy, with an empty state of its own, so that the machine's is untouched."""
    for name in ("lists", "archives"):
        (folder / name / "partial").mkdir(parents=True)
    (folder / "status").touch()
    settings = [f"Dir::State={folder}", f"Dir::State::status={folder}/status", f"Dir::Cache={folder}"]
    settings += ["APT::Sandbox::User=root", "Acquire::Languages=none", "Acquire::Retries=3", "Debug::NoLocking=1"]
    apt_get = ["apt-get", "--yes", "--quiet", *(f"--option={setting}" for setting in settings)]
    environment = os.environ | CLEAN_ENVIRONMENT
    with suppress(LabError):  # One broken source fails the update. If it was needed, the download says so.
        await run_command(*apt_get, "update", timeout_s=DOWNLOAD_WAIT_S, environment=environment)
    install = ["install", "--download-only", "--no-install-recommends", *names]
    await run_command(*apt_get, *install, timeout_s=DOWNLOAD_WAIT_S, environment=environment)
    return sorted((folder / "archives").glob("*.deb"))


async def _unpack(packages: list[Path], root: Path) -> None:
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    script = 'dpkg-deb --fsys-tarfile "$1" | tar -x --keep-directory-symlink --no-same-permissions -C "$2"'
    for package in packages:
        await run_command("bash", "-o", "pipefail", "-c", script, "unpack", package, root)
