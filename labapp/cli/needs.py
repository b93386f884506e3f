"""Which system packages each command needs."""

import os
from collections.abc import Mapping
from pathlib import Path

from labapp.cli import packages
from labapp.cli.console import CommandError
from sandboxes.machine.prerequisites import missing_packages

FONT = Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")


def is_root() -> bool:
    return os.geteuid() == 0


def provide_for_sandboxes() -> None:
    _provide(required={}, optional=[])


def provide_for_site() -> None:
    _provide(required=_site_programs(), optional=[])


def provide_for_tests() -> None:
    browser = [] if packages.find_program("chromium") else ["chromium"]
    _provide(required=_site_programs(), optional=browser + ([] if FONT.exists() else ["fonts-dejavu-core"]))


def _site_programs() -> dict[str, str]:
    confinement = {"bwrap": "bubblewrap"} if is_root() else {}
    return {"redis-server": "redis-server", "setpriv": "util-linux", **confinement}


def _provide(required: Mapping[str, str], optional: list[str]) -> None:
    """`required` maps programs to their packages. A provider whose package stays missing says so for itself."""
    for_providers = missing_packages() if is_root() else []
    if wanted := sorted({*_lacking(required), *optional, *for_providers}):
        packages.offer(wanted)
    if lacking := _lacking(required):
        raise CommandError(f"The site cannot start without {' and '.join(lacking)}. Install that, then try again.")


def _lacking(programs: Mapping[str, str]) -> list[str]:
    return [package for program, package in programs.items() if not packages.find_program(program)]
