"""`./lab check`: reads a lab, a scenario or a posture as the site would, and runs nothing."""

import os
from pathlib import Path

import django

from labapp.cli.console import inert, out
from labapp.cli.files import read_start
from sandboxes.authored.document import MAX_SOURCE_BYTES, Document, FileError, source_text
from sandboxes.authored.scenario_file import read_scenario
from sandboxes.policy.posture import InputError
from sandboxes.policy.posture_file import load_posture
from sandboxes.prose import counted

_LABS_OWN_KEYS = {"minutes", "objectives", "teaching_notes"}
_SHARED_KEYS = {"name", "title", "steps", "secrets", "files", "sites", "agent"}


def check_file(file: Path) -> None:
    """Raises InputError, with each problem's key and line."""
    source = source_text(read_start(file, MAX_SOURCE_BYTES, "file"))
    document = Document(source, attached="scenarios")
    steps = document.values.get("steps")
    has_kinds = isinstance(steps, list) and any(isinstance(step, dict) and "kind" in step for step in steps)
    if has_kinds or _LABS_OWN_KEYS & document.values.keys():
        found = _lab(source)
    elif _SHARED_KEYS & document.values.keys():
        scenario = read_scenario(source)
        played_by = "a model as its agent" if scenario.agent else counted(len(scenario.steps), "step")
        found = f"scenario, with {played_by} and {counted(len(scenario.probes), 'probe')}"
    else:
        found = _posture(source, document)
    out.print(inert(f"{file} is a sound {found}."), soft_wrap=True)


def _lab(source: str) -> str:
    os.environ["DJANGO_SETTINGS_MODULE"] = "labapp.config.settings"
    django.setup()  # A lab's steps are forms.
    from labapp.coursework.labs.lab import parse_lab

    return f"lab, with {counted(len(parse_lab(source).steps), 'step')}"


def _posture(source: str, document: Document) -> str:
    try:
        load_posture(source)
    except InputError as error:
        raise FileError(document.problem((key,), reason) for key, reason in error.problems.items()) from None
    return "posture"
