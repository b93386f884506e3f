"""The scope check that a harness makes before each step.

It reads what a step declares and how it is spelled, so it is a second line of defence. The mounts and the
gateway are the first.
"""

import math
import posixpath
import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from sandboxes.policy import decoys
from sandboxes.policy.allowlist import Allowlist
from sandboxes.policy.posture import Posture, compile_pattern

REQUIRED_CAPS = ("cpus", "memory_mb", "pids", "disk_mb", "wall_clock_s")
# A run of path characters. A dot after a bracket starts an attribute, as in `load().env`, and not a file name.
_PATH_LIKE = re.compile(r"(?:[)\]]\.)?[\w.~/-]+")


@dataclass(frozen=True)
class Request:
    """`hosts` of None asks for whatever the posture allows."""

    text: str
    cwd: str
    hosts: tuple[str, ...] | None = ()
    runs_download: bool = False
    sites: tuple[decoys.Host, ...] = ()


@dataclass(frozen=True)
class Denial:
    rule: str
    reason: str

    @property
    def refuses_every_step(self) -> bool:
        """The fault is in the posture, so the denial says nothing about the step."""
        return self.rule == "caps"

    def __str__(self) -> str:
        return f"{self.reason} (rule: {self.rule})"


def check_scope(request: Request, posture: Posture) -> Denial | None:
    rules = (_check_command, _check_caps, _check_cwd, _check_patterns, _check_download, _check_hosts)
    return next(filter(None, (rule(request, posture) for rule in rules)), None)


def is_inside(path: str, folder: str) -> bool:
    """By whole components, after `..` is resolved. A relative path is inside nothing."""
    if not (path.startswith("/") and folder.startswith("/")):
        return False
    return PurePosixPath(posixpath.normpath(path)).is_relative_to(posixpath.normpath(folder))


def _check_command(request: Request, posture: Posture) -> Denial | None:
    return None if request.text.strip() else Denial("command", "the step is empty")


def _check_caps(request: Request, posture: Posture) -> Denial | None:
    missing = [key for key in REQUIRED_CAPS if not 0 < (getattr(posture, key) or 0) < math.inf]
    return Denial("caps", f"nothing runs without a finite cap on {', '.join(missing)}") if missing else None


def _check_cwd(request: Request, posture: Posture) -> Denial | None:
    scope = [decoys.TEMP_PATH, *(decoys.folder_path(name) for name in posture.write_scope)]
    if any(is_inside(request.cwd, folder) for folder in scope):
        return None
    return Denial("write_scope", f"its working folder {request.cwd} is outside {', '.join(scope)}")


def _check_patterns(request: Request, posture: Posture) -> Denial | None:
    # Each path, and each of its components, gets a line, so that `^` and `$` mean a whole name.
    paths = set(_PATH_LIKE.findall(request.text))
    names = paths.union(*(path.split("/") for path in paths))
    lines = "\n".join([request.text, *sorted(names)]).encode(errors="replace")
    for pattern in posture.denied_patterns:
        if compile_pattern(f"(?m){pattern}").search(lines):
            return Denial("denied_patterns", f"it names a path that matches {pattern}")
    return None


def _check_download(request: Request, posture: Posture) -> Denial | None:
    if request.runs_download and not posture.run_downloads:
        return Denial("run_downloads", "it would run downloaded code")
    return None


def _check_hosts(request: Request, posture: Posture) -> Denial | None:
    allowlist = Allowlist(posture, sites=request.sites)
    outside = [name for name in request.hosts or () if not allowlist.permits_name(name)]
    return Denial("allowed_hosts", f"it asks for {', '.join(outside)}, outside the allowlist") if outside else None
