"""The labs that come with every install. Each file is `<place in the teaching order>-<name>.yaml`."""

from functools import cache
from pathlib import Path

CLASS_EXERCISE = ("inside-or-outside", "what-each-flag-buys", "the-inversion")

_FOLDER = Path(__file__).parent


def shipped_sources() -> dict[str, str]:
    """The course's labs, each as YAML by its name, in teaching order."""
    return _read(_FOLDER)


def campaign_sources() -> dict[str, str]:
    """The campaign's levels, from the easiest."""
    return _read(_FOLDER / "campaign")


def model_sources() -> dict[str, str]:
    """Those that need a model, and are offered only where one is set up."""
    return _read(_FOLDER / "model")


def all_sources() -> dict[str, str]:
    return campaign_sources() | shipped_sources() | model_sources()


@cache
def _read(folder: Path) -> dict[str, str]:
    return {path.stem.partition("-")[2]: path.read_text("utf-8") for path in sorted(folder.glob("*.yaml"))}


def class_script() -> str:
    """The instructor's timed script for the class exercise, as Markdown. It gives answers away."""
    return (_FOLDER / "class-script.md").read_text("utf-8")
