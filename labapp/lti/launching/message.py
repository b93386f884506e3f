"""What a verified launch says."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from labapp.courses.models import Role
from labapp.courses.rosters.roster import Student
from labapp.lti.addresses import MAX_URL_CHARS
from labapp.lti.people import Detail, Key, as_student, role_of

_LTI = "https://purl.imsglobal.org/spec/lti"
_Url = Annotated[str, Field(pattern=r"^[ -~]*$", max_length=MAX_URL_CHARS)]


class LaunchError(Exception):
    """Why a launch is refused, in words for whoever clicked."""


class Named(BaseModel):
    id: Key
    title: Detail = ""
    label: Detail = ""


class _Custom(BaseModel):
    """The lab puts these in each link, and a platform keeps them when its course is copied."""

    assignment: Detail = ""
    lab: Detail = ""


class _Records(BaseModel):
    person_sourcedid: Detail = ""


class _Grades(BaseModel):
    lineitem: _Url | None = None


class _Members(BaseModel):
    context_memberships_url: _Url | None = None


class _Picking(BaseModel):
    deep_link_return_url: _Url
    data: str | None = None


class Message(BaseModel):
    model_config = ConfigDict(populate_by_name=True)

    subject: Key = Field(validation_alias="sub")
    name: Detail = ""
    given_name: Detail = ""
    family_name: Detail = ""
    email: Detail = ""
    kind: Literal["LtiResourceLinkRequest", "LtiDeepLinkingRequest"] = Field(
        validation_alias=f"{_LTI}/claim/message_type"
    )
    deployment_id: Key = Field(validation_alias=f"{_LTI}/claim/deployment_id")
    target_link_uri: _Url | None = Field(None, validation_alias=f"{_LTI}/claim/target_link_uri")
    roles: list[str] = Field(validation_alias=f"{_LTI}/claim/roles")
    context: Named = Field(validation_alias=f"{_LTI}/claim/context")
    link: Named | None = Field(None, validation_alias=f"{_LTI}/claim/resource_link")
    custom: _Custom = Field(_Custom(), validation_alias=f"{_LTI}/claim/custom")
    records: _Records = Field(_Records(), validation_alias=f"{_LTI}/claim/lis")
    grades: _Grades = Field(_Grades(), validation_alias=f"{_LTI}-ags/claim/endpoint")
    members: _Members = Field(_Members(), validation_alias=f"{_LTI}-nrps/claim/namesroleservice")
    picking: _Picking | None = Field(None, validation_alias=f"{_LTI}-dl/claim/deep_linking_settings")

    @field_validator("custom", "records", "grades", "members", mode="before")
    @classmethod
    def _or_empty(cls, claim: object) -> object:
        """PHP writes an empty object as a list."""
        return claim or {}

    @property
    def role(self) -> Role | None:
        return role_of(self.roles)

    @property
    def person(self) -> Student:
        name = self.name or f"{self.given_name} {self.family_name}".strip()
        return as_student(0, self.subject, name, self.email, self.records.person_sourcedid)

    @property
    def course_title(self) -> str:
        return self.context.title or self.context.label or "Untitled course"

    @property
    def lineage(self) -> int:
        """That of the assignment which the link was made for, or 0."""
        number = self.custom.assignment
        return int(number) if number.isascii() and number.isdigit() and len(number) < 19 else 0
