"""Makes a bootable kernel and its initial RAM disk from an unpacked kernel package."""

import shutil
from pathlib import Path

from sandboxes.errors import LabError
from sandboxes.machine.commands import run_command

PACKAGES = ("kmod", "cpio", "lz4", "zstd", "xz-utils", "gzip", "dash")
MODULES = ("virtio_mmio", "virtio_pci", "virtio_blk", "virtio_net", "virtio_console", "vmw_vsock_virtio_transport")
MODULES_FOR_FILES = ("overlay",)
INIT = Path(__file__).parent / "inside" / "init.sh"

_UNPACKERS = {b"\x02\x21": "lz4", b"\x28\xb5": "zstd", b"\xfd\x37": "xz", b"\x1f\x8b": "gzip"}
# In the header of the x86 boot protocol.
_SETUP_SECTORS, _PAYLOAD_OFFSET, _PAYLOAD_LENGTH = 0x1F1, 0x248, 0x24C


def release_in(root: Path) -> str:
    return next((root / "boot").glob("vmlinuz-*")).name.removeprefix("vmlinuz-")


async def unpack_kernel(root: Path, target: Path) -> None:
    """Firecracker boots only an uncompressed kernel, and under emulation it saves a second."""
    image = (root / "boot" / f"vmlinuz-{release_in(root)}").read_bytes()
    offset, length = (int.from_bytes(image[at : at + 4], "little") for at in (_PAYLOAD_OFFSET, _PAYLOAD_LENGTH))
    start = (image[_SETUP_SECTORS] + 1) * 512 + offset
    payload = image[start : start + length]
    # The build adds the unpacked size to the end, unless the format is gzip, which ends with it anyway.
    await _unpack(root, payload if _UNPACKERS.get(payload[:2]) == "gzip" else payload[:-4], target)


async def make_ram_disk(root: Path, busybox: Path, target: Path) -> None:
    folder = root / "ram-disk"
    folder.mkdir()
    for number, module in enumerate(await _modules_in_order(root)):
        content, copy = (root / module.lstrip("/")).read_bytes(), folder / f"{number:02}.ko"
        if module.endswith(".ko"):
            copy.write_bytes(content)
        else:
            await _unpack(root, content, copy)
    shutil.copy(busybox, folder / "busybox")
    shutil.copy(INIT, folder / "init")
    (folder / "init").chmod(0o755)
    names = "\n".join(path.name for path in folder.iterdir())
    pack = ("cpio", "--create", "--format=newc", "--directory=/ram-disk", "-O", f"/{target.relative_to(root)}")
    await run_command("chroot", root, *pack, given=names + "\n")
    shutil.rmtree(folder)


async def _modules_in_order(root: Path) -> list[str]:
    """Each after those that it needs. One that is built into the kernel is left out."""
    release = release_in(root)
    await run_command("chroot", root, "depmod", release)
    ask = ("modprobe", "--show-depends", "--all", f"--set-version={release}", *MODULES, *MODULES_FOR_FILES)
    lines = (await run_command("chroot", root, *ask)).splitlines()
    return list(dict.fromkeys(line.split()[1] for line in lines if line.startswith("insmod ")))


async def _unpack(root: Path, packed: bytes, target: Path) -> None:
    if not (program := _UNPACKERS.get(packed[:2])):
        raise LabError("This system's kernel package is compressed in a way that the lab does not know.")
    (root / "packed").write_bytes(packed)
    await run_command("chroot", root, "dash", "-c", f"{program} -dc </packed >/{target.relative_to(root)}")
    (root / "packed").unlink()
