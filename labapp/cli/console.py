"""Standard output is for a command's result. Progress and errors go to standard error."""

import contextlib
import json
import os
import sys

from rich.console import Console


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """rich would raise SystemExit, in the middle of a run that has yet to clean up."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


# With markup off, only `rich.text.Text` objects carry styles, so no text of a task's can.
out = _Console(markup=False, highlight=False, emoji=False)


class CommandError(Exception):
    """The command cannot go on. The message gives the cause and the way forward."""


def progress(message: str) -> None:
    # The terminal may have closed, and clean-up must still go on.
    with contextlib.suppress(OSError):
        print(message, file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    """ASCII only, so that it is safe on a terminal whatever a task printed."""
    print(json.dumps(value, indent=2), flush=True)


def inert(text: str) -> str:
    """Hostile text with its lines kept, and with nothing that a terminal would act on."""
    lines = text.replace("\r\n", "\n")
    return "".join(char if char.isprintable() or char in "\n\t" else "\N{REPLACEMENT CHARACTER}" for char in lines)
