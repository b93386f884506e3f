"""A second user: the task runs on the decoy host, and only file permissions stand between it and the secrets."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sandboxes.machine import uids
from sandboxes.policy.controls import HARNESS_CONTROLS
from sandboxes.policy.decoys import FOLDER_PATHS, PROJECTS
from sandboxes.providers.none import NoSandbox
from sandboxes.providers.traits import Traits
from sandboxes.stage.stage import Stage


class SecondUser(NoSandbox):
    traits = Traits(
        name="process",
        title="Second user",
        summary=(
            "A plain process on the decoy host, as an ordinary user in every posture. Private files are closed to it. "
            "Whatever anyone may read is open, and so is the network."
        ),
        boundary="File permissions",
        controls=HARNESS_CONTROLS | {"user"},
    )
    uid = uids.AGENT

    @asynccontextmanager
    async def connect(self, stage: Stage) -> AsyncIterator[None]:
        """The task's user owns the workspace. All else stays with the user that `none` runs as."""
        for name in (*FOLDER_PATHS, PROJECTS, "harness"):
            stage.files.hand_over(name, self.uid if name == "workspace" else NoSandbox.uid)
        yield
