"""What can be launched, and launches."""

from datetime import datetime
from typing import Any

from django.db.models import Prefetch, QuerySet
from django.http import QueryDict
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from labapp.accounts.models import User
from labapp.api.auth import ApiRequest
from labapp.api.values import Body, Id, Pages, answers, refusal_of
from labapp.runs import models
from labapp.runs.access import access_launch, check_may_cancel, launches_in_history
from labapp.runs.ending import cancel_runs
from labapp.runs.launching import floor
from labapp.runs.launching.actions import MAX_RUNS_IN_LAUNCH, LaunchRequest, start_launch
from labapp.runs.launching.forms import OFFERS, LaunchForm
from labapp.runs.quotas.seats import chosen_course
from labapp.runs.scheduling.runners import Runners
from labapp.scenarios.models import scenarios_offered_to
from sandboxes.report import StartKind

router = Router(tags=["Launches"])


class Task(Schema):
    name: str
    title: str
    summary: str


class Provider(Schema):
    name: str
    title: str
    boundary: str
    available: bool
    start_kinds: list[StartKind]
    takes_your_code: bool


class NewLaunch(Body):
    task: str = Field(examples=["hello"])
    providers: list[str] = Field(max_length=MAX_RUNS_IN_LAUNCH, examples=[["gvisor"]])
    postures: list[str] = Field(
        [], max_length=MAX_RUNS_IN_LAUNCH, description="Presets, or your own, by name.", examples=[["defensive"]]
    )
    course: Id | None = Field(None, description="Whose quota pays. By default, the last that you launched for.")
    start: StartKind = "cold"
    kill: bool = Field(False, description="Sets `monitor: kill` in each posture.")
    compare: bool = Field(True, description="Also run the task's variants of each posture, if it has any.")
    code: str | None = Field(None, description="The Python of the task `custom`.")
    trials: int | None = Field(None, description="This and the next two are for a model's task.")
    injection: str | None = None
    system: str | None = None


class Launch(Schema):
    id: int
    title: str
    owner: str | None = Field(None, validation_alias="owner.username")
    created_at: datetime
    runs: list[int]
    is_finished: bool

    @staticmethod
    def resolve_runs(launch: models.Launch) -> list[int]:
        return [run.pk for run in launch.runs.all()]

    @staticmethod
    def resolve_is_finished(launch: models.Launch) -> bool:
        return all(run.is_finished for run in launch.runs.all())


@router.get("/tasks", response=answers(list[Task]))
@paginate(Pages)
def list_tasks(request: ApiRequest) -> list[dict[str, str]]:
    """Those that ship, and your courses' scenarios."""
    offers = OFFERS | scenarios_offered_to(request.auth)
    return [{"name": name, "title": task.title, "summary": task.summary} for name, task in offers.items()]


@router.get("/providers", response=answers(list[Provider]))
@paginate(Pages)
def list_providers(request: ApiRequest) -> list[dict[str, Any]]:
    via_proxy = floor.came_through_proxy(request)
    return [
        status.model_dump() | {"takes_your_code": not floor.refusal(status, via_proxy=via_proxy)}
        for status in Runners().statuses
    ]


@router.get("/launches", response=answers(list[Launch]))
@paginate(Pages)
def list_launches(request: ApiRequest) -> QuerySet[models.Launch]:
    """Yours, and for staff their students' too."""
    runs = Prefetch("runs", models.Run.objects.only("launch", "state"))
    return (
        launches_in_history(request.auth).select_related("owner").defer("tasks").prefetch_related(runs).order_by("pk")
    )


@router.post("/launches", response=answers(Launch, 201))
def launch(request: ApiRequest, body: NewLaunch) -> Status[models.Launch]:
    """One task, under each provider with each posture. It returns at once, with its runs in line."""
    user, via_proxy = request.auth, floor.came_through_proxy(request)
    form = LaunchForm(_as_posted(body, user), user=user, asked=QueryDict(), via_proxy=via_proxy)
    if not form.is_valid():
        raise refusal_of(form)
    course = chosen_course(user, {"course": body.course and str(body.course)})
    return Status(201, start_launch(LaunchRequest(user, form.cells(), course, via_proxy)))


def _as_posted(body: NewLaunch, user: User) -> QueryDict:
    saved = {posture.name: posture.offer_key for posture in user.postures.all()}
    data = QueryDict(mutable=True)
    data.update(body.model_dump(exclude={"providers", "postures", "course"}, exclude_none=True))
    data.setlist("provider", body.providers)
    data.setlist("posture", [saved.get(name, name) for name in body.postures])
    return data


@router.get("/launches/{launch_id}", response=answers(Launch))
def get_launch(request: ApiRequest, launch_id: Id) -> models.Launch:
    return access_launch(request.auth, launch_id)


@router.post("/launches/{launch_id}/cancel", response=answers(Launch))
def cancel_launch(request: ApiRequest, launch_id: Id) -> models.Launch:
    """A waiting run ends at once, and a running one soon after."""
    check_may_cancel(found := access_launch(request.auth, launch_id))
    cancel_runs(found.runs.all())
    return found
