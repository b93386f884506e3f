"""The name of a runner that is started alone. It is kept in the data folder, since a container's host name changes.

A runner that starts ends the runs that were left under its name, so no two may have the same.
"""

import fcntl
import os
import re
import secrets
import time
from pathlib import Path

from labapp.cli.console import CommandError

NAME = re.compile(rb"[0-9a-f]{12}")
TWO_BEATS_S = 7
CHECK_EVERY_S = 0.5


def claim_name(data_dir: Path) -> str:
    """The claim lasts as long as this process, and the program that it becomes."""
    file = os.open(_path(data_dir), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise CommandError(f"A runner already uses {data_dir}. Set LAB_DATA_DIR to another folder.") from None
    os.set_inheritable(file, True)
    if not NAME.fullmatch(name := os.read(file, 12)):
        os.pwrite(file, name := secrets.token_hex(6).encode(), 0)
        os.fsync(file)
    return name.decode()


def check_is_unused(name: str, data_dir: Path) -> None:
    """A copy of a machine or a volume has the name too. The heartbeat of a runner that was killed stands still."""
    from labapp.runs.models import Heartbeat

    beats = Heartbeat.objects.filter(runner=name)
    last, deadline = beats.first(), time.monotonic() + TWO_BEATS_S
    while last and last.is_alive and time.monotonic() < deadline:
        time.sleep(CHECK_EVERY_S)
        if beats.filter(alive_until__gt=last.alive_until).exists():
            raise CommandError(f"Another runner is named {name}. If this folder is a copy, delete {_path(data_dir)}")


def _path(data_dir: Path) -> Path:
    return data_dir / "runner-name"
