"""Lets the commands that share a lab see whether another of them has a run open."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path


class Presence:
    """Each process locks a byte of its own. Such a lock ends with its holder, and only other processes see it."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("w")

    def show(self, *, is_busy: bool) -> None:
        with suppress(BlockingIOError):  # A process of another pid namespace may have the same number.
            fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB if is_busy else fcntl.LOCK_UN, 1, os.getpid())

    @property
    def is_another_busy(self) -> bool:
        try:
            os.lockf(self._file.fileno(), os.F_TEST, 0)
        except (PermissionError, BlockingIOError):
            return True
        return False

    def close(self) -> None:
        self._file.close()
