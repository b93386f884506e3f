"""Finds Firecracker and its jailer. No distribution packages them, so an administrator installs them."""

import os
from pathlib import Path

from sandboxes.errors import LabError
from sandboxes.machine.commands import find_program, run_command
from sandboxes.providers.vm.firecracker_process import Programs

_FIX = (
    "Install firecracker and jailer in /usr/local/bin, from one release at github.com/firecracker-microvm/firecracker, "
    "or give their paths in LAB_FIRECRACKER and LAB_JAILER."
)


def find_programs() -> Programs:
    """Raises LabError, with the fix."""
    return Programs(_find("firecracker"), _find("jailer"))


async def release_of(programs: Programs) -> str:
    """The first line of each is its name and its release, as in `Jailer v1.13.1`."""
    try:
        firecracker, jailer = [
            (await run_command(program, "--version")).strip().partition("\n")[0].partition(" ")[2]
            for program in programs
        ]
    except OSError as error:
        raise LabError(f"{error.filename} cannot be run: {error.strerror}. {_FIX}") from error
    if firecracker != jailer:
        raise LabError(f"Firecracker is {firecracker[:40]!r}, but its jailer is {jailer[:40]!r}. {_FIX}")
    return firecracker


def _find(name: str) -> Path:
    """Links are resolved, as the jailer does before it names the jail after the program."""
    setting = f"LAB_{name.upper()}"
    if not (path := os.environ.get(setting) or find_program(name)):
        raise LabError(f"The program {name} is missing. {_FIX}")
    if not (os.path.isabs(path) and os.path.isfile(path) and os.access(path, os.X_OK)):
        raise LabError(f"{setting} is {path[:200]!r}, which is not the full path of a program. {_FIX}")
    return Path(path).resolve()
