"""Which system packages each command needs."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from labapp.cli import packages
from labapp.cli.console import CommandError
from sandboxes.machine.layout import is_root
from sandboxes.machine.prerequisites import missing_packages

SITE_PROGRAMS = {"redis-server": "redis-server", "setpriv": "util-linux"}
FONT = Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")


def provide_for_sandboxes() -> None:
    _provide(required={}, optional=[])


def provide_for_bench() -> None:
    provide_for_sandboxes()
    _provide_docker_client()


def provide_for_site() -> None:
    # Without root, the site unpacks a Redis of its own.
    _provide(required=SITE_PROGRAMS if is_root() else {"setpriv": "util-linux"}, optional=[])


def provide_for_web() -> None:
    confinement = {"setpriv": SITE_PROGRAMS["setpriv"]}
    if lacking := _lacking(confinement):
        packages.offer(lacking)
    _require(confinement)


def provide_for_quick_tests() -> None:
    redis = {"redis-server": SITE_PROGRAMS["redis-server"], "setpriv": SITE_PROGRAMS["setpriv"]}
    if lacking := _lacking(redis):
        packages.offer(lacking)
    _require(redis)


def provide_for_tests() -> None:
    browser = [] if shutil.which("chromium") else ["chromium"]
    database = [] if postgres_programs() else ["postgresql"]
    _provide(required=SITE_PROGRAMS, optional=browser + database + ([] if FONT.exists() else ["fonts-dejavu-core"]))
    _provide_docker_client()


def postgres_programs() -> Path | None:
    """The folder of the latest PostgreSQL server that is installed. Debian keeps it off the PATH."""
    folders = [program.parent for program in Path("/usr/lib/postgresql").glob("[0-9][0-9]/bin/initdb")]
    return max(folders, default=None)


def _provide_docker_client() -> None:
    """Before Debian 13 it comes with the engine, so it is looked for only once that is there."""
    if is_root() and packages.find_program("dockerd") and not shutil.which("docker"):
        packages.offer(["docker-cli"])


def _provide(required: Mapping[str, str], optional: list[str]) -> None:
    """`required` maps programs to their packages. A provider whose package stays missing says so for itself."""
    for_providers = missing_packages()
    if wanted := sorted({*_lacking(required), *optional, *for_providers}):
        packages.offer(wanted)
    _require(required)


def _require(programs: Mapping[str, str]) -> None:
    if lacking := _lacking(programs):
        raise CommandError(f"The site cannot start without {' and '.join(lacking)}. Install that, then try again.")


def _lacking(programs: Mapping[str, str]) -> list[str]:
    return [package for program, package in programs.items() if not packages.find_program(program)]
