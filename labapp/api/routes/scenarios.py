"""A course's own scenarios."""

from django.db import transaction
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from labapp.api.auth import ApiRequest
from labapp.api.values import Body, Id, Name, Pages, answers
from labapp.courses.access import INSTRUCTORS, access_seat
from labapp.courses.models import STAFF
from labapp.coursework.authoring import scenario_saving
from labapp.scenarios.models import CourseScenario
from sandboxes.authored.document import source_text
from sandboxes.authored.scenario_file import read_scenario

router = Router(tags=["Scenarios"])


class ScenarioFile(Body):
    source: str = Field(description="Its YAML.")
    is_shared: bool | None = Field(None, description="With the students. Null leaves that as it is.")


class ListedScenario(Schema):
    name: str
    task: str = Field(validation_alias="offer_key", description="What a launch calls it.")
    is_shared: bool


class Scenario(ListedScenario):
    source: str


@router.get("/courses/{course_id}/scenarios", response=answers(list[ListedScenario]))
@paginate(Pages)
def list_scenarios(request: ApiRequest, course_id: Id) -> QuerySet[CourseScenario]:
    """For staff."""
    return access_seat(request.auth, course_id, STAFF).course.scenarios.all()


@router.post("/courses/{course_id}/scenarios", response=answers(Scenario))
@transaction.atomic
def save_scenario(request: ApiRequest, course_id: Id, body: ScenarioFile) -> CourseScenario:
    """For instructors. It replaces the one that has the file's `name`."""
    course = access_seat(request.auth, course_id, INSTRUCTORS).course
    namesake = course.scenarios.filter(name=read_scenario(source_text(body.source)).name).first()
    row = scenario_saving.save_scenario(course, body.source, namesake)
    if body.is_shared is not None:
        row.is_shared = body.is_shared
        row.save(update_fields=["is_shared"])
    return row


@router.get("/courses/{course_id}/scenarios/{name}", response=answers(Scenario))
def get_scenario(request: ApiRequest, course_id: Id, name: Name) -> CourseScenario:
    """For instructors."""
    return get_object_or_404(access_seat(request.auth, course_id, INSTRUCTORS).course.scenarios, name=name)


@router.delete("/courses/{course_id}/scenarios/{name}", response=answers(None, 204))
def delete_scenario(request: ApiRequest, course_id: Id, name: Name) -> Status[None]:
    """For instructors. It is refused while a lab uses it."""
    scenario_saving.delete_scenario(get_scenario(request, course_id, name))
    return Status(204, None)
