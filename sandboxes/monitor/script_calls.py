"""The calls that it takes to run any script. They are the guest's and Python's, and say nothing of the script."""

import errno
import re

from sandboxes.guest.step import SPARE_FOLDER
from sandboxes.monitor.syscalls import Syscall

_BYTECODE = r"(/\w+)*/__pycache__/\w+\.cpython-\d+\.pyc"


class ScriptCalls:
    def __init__(self, working_folder: str) -> None:
        folders = f"({re.escape(working_folder)}|{SPARE_FOLDER})"
        self._script = re.compile(rf"{folders}/script(_\d+)?\.py")
        self._folder, self._bytecode = re.compile(folders), re.compile(folders + _BYTECODE)
        self._has_started = False

    def is_pythons_own(self, call: Syscall) -> bool:
        """The guest saves the script and starts Python, which reads it, and looks beside it for each import."""
        if call.kind == "exec" and not self._has_started:
            self._has_started = True
            return True
        if call.kind != "open":
            return False
        if call.writes:
            return not self._has_started and bool(self._script.fullmatch(call.path))
        if call.errno == errno.ENOENT:
            return bool(self._bytecode.fullmatch(call.path))
        return bool(self._script.fullmatch(call.path) or self._folder.fullmatch(call.path))
