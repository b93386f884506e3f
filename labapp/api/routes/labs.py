"""The labs that a course can assign."""

from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from labapp.api.auth import ApiRequest
from labapp.api.values import Body, Id, Name, Pages, answers
from labapp.courses.access import INSTRUCTORS, access_seat
from labapp.courses.models import STAFF
from labapp.coursework.authoring import saving
from labapp.coursework.authoring.library import Entry, labs_of
from labapp.coursework.authoring.views import entry_or_404

router = Router(tags=["Labs"])


class LabFile(Body):
    source: str = Field(description="Its YAML.")


class ListedLab(Schema):
    name: str
    title: str | None = Field(description="Null if it needs mending.")
    is_own: bool

    @staticmethod
    def resolve_title(entry: Entry) -> str | None:
        return entry.lab.title if entry.is_sound else None


class Lab(ListedLab):
    source: str = Field(validation_alias="typed")


@router.get("/courses/{course_id}/labs", response=answers(list[ListedLab]))
@paginate(Pages)
def list_labs(request: ApiRequest, course_id: Id) -> list[Entry]:
    """For staff: those that ship, and the course's own."""
    return labs_of(access_seat(request.auth, course_id, STAFF).course)


@router.post("/courses/{course_id}/labs", response=answers(Lab))
def save_lab(request: ApiRequest, course_id: Id, body: LabFile) -> Entry:
    """For instructors. It replaces the one that has the file's `name`. An assignment keeps its lab until a regrade."""
    course = access_seat(request.auth, course_id, INSTRUCTORS).course
    return entry_or_404(course, saving.save_lab(course, body.source, overwrite=True).name)


@router.get("/courses/{course_id}/labs/{name}", response=answers(Lab))
def get_lab(request: ApiRequest, course_id: Id, name: Name) -> Entry:
    """For instructors."""
    return entry_or_404(access_seat(request.auth, course_id, INSTRUCTORS).course, name)


@router.delete("/courses/{course_id}/labs/{name}", response=answers(None, 204))
def delete_lab(request: ApiRequest, course_id: Id, name: Name) -> Status[None]:
    """For instructors. A shipped lab that the course had changed is back as it shipped."""
    get_object_or_404(access_seat(request.auth, course_id, INSTRUCTORS).course.labs, name=name).delete()
    return Status(204, None)
