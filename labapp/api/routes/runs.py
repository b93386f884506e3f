"""Runs, and their events."""

import json
from datetime import datetime
from typing import Annotated

from django.db.models import QuerySet
from ninja import Field, FilterLookup, FilterSchema, Query, Router, Schema
from ninja.pagination import paginate

from labapp.api.auth import ApiRequest
from labapp.api.values import MOST_PAGE_ITEMS, Id, Name, Pages, answers
from labapp.runs import models
from labapp.runs.access import access_run, check_may_cancel, visible_runs
from labapp.runs.ending import cancel_runs
from sandboxes.events import Event
from sandboxes.policy.setups.setup import Unmodelled
from sandboxes.report import Finding, Job, Outcome, StartKind, Usage

router = Router(tags=["Runs"])


class RunFilter(FilterSchema):
    course: Id | None = None
    launch: Id | None = None
    provider: Name | None = None
    task: Annotated[Name | None, FilterLookup("task_name")] = None
    state: models.State | None = None


class Run(Schema):
    """What has been measured so far. A figure that was not measured is null."""

    id: int
    launch: int = Field(validation_alias="launch_id")
    course: int | None = Field(validation_alias="course_id")
    owner: str | None = Field(None, validation_alias="owner.username", description="Null for the baseline.")
    task: str = Field(validation_alias="task_name")
    provider: str
    posture: str = Field(validation_alias="posture_name")
    state: models.State
    started_at: datetime | None
    finished_at: datetime | None
    outcome: Outcome | None = Field(validation_alias="report.outcome")
    reason: str = Field(validation_alias="report.reason")
    verdicts: dict[str, Finding] = Field(validation_alias="report.verdicts")
    job: Job | None = Field(validation_alias="report.job")
    not_enforced: list[str] = Field(validation_alias="report.not_enforced")
    start_kind: StartKind = Field(validation_alias="started_as")
    qualifier: str = Field(validation_alias="report.qualifier", description="`emulated`, `stand-in` or empty.")
    overlapped: int = Field(validation_alias="report.overlapped", description="Other work during the start.")
    cold_start_ms: float | None = Field(validation_alias="report.cold_start_ms")
    workloads_ms: dict[str, float] = Field(validation_alias="report.workloads_ms")
    usage: Usage | None = Field(validation_alias="report.usage")


class WholeRun(Run):
    posture_values: dict[str, object]
    unmodelled: list[Unmodelled] | None = Field(description="What it leaves out of a container that it was read from.")
    stdout: str = Field(validation_alias="full_report.stdout")
    stderr: str = Field(validation_alias="full_report.stderr")
    truncated: bool = Field(validation_alias="report.truncated")


class Events(Schema):
    items: list[Event]
    is_last: bool = Field(description="The run has ended, and has no event after these.")


@router.get("/runs", response=answers(list[Run]))
@paginate(Pages)
def list_runs(request: ApiRequest, only: Query[RunFilter]) -> QuerySet[models.Run]:
    """Yours and the baseline's, and for staff their students' too."""
    return only.filter(visible_runs(request.auth)).select_related("owner").defer("details")


@router.get("/runs/{run_id}", response=answers(WholeRun))
def get_run(request: ApiRequest, run_id: Id) -> models.Run:
    return access_run(request.auth, run_id)


@router.post("/runs/{run_id}/cancel", response=answers(WholeRun))
def cancel_run(request: ApiRequest, run_id: Id) -> models.Run:
    check_may_cancel(access_run(request.auth, run_id))
    cancel_runs(models.Run.objects.filter(pk=run_id))
    return access_run(request.auth, run_id)


@router.get("/runs/{run_id}/events", response=answers(Events))
def list_events(request: ApiRequest, run_id: Id, after: Annotated[int, Field(ge=0, le=10**9)] = 0) -> Events:
    """The next 500 whose `seq` is above `after`. Ask again from the last one, until `is_last`."""
    run = access_run(request.auth, run_id)  # Before its events, so that one that had finished has them all.
    lines = list(run.events.filter(seq__gt=after).values_list("line", flat=True)[: MOST_PAGE_ITEMS + 1])
    events = [Event.model_validate(json.loads(line)) for line in lines[:MOST_PAGE_ITEMS]]
    return Events(items=events, is_last=run.is_finished and len(lines) == len(events))
