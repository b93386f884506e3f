"""Finds how gVisor's runtime can run on this machine, by trying it."""

import json
import platform
from contextlib import suppress
from pathlib import Path

from sandboxes.errors import LabError
from sandboxes.machine.cache import cached
from sandboxes.machine.commands import run_command
from sandboxes.machine.machine import Machine
from sandboxes.machine.namespaces import new_network
from sandboxes.monitor.gvisor_trace import runtime_entry

# Builds from before August 2024 take a network for the machine's own, and refuse it, if it has a setting that every
# network has had since Linux 6.10 (gVisor's issue 10704). The engine cannot reach the machine's, so that setting is
# hidden from the commands that look. What hides it is another /proc, since gVisor can mount none unless one is whole.
_HIDING = """case " $* " in
*" start "* | *" run "*) exec unshare --mount sh -c 'mount -t proc proc /proc/sys/net && exec runsc "$@"' runsc "$@" ;;
*) exec runsc "$@" ;;
esac"""
_OWN_STACK = (["runsc"], ["sh", "-c", _HIDING, "runsc"])
# "host" here is the container's own namespace, so the gateway still sees and filters everything.
HOST_SOCKETS = ["runsc", "--network=host"]
_COMMAND = "command.json"


async def engine_runtimes(machine: Machine) -> dict[str, object]:
    """A runsc that is missing or broken costs only gVisor, and not the engine."""
    command = HOST_SOCKETS
    with suppress(LabError, OSError):
        command = await find_command(machine)
    return {"runsc": runtime_entry(machine.layout.trace_dir, command)}


async def find_command(machine: Machine) -> list[str]:
    """The first way of starting runsc in which its own network stack works, or else with the host's sockets."""
    root, state = (await machine.image()).root, f"--root={machine.layout.runtime_dir}/runsc-trial"

    async def first_that_works(bundle: Path) -> list[str]:
        for command in _OWN_STACK:
            with new_network() as network, suppress(LabError):
                (bundle / "config.json").write_text(json.dumps(_trial(root, network)))
                await run_command(*command, state, "--ignore-cgroups", "run", f"--bundle={bundle}", "trial")
                return command
        return HOST_SOCKETS

    async def try_them(folder: Path) -> None:
        (folder / _COMMAND).write_text(json.dumps(await first_that_works(folder)))

    inputs: list[str | Path] = [Path(__file__), await run_command("runsc", "--version"), platform.release()]
    return list(json.loads((await cached(machine.layout, "runsc", inputs, try_them) / _COMMAND).read_text()))


def _trial(root: Path, network: str) -> dict[str, object]:
    return {
        "ociVersion": "1.0.0",
        "root": {"path": str(root), "readonly": True},
        "process": {"args": ["/usr/bin/true"], "cwd": "/", "user": {"uid": 0, "gid": 0}},
        "linux": {"namespaces": [{"type": "network", "path": network}]},
    }
