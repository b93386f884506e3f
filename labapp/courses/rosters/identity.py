"""What tells whether two rows, or a row and a seat, are one person."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from labapp.courses.rosters.headers import plain

Key = tuple[str, str]  # A kind of identifier, as messages call it, and its value.
LTI_SUBJECT = "learning system's id"


class Person(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def login(self) -> str: ...
    @property
    def email(self) -> str: ...
    @property
    def student_id(self) -> str: ...
    @property
    def lti_subject(self) -> str: ...


@dataclass(frozen=True)
class Identity:
    name: str
    identifiers: dict[str, str]

    @property
    def keys(self) -> list[Key]:
        """A login that is an address also counts as one."""
        login = self.identifiers.get("login", "")
        return [*self.identifiers.items(), *([("e-mail", login)] if "@" in login else [])]

    def differs_in(self, other: "Identity") -> list[str]:
        return [kind for kind, value in self.identifiers.items() if other.identifiers.get(kind, value) != value]

    def has_other_name_than(self, other: "Identity") -> bool:
        return bool(self.name and other.name and self.name != other.name)


def identity_of(person: Person, canvas_cells: Mapping[str, str]) -> Identity:
    identifiers = {
        "student id": without_zeros(person.student_id.casefold()),
        "login": person.login.casefold(),
        "e-mail": person.email.casefold(),
        "Canvas id": canvas_cells.get("ID", "").strip(),
        LTI_SUBJECT: person.lti_subject,
    }
    return Identity(name_key(person.name), {kind: value for kind, value in identifiers.items() if value})


def name_key(name: str) -> str:
    return plain(name) or name


def without_zeros(value: str) -> str:
    """A spreadsheet drops an id's leading zeros when it saves the file again."""
    return (value.lstrip("0") or "0") if value.isdigit() else value
