"""A kept sandbox as its user holds it: what has been asked of it, and what it has printed."""

import asyncio
import time
from collections.abc import Callable

from sandboxes.catalogue import terminal as rules
from sandboxes.catalogue.terminal import COMMANDS, Limits
from sandboxes.policy.posture import InputError
from sandboxes.report import Sample

_RESIZE_BYTES = 16  # What a resize counts for, against the limit on input.


class Scrollback:
    """The latest output. A position counts bytes from the first that was ever printed."""

    def __init__(self) -> None:
        self.end = 0
        self._kept = bytearray()

    def add(self, chunk: bytes) -> None:
        self.end += len(chunk)
        self._kept += chunk
        del self._kept[: -rules.SCROLLBACK_BYTES]

    def since(self, position: int) -> tuple[int, bytes]:
        """How many bytes after `position` are no longer kept, and the rest."""
        first = self.end - len(self._kept)
        return max(first - position, 0), bytes(self._kept[max(position - first, 0) :])


class Terminal:
    """What is asked before the sandbox is open waits for it. A refusal is an InputError."""

    def __init__(self, limits: Limits, *, takes_keys: bool) -> None:
        self.limits = limits
        self.why_not_suspended = "It is still starting."
        self.scrollback = Scrollback()
        self.samples: list[Sample] = []
        self.cut_events = 0
        self.is_suspended = self.wants_suspended = False
        self.size = (24, 80)
        self.typed_at = self.active_at = self.watched_at = time.monotonic()
        self.on_change: Callable[[], None] = lambda: None  # Of the scrollback, or of `is_suspended`.
        self.has_input, self.has_wish = asyncio.Event(), asyncio.Event()
        self._takes_keys = takes_keys
        self._unsent = b""
        self._input_bytes = 0

    def type(self, keys: bytes) -> None:
        if not self._takes_keys:
            raise InputError({"keys": "This terminal takes only its buttons' commands."})
        self._type(keys)

    def press(self, command: str) -> None:
        if command not in COMMANDS:
            raise InputError({"command": f"There is no command {command[:80]!r}."})
        self._type(COMMANDS[command].keys.encode())

    def resize(self, rows: int, columns: int) -> None:
        if not (0 < rows <= rules.MAX_ROWS and 0 < columns <= rules.MAX_COLUMNS):
            raise InputError({"size": f"A terminal has 1 to {rules.MAX_ROWS} rows, and as many columns."})
        self._spend(_RESIZE_BYTES)
        self.size = (rows, columns)
        self.has_input.set()

    def suspend(self) -> None:
        if self.why_not_suspended:
            raise InputError({"suspend": f"It cannot be suspended. {self.why_not_suspended}"})
        if not self.wants_suspended:
            self.wants_suspended = True
            self.has_wish.set()

    def resume(self) -> None:
        self.typed_at = self.active_at = time.monotonic()
        if self.wants_suspended:
            self.wants_suspended = False
            self.has_wish.set()

    def note_watcher(self) -> None:
        self.watched_at = time.monotonic()

    def take_keys(self) -> bytes:
        keys, self._unsent = self._unsent, b""
        return keys

    def show(self, output: bytes) -> None:
        self.active_at = time.monotonic()
        self.scrollback.add(output)
        self.on_change()

    def _type(self, keys: bytes) -> None:
        self._spend(len(keys))
        self._unsent += keys
        self.has_input.set()
        self.resume()

    def _spend(self, input_bytes: int) -> None:
        if self._input_bytes + input_bytes > rules.INPUT_BYTES:
            raise InputError({"keys": f"A terminal takes {rules.INPUT_BYTES // 1024} KB of input. Open a new one."})
        self._input_bytes += input_bytes
