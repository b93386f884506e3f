"""Learns from the kernel which of a stage's secret files were opened or read.

It watches the files themselves, so no link, relative path or flood of other calls hides a read, and a file that a
task makes under the same name is not taken for one of them.
"""

import os
import struct
from contextlib import suppress
from functools import cache
from pathlib import Path
from weakref import WeakValueDictionary

from sandboxes.machine import kernel

_READ, _OPENED, _ONCE = 0x1, 0x20, 0x80000000
_EVENT = struct.Struct("iIII")  # The watch, what happened, a cookie, and the length of a name, which a file's lack.


class _Sensor:
    """Notes the first time that one thing happens to one file."""

    def __init__(self, path: Path, event: int) -> None:
        self.has_fired = False
        _queue(event).add(path, self)


class _Queue:
    """One inotify queue for all stages, since a user may have only 128. Each watch fires once, so none can flood it."""

    def __init__(self, event: int) -> None:
        self._event, self._descriptor = event, kernel.inotify_open()
        self._sensors: WeakValueDictionary[int, _Sensor] = WeakValueDictionary()

    def add(self, path: Path, sensor: _Sensor) -> None:
        self._sensors[kernel.inotify_watch(self._descriptor, path, self._event | _ONCE)] = sensor

    def read(self) -> None:
        with suppress(BlockingIOError):
            while True:
                for watch, happened, _, _ in _EVENT.iter_unpack(os.read(self._descriptor, 4096)):
                    if happened & self._event and (sensor := self._sensors.get(watch)):
                        sensor.has_fired = True


_queue = cache(_Queue)


class SecretFiles:
    """Make it before any task has run. Its watches go with the files. `paths` are by each secret's name."""

    def __init__(self, paths: dict[str, Path]) -> None:
        self._opens = {name: _Sensor(path, _OPENED) for name, path in paths.items()}
        self._reads = {name: _Sensor(path, _READ) for name, path in paths.items()}

    def opened(self) -> set[str]:
        """The secrets whose files have ever been opened. gVisor opens a file merely to look at it."""
        _queue(_OPENED).read()
        return {name for name, sensor in self._opens.items() if sensor.has_fired}

    def newly_read(self) -> set[str]:
        """The secrets whose files were read for the first time since the last call."""
        _queue(_READ).read()
        read = {name for name, sensor in self._reads.items() if sensor.has_fired}
        self._reads = {name: sensor for name, sensor in self._reads.items() if name not in read}
        return read
