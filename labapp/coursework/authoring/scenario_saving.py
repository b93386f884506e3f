"""Stores and deletes a course's own scenarios."""

from django.db import transaction

from labapp.courses.models import Course, lock
from labapp.coursework.authoring.bundling import named_scenarios
from labapp.scenarios.models import CourseScenario
from sandboxes.authored.document import Document, FileError, Problem, source_text
from sandboxes.authored.scenario_file import read_scenario
from sandboxes.policy.posture import InputError
from sandboxes.prose import listed

MAX_SCENARIOS = 100


@transaction.atomic
def save_scenario(course: Course, typed: str, edited: CourseScenario | None) -> CourseScenario:
    """Replaces `edited`, or adds one. Raises FileError."""
    lock(course)
    name = read_scenario(source := source_text(typed)).name
    if reason := _why_not_named(course, name, edited):
        raise FileError([Document(source).problem(("name",), reason)])
    if not edited and course.scenarios.count() >= MAX_SCENARIOS:
        raise FileError([Problem((), None, f"a course holds {MAX_SCENARIOS} scenarios; delete one first")])
    row = edited or CourseScenario(course=course)
    row.name, row.source = name, source
    row.save()
    return row


@transaction.atomic
def delete_scenario(row: CourseScenario) -> None:
    """Raises InputError."""
    if labs := labs_using(row.course, row.name):
        raise InputError({"name": f"{row.name} was not deleted, because it is used by {listed(labs)}."})
    row.delete()


def labs_using(course: Course, name: str) -> list[str]:
    return [lab for lab, typed in course.labs.values_list("name", "source") if name in named_scenarios(typed)]


def _why_not_named(course: Course, name: str, row: CourseScenario | None) -> str:
    if row and row.name == name:
        return ""
    if course.scenarios.filter(name=name).exists():
        return "is the name of another scenario in this course; choose another, or edit that one"
    if row and (labs := labs_using(course, row.name)):
        return f"must stay {row.name}, because it is used by {listed(labs)}"
    return ""
