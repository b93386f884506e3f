"""Finds how gVisor's runtime can run on this machine, by trying it."""

import json
import platform
import shutil
from pathlib import Path

from sandboxes.errors import LabError
from sandboxes.machine.cache import cached
from sandboxes.machine.commands import find_program, run_command
from sandboxes.machine.machine import Machine
from sandboxes.machine.namespaces import new_network
from sandboxes.monitor.gvisor_trace import runtime_entry

_WORKS = "own-network-stack"


async def engine_runtimes(machine: Machine) -> dict[str, object]:
    # "host" here is the container's own namespace, so the gateway still sees and filters everything.
    flags = [] if find_program("runsc") and await has_own_network_stack(machine) else ["--network=host"]
    return {"runsc": runtime_entry(machine.layout.trace_dir, flags)}


async def has_own_network_stack(machine: Machine) -> bool:
    """Some builds take every network namespace for the machine's own on a recent kernel, and refuse to start."""
    root = (await machine.image()).root

    async def try_it(folder: Path) -> None:
        bundle = folder / "bundle"
        bundle.mkdir()
        with new_network() as network:
            (bundle / "config.json").write_text(json.dumps(_trial(root, network)))
            state = f"--root={machine.layout.runtime_dir}/runsc-trial"
            try:
                await run_command("runsc", state, "--ignore-cgroups", "run", f"--bundle={bundle}", "trial")
                (folder / _WORKS).touch()
            except LabError as error:
                (folder / "refusal.txt").write_text(str(error))
        shutil.rmtree(bundle)

    inputs = [await run_command("runsc", "--version"), platform.release()]
    return (await cached(machine.layout, "runsc", inputs, try_it) / _WORKS).exists()


def _trial(root: Path, network: str) -> dict[str, object]:
    return {
        "ociVersion": "1.0.0",
        "root": {"path": str(root), "readonly": True},
        "process": {"args": ["/usr/bin/true"], "cwd": "/", "user": {"uid": 0, "gid": 0}},
        "linux": {"namespaces": [{"type": "network", "path": network}]},
    }
