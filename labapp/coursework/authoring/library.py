"""The labs that a course can assign: those that ship, and its own, which take the place of any with the same name."""

from dataclasses import dataclass

from labapp.courses.models import Course
from labapp.coursework.authoring.bundling import bundled
from labapp.coursework.labs.lab import Lab, parse_lab
from labapp.coursework.labs.shipped import all_sources
from sandboxes.authored.document import FileError


@dataclass(frozen=True)
class Entry:
    name: str
    typed: str
    source: str  # With the course's scenarios that it names.
    is_own: bool

    @property
    def is_shipped(self) -> bool:
        return self.name in all_sources()

    @property
    def lab(self) -> Lab:
        return parse_lab(self.source)

    @property
    def is_sound(self) -> bool:
        """Each was when it was saved. A later release may have lost a task that it names."""
        try:
            parse_lab(self.source)
        except FileError:
            return False
        return True


def labs_of(course: Course) -> list[Entry]:
    """The shipped ones in teaching order, and then the rest by name."""
    own = dict(course.labs.values_list("name", "source"))
    scenarios = scenario_sources(course)
    return [Entry(name, typed, bundled(typed, scenarios), name in own) for name, typed in (all_sources() | own).items()]


def scenario_sources(course: Course) -> dict[str, str]:
    return dict(course.scenarios.values_list("name", "source"))


def find_entry(course: Course, name: str) -> Entry | None:
    return next((entry for entry in labs_of(course) if entry.name == name), None)


def find_source(course: Course, name: str) -> str | None:
    entry = find_entry(course, name)
    return entry.source if entry else None
