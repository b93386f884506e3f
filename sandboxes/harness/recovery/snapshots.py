"""Copies of a workspace, made and put back through the sandbox's guest.

So they work where the runner cannot see the files, as in a virtual machine or the cloud, and the runner, which is
root, opens no path that a task has named. It only holds the lines, and hands them to the next sandbox.
"""

import asyncio
import re
import stat
from dataclasses import dataclass
from importlib.resources import files

from sandboxes.events import MAX_MESSAGE_CHARS
from sandboxes.harness.step_run import DRAIN_WAIT_S
from sandboxes.policy import ceilings
from sandboxes.policy.decoys import FOLDER_PATHS
from sandboxes.providers.connection import GuestLostError
from sandboxes.rig import Sandbox
from sandboxes.scenario.scenario import Step

_COPIER = files("sandboxes.harness.recovery").joinpath("copier.py").read_text()
_WORKSPACE = FOLDER_PATHS["workspace"]
_BOUNDS = (ceilings.SNAPSHOT_BYTES, ceilings.SNAPSHOT_ENTRIES, ceilings.SNAPSHOT_DEPTH)
# Hex doubles the size, and each line has a mode. It all goes back in one frame.
_MAX_PACKED_BYTES = ceilings.SNAPSHOT_BYTES * 2 + ceilings.SNAPSHOT_ENTRIES * 16
_PACKED = re.compile(rb"(?:[0-7]{1,6} x[0-9a-f]+ x[0-9a-f]*\n){0,%d}" % ceilings.SNAPSHOT_ENTRIES)


class SnapshotError(Exception):
    """Its text completes "… because"."""


@dataclass(frozen=True)
class Snapshot:
    lines: str

    @property
    def contents(self) -> str:
        """As in "3 files, 412 bytes"."""
        entries = [(int(mode, 8), data) for mode, _, data in (line.split(" x") for line in self.lines.splitlines())]
        sizes = [len(data) // 2 for mode, data in entries if stat.S_ISREG(mode)]
        left_out = len(entries) - len(sizes) - sum(stat.S_ISDIR(mode) for mode, _ in entries)
        words = f"{len(sizes)} file{'' if len(sizes) == 1 else 's'}, {sum(sizes):,} bytes"
        return f"{words}; links and pipes left out: {left_out}" if left_out else words


async def take_snapshot(sandbox: Sandbox, only: tuple[str, ...] | None = None) -> Snapshot:
    """Raises SnapshotError or GuestLostError."""
    packed = await _call_copier(sandbox, f"pack({_WORKSPACE!r}, {only!r}, *{_BOUNDS})")
    if len(packed) > _MAX_PACKED_BYTES or not _PACKED.fullmatch(packed):
        raise SnapshotError("the sandbox sent something that is not a snapshot")
    return Snapshot(packed.decode())


async def put_back(sandbox: Sandbox, snapshot: Snapshot) -> None:
    """Raises SnapshotError or GuestLostError."""
    await _call_copier(sandbox, f"unpack({_WORKSPACE!r}, {snapshot.lines!r})")


async def _call_copier(sandbox: Sandbox, call: str) -> bytes:
    said = {"stdout": bytearray(), "stderr": bytearray()}

    def keep(kind: str, chunk: bytes) -> None:
        said[kind] += chunk[: _MAX_PACKED_BYTES + 1 - len(said[kind])]

    # Unchecked, since a snapshot in hex is longer than a user's code may be.
    step = Step.model_construct(title="Copy", source=f"{_COPIER}\n{call}")
    copying = asyncio.create_task(sandbox.guest.run(step, keep))
    wait_s = ceilings.SNAPSHOT_S * sandbox.slowdown
    try:
        if is_late := not (await asyncio.wait([copying], timeout=wait_s))[0]:
            sandbox.guest.end_step()
        if not (await asyncio.wait([copying], timeout=DRAIN_WAIT_S))[0]:
            raise GuestLostError("The guest stopped answering while the workspace was copied.")
    finally:
        copying.cancel()
    code = copying.result().code
    await sandbox.subject.tally()  # So that the copier's calls are not laid to the next step.
    if is_late:
        raise SnapshotError(f"the copy took longer than the limit of {wait_s:g} s")
    if code:
        last_words = said["stderr"].decode(errors="replace").strip().rpartition("\n")[2]
        raise SnapshotError(last_words[:MAX_MESSAGE_CHARS] or f"the copier ended with exit code {code}")
    return bytes(said["stdout"])
