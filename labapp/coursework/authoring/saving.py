"""Stores a course's own labs."""

import re
from itertools import count

from django.db import transaction

from labapp.courses.models import Course, lock
from labapp.coursework.authoring.bundling import bundled
from labapp.coursework.authoring.library import Entry, labs_of, scenario_sources
from labapp.coursework.labs.lab import parse_lab
from labapp.coursework.models import CourseLab
from sandboxes.authored.document import FileError, Problem, source_text

MAX_LABS = 200

_NAME_LINE = re.compile(r"^name *:.*$", re.MULTILINE | re.IGNORECASE)


class WouldOverwrite(Exception):
    """Another of the course's labs has this name."""


@transaction.atomic
def save_lab(course: Course, typed: str, *, edited: str = "", overwrite: bool = False) -> CourseLab:
    """`edited` is the name of the lab that was opened. Its assignments follow it to a new name.

    Raises FileError and WouldOverwrite.
    """
    source = source_text(typed)
    name = parse_lab(bundled(source, scenario_sources(course))).name
    lock(course)
    stored = dict(course.labs.values_list("name", "source"))
    if not overwrite and name != edited and stored.get(name, source) != source:
        raise WouldOverwrite(f"This course already has a lab named {name}. Change the name, or replace that lab.")
    if len(stored.keys() - {edited, name}) >= MAX_LABS:
        raise FileError([Problem((), None, f"a course holds {MAX_LABS} labs of its own; delete one first")])
    course.labs.filter(name=edited).exclude(name=name).delete()
    if name != edited:
        following = [assignment.pk for assignment in course.assignments.all() if assignment.lab_name == edited]
        course.assignments.filter(pk__in=following).update(renamed_to=name)
    return course.labs.update_or_create(name=name, defaults={"source": source})[0]


def copy_of(course: Course, entry: Entry) -> str:
    """Its source under a name that is free, with its comments kept."""
    taken = {other.name for other in labs_of(course)}
    name = next(name for number in count(2) if (name := f"{entry.name[:35]}-{number}") not in taken)
    return _NAME_LINE.sub(f"name: {name}", entry.typed, count=1)
