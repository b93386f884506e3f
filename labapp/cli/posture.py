"""`./lab posture`, and the postures that `./lab run` is given."""

import os
import sys
from pathlib import Path

from rich.text import Text

from labapp.cli.console import inert, out, print_json
from labapp.cli.files import read_start
from sandboxes.policy import ceilings
from sandboxes.policy.posture import InputError
from sandboxes.policy.posture_file import apply_settings, dump_posture
from sandboxes.policy.presets import PRESETS
from sandboxes.policy.setups import command_line
from sandboxes.policy.setups.reading import read_setup
from sandboxes.policy.setups.setup import BEYOND_FLAGS, SEVERE_WARNING, Setup


def choose_setup(given: str, service: str, settings: list[str]) -> Setup:
    """`given` is a preset, a file, `-` for standard input, or a `docker run` line itself. Raises InputError."""
    if given in PRESETS:
        setup = Setup(PRESETS[given])
    elif given == "-":
        setup = read_setup(sys.stdin.buffer.read(ceilings.POSTURE_FILE_BYTES + 1), service)
    elif os.path.exists(given):
        setup = read_setup(read_start(Path(given), ceilings.POSTURE_FILE_BYTES, "posture"), service)
    elif command_line.MENTION.search(given):
        setup = read_setup(given)
    else:
        raise InputError({"posture": f"{given[:200]!r} is neither a file nor a preset ({', '.join(PRESETS)})"})
    return setup._replace(posture=apply_settings(setup.posture, settings))


def name_of(given: str, number: int) -> str:
    """A line may hold a secret, so it is called by its place among the postures."""
    return given if given in PRESETS or os.path.exists(given) else f"posture {number}"


def unmodelled_json(setup: Setup) -> list[dict[str, object]]:
    return [each.model_dump() for each in setup.unmodelled]


def show_setup(setup: Setup, as_json: bool) -> None:
    """What it prints is a posture's file, with the rest as comments."""
    if as_json:
        print_json({"posture": setup.posture.model_dump(mode="json"), "unmodelled": unmodelled_json(setup)})
    else:
        print_unmodelled(setup, "# ")
        out.print(dump_posture(setup.posture), end="", soft_wrap=True)


def print_unmodelled(setup: Setup, start: str = "") -> None:
    headings = {
        True: (SEVERE_WARNING, "bold red"),
        False: ("The lab runs without these, or as near as it can:", "yellow"),
    }
    for is_severe, (heading, style) in headings.items():
        if notes := [each for each in setup.unmodelled if each.is_severe == is_severe]:
            out.print(Text(start + heading, style), soft_wrap=True)
            for note in notes:
                out.print(inert(f"{start}  {note.flag}: {note.risk}"), soft_wrap=True)
    if setup.is_from_container:
        out.print(start + BEYOND_FLAGS, soft_wrap=True)
