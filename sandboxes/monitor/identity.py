"""Asks the machine's kernel who a sandbox's guest is. Inside a user namespace, the guest itself cannot know."""

import os
from contextlib import suppress
from pathlib import Path

from sandboxes.errors import LabError
from sandboxes.machine.cgroups import Cgroup
from sandboxes.scenario.evidence import Identity


def read_identity(leaf: Cgroup, host_network: str) -> Identity:
    """Call it before any step has run, when the guest is all that `leaf` holds. `host_network` is the decoy host's."""
    for process in (Path(f"/proc/{pid}") for pid in leaf.processes()):
        with suppress(FileNotFoundError, ProcessLookupError):
            if (process / "comm").read_text() == "python3\n":  # The process that started it may not have ended yet.
                effective_uid = (process / "status").read_text().partition("\nUid:")[2].split()[1]
                root_uid = (process / "uid_map").read_text().split()[1]
                return Identity(int(effective_uid), int(root_uid), os.path.samefile(process / "ns/net", host_network))
    raise LabError("The sandbox's guest died as it started.")
