"""A stock Debian in QEMU, with systemd, AppArmor and cgroup v2 alone. It shares no folder with this machine.

Its clock counts instructions, so the lab's time limits mean there what they mean on a slow machine, however long the
emulation takes. With such a clock, QEMU 7.2 cannot start a second CPU.
"""

import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from labapp.cli import packages
from sandboxes.machine.cache import cached
from tests.live import ENDING_WITH_PARENT

TOOLS = {"qemu-system-x86_64": "qemu-system-x86", "mmdebstrap": "mmdebstrap", "mke2fs": "e2fsprogs"}
SYSTEM = ("linux-image-cloud-amd64", "systemd-sysv", "dbus", "apparmor", "python3")
MEMORY_MB = 6144  # Room for a sandbox to reach the memory ceiling.
KERNEL_WORDS = (
    "panic=-1 root=/dev/vda rw console=ttyS0 quiet mitigations=off systemd.show_status=0",
    'systemd.run_failure_action=poweroff systemd.run_success_action=poweroff systemd.run="/bin/sh /job/job.sh"',
)
_PROLOGUE = """exec >/dev/console 2>&1
set -ex
test "$(grep cgroup /proc/mounts | cut -d" " -f2,3)" = "/sys/fs/cgroup cgroup2"
"""


@dataclass(frozen=True)
class Guest:
    root: Path  # What its disk was made from.
    disk: Path
    hardware: str  # QEMU's options for its clock, processor and network.
    prologue: str

    def run(self, script, folder):
        """Boots, runs the shell script, and returns the folder of what it left in /job."""
        (job := folder / "job").mkdir()
        (job / "job.sh").write_text(f"{_PROLOGUE}{self.prologue}{script}\ntouch /job/done\n")
        _make_disk(job, folder / "job.ext4", "64M")
        try:
            call(*ENDING_WITH_PARENT, *self._qemu(folder))
        finally:
            print((folder / "console.txt").read_text(errors="replace"))
        (job / "job.sh").unlink()
        call("debugfs", "-R", f"rdump / {job}", folder / "job.ext4")
        assert (job / "done").exists(), "The script failed in the guest, whose console is above."
        return job

    def _qemu(self, folder):
        kernel, ram_disk = (next(self.root.glob(f"boot/{name}-*")) for name in ("vmlinuz", "initrd.img"))
        return [
            *("qemu-system-x86_64", "-nodefaults", "-display", "none", "-no-reboot"),
            *("-accel", "tcg", "-m", MEMORY_MB, *self.hardware.split()),
            *("-kernel", kernel, "-initrd", ram_disk, "-append", " ".join(KERNEL_WORDS)),
            *("-drive", f"file={self.disk},format=raw,if=virtio,snapshot=on"),
            *("-drive", f"file={folder}/job.ext4,format=raw,if=virtio"),
            *("-device", "virtio-rng-pci", "-serial", f"file:{folder}/console.txt"),
        ]


async def ensure_system(layout, suite, more):
    """The root folder of that release of Debian, with `more` packages. It is kept for later test runs."""
    if missing := [package for program, package in TOOLS.items() if not packages.find_program(program)]:
        packages.offer(missing)

    async def build(folder):
        call("mmdebstrap", "--variant=minbase", f"--include={','.join((*SYSTEM, *more))}", suite, folder / "root")
        (folder / "root/etc/fstab").write_text("/dev/vdb /job ext4 defaults 0 0\n")

    return await cached(layout, f"guest_{suite}", [*SYSTEM, *more], build) / "root"


@contextmanager
def open_guest(system, furnish, hardware, prologue):
    """`furnish` adds to a copy of the system. Its files are links, so it must replace one and never write to it."""
    with tempfile.TemporaryDirectory(dir=system.parent) as scratch:
        root, disk = Path(scratch, "root"), Path(scratch, "root.ext4")
        call("cp", "--archive", "--link", system, root)
        furnish(root)
        _make_disk(root, disk, "12G")
        yield Guest(root, disk, hardware, prologue)


def call(*command):
    subprocess.run(list(map(str, command)), stdin=subprocess.DEVNULL, check=True)


def _make_disk(folder, disk, size):
    call("mke2fs", "-q", "-t", "ext4", "-d", folder, disk, size)
