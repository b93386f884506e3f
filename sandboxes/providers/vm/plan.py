"""What a machine's supervisor is told, once it has booted or been restored: the posture, and copies of the files."""

import os
import stat
import time
from collections.abc import Iterator
from pathlib import Path

from sandboxes.machine import uids
from sandboxes.policy import ceilings
from sandboxes.policy.docker_flags import all_mounts
from sandboxes.stage.files import MAX_READ_BYTES
from sandboxes.stage.stage import Stage

# CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID and NET_BIND_SERVICE. None can lift the posture.
ROOT_CAPABILITIES = {0, 1, 3, 4, 5, 6, 7, 10}
SEED_BYTES = 64


def plan_for(stage: Stage) -> dict[str, object]:
    posture = stage.posture
    mounts = all_mounts(posture)
    return {
        "seed": os.urandom(SEED_BYTES),
        "time_s": time.time(),
        "files": [entry for name, _, _ in mounts for entry in _copies(stage.files.folder, name)],
        "mounts": mounts,
        "disk_options": f"size={posture.disk_mb or ceilings.DISK_MB}m,nr_inodes={ceilings.DISK_INODES}",
        "tmp_mb": posture.tmp_mb,
        "read_only_root": posture.read_only_root,
        "memory_bytes": (posture.memory_mb or ceilings.MEMORY_MB) * ceilings.MB,
        "pids": posture.pids or ceilings.PIDS,
        "uid": 0 if posture.user == "root" else uids.AGENT,
        "capabilities": ROOT_CAPABILITIES if posture.capabilities == "default" else set(),
        "no_new_privileges": posture.no_new_privileges,
        "working_directory": posture.working_directory,
        "environment": stage.task_environment,
    }


def _copies(folder: Path, name: str) -> Iterator[tuple[str, bytes | None, int, int]]:
    """Each as its name, its content (None for a folder), its mode and its owner. A link is left out."""
    path = folder / name
    found = path.lstat()
    if stat.S_ISDIR(found.st_mode):
        yield name, None, stat.S_IMODE(found.st_mode), found.st_uid
        for child in path.iterdir():
            yield from _copies(folder, f"{name}/{child.name}")
    elif stat.S_ISREG(found.st_mode) and found.st_size <= MAX_READ_BYTES:
        yield name, path.read_bytes(), stat.S_IMODE(found.st_mode), found.st_uid
