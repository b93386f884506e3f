"""The outer container's image: the lab's own, with the distribution's Docker engine added."""

import json
import shutil
from pathlib import Path

from sandboxes.machine.cache import cached
from sandboxes.machine.commands import run_command
from sandboxes.machine.machine import Machine
from sandboxes.machine.package_tree import unpack_packages
from sandboxes.machine.waiting import blocking
from sandboxes.providers.containers.engine import QUIET_SETTINGS

START = "/usr/local/bin/start-engine"
DOOR = "/run/door"  # A folder of the machine's, for the engine's socket and log.
TASK_CGROUP = "task"

_SCRIPT = Path(__file__).with_name("start.sh")
_SETTINGS = json.dumps(
    {
        **QUIET_SETTINGS,
        "hosts": [f"unix://{DOOR}/docker.sock"],
        "cgroup-parent": f"/{TASK_CGROUP}",
        "storage-driver": "overlay2",  # Left to choose, it would try out others, and their devices.
    }
)
# dockerd runs modprobe and iptables if it finds them. The rest is large, and the image is held in memory.
_LEFT_OUT = (
    *("*bin/modprobe", "sbin/*tables*"),
    *("share", "lib/*/perl*", "lib/*/libperl*", "lib/*/gconv", "bin/perl*", "bin/dnet", "sbin/ovrouter"),
    *("bin/docker", "bin/ctr", "bin/containerd-shim", "bin/containerd-shim-runc-v1"),
)


async def ensure_outer_image(machine: Machine) -> Path:
    """Its tar."""
    base = await machine.image()

    async def build(folder: Path) -> None:
        machine.progress("Building the Docker in Docker image from this system's packages (about half a minute, once)")
        root = folder / "root"
        await unpack_packages(["docker.io"], root)
        await run_command("cp", "--archive", "--remove-destination", f"{base.root}/.", root, timeout_s=300)
        _furnish(root)
        left_out = ["--no-wildcards-match-slash", *(f"--exclude=./usr/{pattern}" for pattern in _LEFT_OUT)]
        await run_command("tar", "--create", *left_out, "--file", folder / "image.tar", "-C", root, ".", timeout_s=300)
        await blocking(shutil.rmtree, root)

    inputs: list[str | Path] = [Path(__file__), _SCRIPT, _SETTINGS, base.folder.name]
    return await cached(machine.layout, "dind", inputs, build) / "image.tar"


def _furnish(root: Path) -> None:
    (root / "etc/docker").mkdir(exist_ok=True)
    (root / "etc/docker/daemon.json").write_text(_SETTINGS)
    shutil.copy(_SCRIPT, root / START[1:])
    (root / START[1:]).chmod(0o755)
