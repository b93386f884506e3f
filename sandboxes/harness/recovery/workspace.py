"""The stage's workspace outlives a sandbox. For a crash to cost what a real one does, it must go with it."""

import os

from sandboxes.machine.commands import run_command
from sandboxes.stage.files import StageFiles


class Workspace:
    """Make it before any task has run: it remembers the project's files, as they were planted."""

    def __init__(self, files: StageFiles) -> None:
        self._folder = files.folder / "workspace"
        self._folder_status = self._folder.stat()
        self._planted = [(path, path.read_bytes(), path.stat()) for path in self._folder.iterdir()]

    async def empty(self) -> None:
        """Call it once the sandbox's last process has gone. `find` follows no link, and minds no depth."""
        await run_command("find", self._folder, "-xdev", "-mindepth", "1", "-delete")
        _make_like(str(self._folder), self._folder_status)

    def replant(self) -> None:
        for path, content, status in self._planted:
            with path.open("xb") as file:
                file.write(content)
                _make_like(file.fileno(), status)


def _make_like(target: str | int, status: os.stat_result) -> None:
    os.chown(target, status.st_uid, status.st_gid)
    os.chmod(target, status.st_mode)
