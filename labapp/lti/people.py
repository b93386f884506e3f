"""A person as a platform describes them, in a launch or in a list of members."""

from collections.abc import Collection
from typing import Annotated

from pydantic import BeforeValidator, StringConstraints

from labapp.courses.models import Role
from labapp.courses.rosters.fields import MAX_CHARS, address, is_address, tidy
from labapp.courses.rosters.roster import Student

_MEMBERSHIP = "http://purl.imsglobal.org/vocab/lis/v2/membership"
TEST_USER = "http://purl.imsglobal.org/vocab/lti/system/person#TestUser"


def _as_text(value: object) -> object:
    """Some platforms send an id as a number."""
    return str(value) if type(value) is int else value


def _detail(value: object) -> str:
    text = tidy(str(value)) if isinstance(value, str | int) else ""
    return "".join(char for char in text if char.isprintable() or char in "\u200c\u200d")[:MAX_CHARS]


Key = Annotated[str, StringConstraints(pattern=r"^[ -~]{1,255}$"), BeforeValidator(_as_text)]
Detail = Annotated[str, BeforeValidator(_detail)]  # It may be withheld, and nothing is refused for its sake.


def as_student(row: int, subject: str, name: str, email: str, student_id: str) -> Student:
    known_address = address(email) if is_address(email) else ""
    return Student(row, name=name[:MAX_CHARS], email=known_address, student_id=student_id, lti_subject=subject)


def role_of(roles: Collection[str]) -> Role | None:
    """From their roles in the course alone. Those in the institution or the system give nothing.

    An assistant is sent as an instructor too, and a list of members may give a role by its short name.
    """
    held = {role.removeprefix(_MEMBERSHIP).removeprefix("#") for role in roles}
    if any(role.startswith(("/Instructor#TeachingAssistant", "TeachingAssistant")) for role in held):
        return Role.ASSISTANT
    if "Instructor" in held:
        return Role.INSTRUCTOR
    return Role.STUDENT if "Learner" in held else None
