"""Fetches a course's members, as a roster like any file's."""

from collections.abc import Iterator

from pydantic import BaseModel
from pylti1p3.names_roles import NamesRolesProvisioningService
from requests.structures import CaseInsensitiveDict
from requests.utils import parse_header_links

from labapp.courses.models import Role
from labapp.courses.rosters.roster import MAX_ROWS, LeftOut, Roster, quoted
from labapp.lti.calling import Connector, PlatformError, failures_in_words
from labapp.lti.models import Context
from labapp.lti.people import TEST_USER, Detail, Key, as_student, role_of

MAX_PAGES = 1000


class _Member(BaseModel):
    user_id: Key
    roles: list[str]
    status: Detail = "Active"
    name: Detail = ""
    given_name: Detail = ""
    family_name: Detail = ""
    email: Detail = ""
    lis_person_sourcedid: Detail = ""

    @property
    def why_skipped(self) -> str:
        if self.status not in ("Active", ""):
            return "is not enrolled"
        if TEST_USER in self.roles:
            return "is a test student"
        return "" if role_of(self.roles) == Role.STUDENT else "is not a student there"


class _Page(BaseModel):
    members: list[_Member]


def fetch_roster(context: Context) -> Roster:
    """All of it or nothing, since those who are missing can be dropped. Raises PlatformError."""
    with failures_in_words():
        members = {member.user_id: member for member in _members(context)}
    roster = Roster()
    for row, member in enumerate(members.values(), 1):
        name = member.name or f"{member.given_name} {member.family_name}".strip()
        student = as_student(row, member.user_id, name, member.email, member.lis_person_sourcedid)
        if member.why_skipped:
            roster.skipped.append(LeftOut(row, f"{quoted(str(student))} {member.why_skipped}.", name))
        else:
            roster.students.append(student)
    if unnamed := sum(not student.name for student in roster.students):
        roster.notes.append(f"The learning system withheld {unnamed:,} of the names, so its ids stand in for them.")
    return roster


def _members(context: Context) -> Iterator[_Member]:
    """The library would miss a next page whose `rel` has no quotes, so the links are read here."""
    service = NamesRolesProvisioningService(Connector(context.platform), {})
    url, count = context.members_url, 0
    for _ in range(MAX_PAGES):
        answer = service.get_nrps_data(url)
        members = _Page.model_validate(answer["body"]).members
        if (count := count + len(members)) > MAX_ROWS:
            break
        yield from members
        links = parse_header_links(CaseInsensitiveDict(answer["headers"]).get("link", ""))
        if not (url := next((link["url"] for link in links if link.get("rel") == "next"), "")):
            return
    raise PlatformError(f"The list has over {MAX_ROWS:,} members, or over {MAX_PAGES:,} pages.")
