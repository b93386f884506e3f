"""A stock Debian 12 in QEMU, with systemd, AppArmor and cgroup v2 alone, that holds a copy of the checkout.

It has no network and shares no folder. Its clock counts instructions, so the lab's time limits mean there what they
mean on a slow machine, however long the emulation takes. With such a clock, QEMU 7.2 cannot start a second CPU.
"""

import platform
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from labapp.cli import packages
from labapp.cli.needs import SITE_PROGRAMS
from sandboxes.machine.cache import cached
from sandboxes.machine.image import ensure_image
from sandboxes.machine.prerequisites import ROOT_PROGRAMS, SECCOMP_PACKAGE
from tests.live import CHECKOUT, ENDING_WITH_PARENT

TOOLS = {"qemu-system-x86_64": "qemu-system-x86", "mmdebstrap": "mmdebstrap", "mke2fs": "e2fsprogs"}
SYSTEM = ("linux-image-cloud-amd64", "systemd-sysv", "dbus", "apparmor", "python3")
FOR_THE_LAB = sorted({*(ROOT_PROGRAMS | SITE_PROGRAMS).values(), SECCOMP_PACKAGE})
MEMORY_MB = 6144  # Room for a sandbox to reach the memory ceiling.
KERNEL_WORDS = (
    "panic=-1 root=/dev/vda rw console=ttyS0 quiet mitigations=off systemd.show_status=0",
    'systemd.run_failure_action=poweroff systemd.run_success_action=poweroff systemd.run="/bin/sh /job/job.sh"',
)
_PROLOGUE = """exec >/dev/console 2>&1
set -ex
export PATH=/srv/venv/bin:$PATH HOME=/root LANG=C.UTF-8 LAB_DATA_DIR=/var/cache/lab LAB_VENV=/srv/venv
test "$(grep cgroup /proc/mounts | cut -d" " -f2,3)" = "/sys/fs/cgroup cgroup2"
mkdir -p $LAB_DATA_DIR/machine
ln -s /var/cache/sandbox-lab/tests/builds $LAB_DATA_DIR/machine/cache
systemctl start docker # The machine's own engine, which most users have.
cd /srv/checkout
"""


def why_no_guest():
    """The guest borrows this machine's virtual environment and sandbox image."""
    system = platform.freedesktop_os_release()
    if (system["ID"], system.get("VERSION_ID"), platform.machine()) != ("debian", "12", "x86_64"):
        return "The guest is made on Debian 12, on x86-64."
    return None


class Guest:
    def __init__(self, system, disk):
        self._system, self._disk = system, disk

    def run(self, script, folder):
        """Boots, runs the shell script in the checkout, and returns the folder of what it left in /job."""
        (job := folder / "job").mkdir()
        (job / "job.sh").write_text(f"{_PROLOGUE}{script}\ntouch /job/done\n")
        _make_disk(job, folder / "job.ext4", "64M")
        try:
            _call(*ENDING_WITH_PARENT, *self._qemu(folder))
        finally:
            print((folder / "console.txt").read_text(errors="replace"))
        (job / "job.sh").unlink()
        _call("debugfs", "-R", f"rdump / {job}", folder / "job.ext4")
        assert (job / "done").exists(), "The script failed in the guest, whose console is above."
        return job

    def _qemu(self, folder):
        kernel, ram_disk = (next(self._system.glob(f"boot/{name}-*")) for name in ("vmlinuz", "initrd.img"))
        return [
            *("qemu-system-x86_64", "-nodefaults", "-display", "none", "-no-reboot", "-nic", "none"),
            *("-accel", "tcg", "-icount", "shift=0,sleep=off", "-cpu", "Nehalem", "-m", MEMORY_MB),
            *("-kernel", kernel, "-initrd", ram_disk, "-append", " ".join(KERNEL_WORDS)),
            *("-drive", f"file={self._disk},format=raw,if=virtio,snapshot=on"),
            *("-drive", f"file={folder}/job.ext4,format=raw,if=virtio"),
            *("-device", "virtio-rng-pci", "-serial", f"file:{folder}/console.txt"),
        ]


async def builds_for_guest(layout):
    """The guest's system, which is kept for later test runs, and the sandbox image, which it could not fetch."""
    if missing := [package for program, package in TOOLS.items() if not packages.find_program(program)]:
        packages.offer(missing)

    async def build(folder):
        include = f"--include={','.join((*SYSTEM, *FOR_THE_LAB))}"
        _call("mmdebstrap", "--variant=minbase", include, "bookworm", folder / "root")
        (folder / "root/etc/fstab").write_text("/dev/vdb /job ext4 defaults 0 0\n")

    system = await cached(layout, "guest", [*SYSTEM, *FOR_THE_LAB], build)
    return system / "root", (await ensure_image(layout, print)).folder


@contextmanager
def open_guest(system, image):
    with tempfile.TemporaryDirectory(dir=system.parent) as scratch:
        root = Path(scratch, "root")
        _call("cp", "--archive", "--link", system, root)
        shutil.copytree(CHECKOUT, root / "srv/checkout", ignore=shutil.ignore_patterns(".*"))
        _call("cp", "--archive", sys.prefix, root / "srv/venv")
        (builds := root / "var/cache/sandbox-lab/tests/builds").mkdir(parents=True)
        _call("cp", "--archive", "--link", image, builds)
        _make_disk(root, Path(scratch, "root.ext4"), "8G")
        yield Guest(system, Path(scratch, "root.ext4"))


def _make_disk(folder, disk, size):
    _call("mke2fs", "-q", "-t", "ext4", "-d", folder, disk, size)


def _call(*command):
    subprocess.run(list(map(str, command)), stdin=subprocess.DEVNULL, check=True)
