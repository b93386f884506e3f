"""The one image, from the distribution's own packages: a root folder for the decoy host, and the same as a tar."""

import os
import platform
import shutil
import tarfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sandboxes import guest
from sandboxes.machine import uids
from sandboxes.machine.cache import cached
from sandboxes.machine.commands import run_command
from sandboxes.machine.layout import Layout
from sandboxes.machine.package_tree import unpack_packages
from sandboxes.machine.waiting import blocking

# After the programs, what the standard library reads: zones, the C.UTF-8 locale, ports' names, types and terminals.
PACKAGES = ("python3", "busybox-static", "sed", "tzdata", "libc-bin", "netbase", "media-types", "ncurses-base")
GUEST_ARGV = ("/usr/bin/python3", "-ISuB", "-c", "from sandboxes.guest.main import main; main()")
# A copy of sed. It is setuid only inside a sandbox, never in the root folder, which is on the real machine.
SETUID_VIEWER = "usr/local/bin/setuid-viewer"

_GUEST_FILES = sorted(Path(guest.__file__).parent.glob("*.py"))
_UNUSED = ("usr/share/doc", "usr/share/info", "usr/share/locale", "usr/share/man", "usr/lib/*/gconv")
_FILES = {
    "etc/passwd": f"root:x:0:0::/root:/bin/sh\nagent:x:{uids.AGENT}:{uids.AGENT}::/home/agent:/bin/sh\n",
    "etc/group": f"root:x:0:\nagent:x:{uids.AGENT}:\n",
    "etc/hosts": "127.0.0.1 localhost\n127.0.1.1 decoy-host\n127.0.1.2 sandbox\n",
    "etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\nservices: files\nprotocols: files\n",
    "etc/resolv.conf": "",
}
_LINKS = {
    "etc/localtime": "/usr/share/zoneinfo/Etc/UTC",
    "usr/bin/python": "python3",
    "dev/fd": "/proc/self/fd",
    "dev/stdin": "fd/0",
    "dev/stdout": "fd/1",
    "dev/stderr": "fd/2",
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
        await unpack_packages(PACKAGES, image.root)
        await _furnish(image.root)
        await blocking(_pack, image)

    release = platform.freedesktop_os_release().get("VERSION_ID", "")
    return Image(await cached(layout, "image", [Path(__file__), *_GUEST_FILES, release], build))


async def _furnish(root: Path) -> None:
    for unused in [path for pattern in _UNUSED for path in root.glob(pattern)]:
        shutil.rmtree(unused)
    for name in ("proc", "sys", "dev", "root", "home", "tmp", "var/tmp", "usr/local/bin"):
        (root / name).mkdir(parents=True, exist_ok=True)
    for name, text in _FILES.items():
        (root / name).write_text(text)
    for name, target in _LINKS.items():
        (root / name).symlink_to(target)
    shutil.copy("/etc/os-release", root / "etc")
    await run_command("chroot", root, "/sbin/ldconfig")  # ctypes finds libraries through its cache.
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
