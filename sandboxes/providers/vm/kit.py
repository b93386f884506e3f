"""All that a virtual machine is started from, in one folder: QEMU, a kernel, and the lab's image as a disk.

QEMU is unpacked and not installed. The folder is the root of its jail, and the first start of a lab waits for none
of it.
"""

import platform
import shutil
from dataclasses import dataclass
from pathlib import Path

import sandboxes
from sandboxes.machine.cache import cached
from sandboxes.machine.commands import run_command
from sandboxes.machine.image import SETUID_VIEWER, Image
from sandboxes.machine.machine import Machine
from sandboxes.machine.package_tree import unpack_packages
from sandboxes.machine.waiting import blocking
from sandboxes.providers.vm import linux

ARCHITECTURE = "x86_64"
# Paths in the kit's root.
KERNEL, RAM_DISK, DISK = "vm/vmlinux", "vm/initrd", "vm/root.ext4"
QEMU = "usr/bin/qemu-system-x86_64"
DISK_MB = 160

_LIBRARY = Path(sandboxes.__file__).parent
_SUPERVISOR_FILES = sorted([_LIBRARY / "machine/kernel.py", *_LIBRARY.glob("providers/vm/inside/*.py")])
_UNUSED = ("boot", "usr/lib/modules", "usr/share/doc", "usr/share/locale", "usr/share/man", "usr/lib/*/gconv", "disk")


@dataclass(frozen=True)
class Kit:
    folder: Path

    @property
    def root(self) -> Path:
        return self.folder / "root"

    @property
    def versions(self) -> list[str]:
        """QEMU's, and the guest kernel's."""
        return (self.folder / "versions").read_text().splitlines()


def why_no_kit() -> str | None:
    if platform.machine() != ARCHITECTURE:
        return f"The lab's virtual machines are built for x86-64, and this is {platform.machine()}. Use such a machine."
    return None


async def ensure_kit(machine: Machine) -> Kit:
    image, system = await machine.image(), platform.freedesktop_os_release()

    async def build(folder: Path) -> None:
        root = Kit(folder).root
        machine.progress("Fetching QEMU and a kernel for the virtual machines (about half a minute, once)")
        kernel = "linux-image-virtual" if system["ID"] == "ubuntu" else "linux-image-cloud-amd64"
        await unpack_packages(("qemu-system-x86", "e2fsprogs", kernel, *linux.PACKAGES), root)
        machine.progress("Making the virtual machines' disk")
        await _furnish(Kit(folder), image)

    sources = [Path(__file__), Path(linux.__file__), linux.INIT, *_SUPERVISOR_FILES]
    return Kit(await cached(machine.layout, "vm", [*sources, image.folder.name], build))


async def _furnish(kit: Kit, image: Image) -> None:
    root = kit.root
    for name in ("vm", "dev"):
        (root / name).mkdir(exist_ok=True)
    await linux.unpack_kernel(root, root / KERNEL)
    await linux.make_ram_disk(root, image.root / "usr/bin/busybox", root / RAM_DISK)
    await _make_disk(root, image)
    qemu = (await run_command("chroot", root, f"/{QEMU}", "--version")).split()[3]
    (kit.folder / "versions").write_text(f"QEMU {qemu}\nLinux {linux.release_in(root)}\n")
    for unused in [path for pattern in _UNUSED for path in root.glob(pattern)]:
        await blocking(shutil.rmtree, unused)
    await run_command("chmod", "--recursive", "a+rX,ug-s,go-w", root)


async def _make_disk(root: Path, image: Image) -> None:
    disk = root / "disk"
    await run_command("cp", "--archive", image.root, disk)
    (disk / "run").mkdir(exist_ok=True)
    package = next(disk.glob("usr/lib/python3.*/sandboxes"))
    for file in _SUPERVISOR_FILES:
        copy = package / file.relative_to(_LIBRARY)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    for name in ("machine", "providers", "providers/vm"):
        (package / name / "__init__.py").touch()
    compile_all = ("/usr/bin/python3", "-m", "compileall", "-q", "--invalidation-mode", "unchecked-hash")
    await run_command("chroot", disk, *compile_all, f"/{package.relative_to(disk)}")
    (disk / SETUID_VIEWER).chmod(0o4755)  # Only root can enter the cache, and this copy is soon removed.
    # Checksums and a journal would each need more of the kernel's modules, and the disk is never written.
    make = ("mke2fs", "-q", "-t", "ext4", "-O", "^has_journal,^metadata_csum", "-b", "4096", "-d", "/disk")
    (root / DISK).touch()
    await run_command("chroot", root, *make, f"/{DISK}", f"{DISK_MB}M", timeout_s=300)
