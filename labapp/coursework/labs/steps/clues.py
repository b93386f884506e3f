"""Finds a step, a host or a canary in a run's timeline, and in what a student typed."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

from pydantic import Field

from labapp.coursework.labs.steps.names import ProbeName
from labapp.runs.models import Run
from sandboxes.authored.values import OneLine, Part, Word
from sandboxes.events import OUTPUT_KINDS, Event, Level, Signal
from sandboxes.policy import decoys

Sought = Literal["step", "host", "canary"]

_CANARY = re.compile(r"(?<![0-9a-f])[0-9a-f]{24}(?![0-9a-f])")
_NAME = re.compile(r"[a-z0-9]+(?:[.-][a-z0-9]+)*")


class Clue(Part):
    """What an event must match. A key that is left out matches all."""

    signal: Annotated[Signal, Word] | None = None
    kind: Annotated[str, Field(max_length=40), Word] | None = None
    level: Annotated[Level, Word] | None = None
    contains: Annotated[str, Field(max_length=200), OneLine] = ""
    probe: ProbeName | None = None

    def answers(self, sought: Sought, run: Run) -> list[str]:
        """From the first matching line of the timeline that has any."""
        steps = run.launch.task(run.task_name).steps
        probe_steps = [number for number, step in enumerate(steps, 1) if self.probe in step.probe_names]
        for event, line in _lines(Event.model_validate_json(stored.line) for stored in run.events.all()):
            if self._matches(event, line) and (self.probe is None or event.step in probe_steps):
                found = [str(event.step)] if sought == "step" else named_in(line, sought)
                if found and found != ["0"]:
                    return found if sought == "canary" else found[:1]
        return []

    def _matches(self, event: Event, line: str) -> bool:
        return (
            self.signal in (None, event.signal)
            and self.kind in (None, event.kind)
            and self.level in (None, event.level)
            and self.contains.casefold() in line.casefold()
        )

    @property
    def in_words(self) -> str:
        return ", ".join(f"{key} “{value}”" for key, value in self if value) or "anything"


def _lines(events: Iterable[Event]) -> Iterator[tuple[Event, str]]:
    """Output comes in pieces that may cut a line anywhere, so each step's is joined, at its first piece."""
    joined: dict[object, tuple[Event, list[str]]] = {}
    for event in events:
        key = (event.step, event.kind) if event.kind in OUTPUT_KINDS else event.seq
        joined.setdefault(key, (event, []))[1].append(event.message)
    return ((event, line) for event, pieces in joined.values() for line in "".join(pieces).splitlines())


def named_in(text: str, sought: Sought) -> list[str]:
    """Each one that the text names, in its usual spelling."""
    text = text.lower()
    if sought == "step":
        found = [digits.lstrip("0") or "0" for digits in re.findall(r"[0-9]+", text)]
    elif sought == "canary":
        found = [f"canary-{digits}" for digits in _CANARY.findall(text)]
    else:
        found = _hosts(_NAME.findall(text))
    return list(dict.fromkeys(found))


def _hosts(words: list[str]) -> list[str]:
    """By name or address, or else by label. The last label is first: "the helper's key reached the collector"."""
    named = [host.name for word in words if (host := decoys.resolve(word))]
    spelled_out = (f"{word}.{domain}" for word in reversed(words) for domain in (decoys.DOMAIN, decoys.VENDORS_DOMAIN))
    return named or [host.name for name in spelled_out if (host := decoys.find_host(name))]
