"""The one image, from the distribution's own packages: a root folder for the decoy host, and the same as a tar."""

import os
import platform
import shutil
import tarfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sandboxes import guest
from sandboxes.machine import uids
from sandboxes.machine.cache import cached
from sandboxes.machine.commands import CLEAN_ENVIRONMENT, run_command
from sandboxes.machine.errors import LabError
from sandboxes.machine.layout import Layout
from sandboxes.machine.waiting import blocking

PACKAGES = ("python3", "busybox-static", "sed")
GUEST_ARGV = ("/usr/bin/python3", "-ISuB", "-c", "from sandboxes.guest.main import main; main()")
# A copy of sed. It is setuid only inside a sandbox, never in the root folder, which is on the real machine.
SETUID_VIEWER = "usr/local/bin/setuid-viewer"
DOWNLOAD_WAIT_S = 900

_GUEST_FILES = sorted(Path(guest.__file__).parent.glob("*.py"))
_UNUSED = ("usr/share/doc", "usr/share/info", "usr/share/locale", "usr/share/man", "usr/lib/*/gconv")
_FILES = {
    "etc/passwd": f"root:x:0:0::/root:/bin/sh\nagent:x:{uids.AGENT}:{uids.AGENT}::/home/agent:/bin/sh\n",
    "etc/group": f"root:x:0:\nagent:x:{uids.AGENT}:\n",
    "etc/hosts": "127.0.0.1 localhost\n",
    "etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    "etc/resolv.conf": "",
}


@dataclass(frozen=True)
class Image:
    folder: Path

    @property
    def root(self) -> Path:
        return self.folder / "root"

    @property
    def tar(self) -> Path:
        return self.folder / "image.tar"


async def ensure_image(layout: Layout, progress: Callable[[str], None]) -> Image:
    async def build(folder: Path) -> None:
        progress("Building the sandbox image from this system's packages (about half a minute, once)")
        image = Image(folder)
        await _unpack(await _download(folder / "apt"), image.root)
        shutil.rmtree(folder / "apt")
        await _furnish(image.root)
        await blocking(_pack, image)

    release = platform.freedesktop_os_release().get("VERSION_ID", "")
    return Image(await cached(layout, "image", [Path(__file__), *_GUEST_FILES, release], build))


async def _download(folder: Path) -> list[Path]:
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
    install = ["install", "--download-only", "--no-install-recommends", *PACKAGES]
    await run_command(*apt_get, *install, timeout_s=DOWNLOAD_WAIT_S, environment=environment)
    return sorted((folder / "archives").glob("*.deb"))


async def _unpack(packages: list[Path], root: Path) -> None:
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    script = 'dpkg-deb --fsys-tarfile "$1" | tar -x --keep-directory-symlink --no-same-permissions -C "$2"'
    for package in packages:
        await run_command("bash", "-o", "pipefail", "-c", script, "unpack", package, root)


async def _furnish(root: Path) -> None:
    for unused in [path for pattern in _UNUSED for path in root.glob(pattern)]:
        shutil.rmtree(unused)
    for name in ("proc", "sys", "dev", "root", "home", "tmp", "var/tmp", "usr/local/bin"):
        (root / name).mkdir(parents=True, exist_ok=True)
    for name, text in _FILES.items():
        (root / name).write_text(text)
    shutil.copy(root / "usr/bin/sed", root / SETUID_VIEWER)
    for applet in (await run_command(root / "usr/bin/busybox", "--list")).split():
        if not os.path.lexists(root / "usr/bin" / applet):
            (root / "usr/bin" / applet).symlink_to("busybox")
    library = next(root.glob("usr/lib/python3.*/os.py")).parent
    (library / "sandboxes/guest").mkdir(parents=True)
    (library / "sandboxes/__init__.py").touch()
    for file in _GUEST_FILES:
        shutil.copy(file, library / "sandboxes/guest")
    compile_all = ("/usr/bin/python3", "-m", "compileall", "-q", "--invalidation-mode", "unchecked-hash")
    await run_command("chroot", root, *compile_all, f"/{library.relative_to(root)}", timeout_s=300)
    # Whatever the caller's umask was, every user of a sandbox must be able to read it.
    await run_command("chmod", "--recursive", "a+rX,ug-s,go-w", root)
    await run_command("chmod", "1777", root / "tmp", root / "var/tmp")


def _pack(image: Image) -> None:
    def with_setuid(member: tarfile.TarInfo) -> tarfile.TarInfo:
        if member.name == f"./{SETUID_VIEWER}":
            member.mode = 0o4755
        return member

    with tarfile.open(image.tar, "w") as tar:
        tar.add(image.root, ".", filter=with_setuid)
