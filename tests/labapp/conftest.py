import asyncio
import json
from datetime import timedelta

import pytest
import redis
from django.utils import timezone

from labapp.accounts.models import User
from labapp.config.celery import app
from labapp.courses.models import Course, Enrolment, Role
from labapp.runner.executor import Executor
from labapp.runner.providers import RunnerProviders
from labapp.runner.writer import EventWriter
from labapp.runs.launching.actions import LaunchRequest, grid_cells, start_launch
from labapp.runs.models import Heartbeat, Launch, Run, State
from sandboxes.catalogue import TASKS
from sandboxes.policy.controls import CONTROLS
from sandboxes.policy.presets import PRESETS
from sandboxes.report import ProviderStatus, Report
from sandboxes.runtime import Runtime


def enrolled(username, course, role):
    user = User.objects.create_user(username)
    Enrolment.objects.create(course=course, user=user, role=role)
    return user


@pytest.fixture(autouse=True)
def static_files_on_demand(settings):
    """Or each new client would list every static file first."""
    settings.WHITENOISE_AUTOREFRESH = True


@pytest.fixture
def course(db):
    return Course.objects.create(title="Sandboxing")


@pytest.fixture
def student(course):
    return enrolled("student", course, Role.STUDENT)


@pytest.fixture
def classmate(course):
    return enrolled("classmate", course, Role.STUDENT)


@pytest.fixture
def instructor(course):
    return enrolled("instructor", course, Role.INSTRUCTOR)


@pytest.fixture
def assistant(course):
    return enrolled("assistant", course, Role.ASSISTANT)


@pytest.fixture
def stranger(db):
    """The instructor of another course."""
    return enrolled("stranger", Course.objects.create(title="Another course"), Role.INSTRUCTOR)


@pytest.fixture
def heartbeat(db):
    """What a runner with the four providers would have stored."""
    statuses = [
        ProviderStatus(
            name=name,
            title=title,
            summary=f"The {name} provider.",
            boundary=boundary,
            available=True,
            controls=tuple(sorted(CONTROLS)),
            meets_custom_code_floor=name in ("gvisor", "wasm"),
        )
        for name, title, boundary in (
            ("none", "No sandbox", "none"),
            ("docker", "Docker", "namespaces"),
            ("gvisor", "gVisor", "user-space kernel"),
            ("wasm", "WebAssembly", "language runtime"),
        )
    ]
    return Heartbeat.objects.create(
        runner="tests",
        alive_until=timezone.now() + timedelta(hours=1),
        slots=2,
        free_disk_mb=50_000,
        providers=[status.model_dump(mode="json") for status in statuses],
    )


@pytest.fixture
def model_is_set_up(heartbeat):
    heartbeat.model_name, heartbeat.model_calls = "stand-in", 1
    heartbeat.save()


@pytest.fixture
def make_run(db):
    """Stores a finished run. Other keywords are fields of its report."""

    def make(owner, provider="docker", posture="open", task="hello", launch=None, outcome="completed", **fields):
        report = Report(task=task, provider=provider, posture=PRESETS[posture], outcome=outcome, **fields)
        tasks = {task: TASKS[task].model_dump(mode="json")}
        return Run.objects.create(
            launch=launch or Launch.objects.create(owner=owner, title=TASKS[task].title, tasks=tasks),
            owner=owner,
            task_name=task,
            provider=provider,
            posture_name=posture,
            posture_values=json.loads(report.posture.model_dump_json()),
            start_kind=report.start_kind,
            state=State.FINISHED,
            started_at=timezone.now(),
            finished_at=timezone.now(),
            **Run.columns_of(report),
        )

    return make


@pytest.fixture
def launch_for(heartbeat):
    """Launches as the Launch page does. The runs stay in line, since there is no runner."""

    def launch(owner, task="hello", providers=("docker",), postures=("open",)):
        task = TASKS[task] if isinstance(task, str) else task
        return start_launch(
            LaunchRequest(owner, grid_cells(task, providers, {name: PRESETS[name] for name in postures}))
        )

    return launch


@pytest.fixture
def broker(settings, redis_url, monkeypatch):
    """Points the job queue, the channel layer and the cache at an empty Redis, and gives a client of it."""
    monkeypatch.setattr(app.conf, "broker_url", redis_url)
    # Celery keeps the pools of the first address that it tried, which an earlier test may have chosen.
    monkeypatch.setattr(app, "_pool", None)
    monkeypatch.setattr(app.amqp, "_producer_pool", None)
    settings.CHANNEL_LAYERS = {"default": settings.CHANNEL_LAYERS["default"] | {"CONFIG": {"hosts": [redis_url]}}}
    settings.CACHES = {"default": settings.CACHES["default"] | {"LOCATION": redis_url}}
    with redis.Redis.from_url(redis_url) as client:
        client.flushall()
        yield client


@pytest.fixture
def add_provider(heartbeat):
    """Adds a provider to the heartbeat, or changes one. Keywords are fields of its status."""

    def add(name, **fields):
        known = {status["name"]: status for status in heartbeat.providers}
        plain = {"name": name, "title": name.capitalize(), "summary": "", "boundary": "", "available": True}
        known[name] = ProviderStatus(**known.get(name, plain) | fields).model_dump(mode="json")
        heartbeat.providers = list(known.values())
        heartbeat.save()

    return add


@pytest.fixture(scope="module")
async def runtime(lab_data_dir):
    async with Runtime(lab_data_dir) as runtime:
        await runtime.prepare(["none"])
        yield runtime


@pytest.fixture
async def executor(runtime):
    writer = EventWriter("one")
    writing = asyncio.create_task(writer.write_for_ever())
    yield (executor := Executor("one", RunnerProviders(runtime, ["none", "dind"]), writer))
    executor.stop()
    await executor.until_idle()
    writing.cancel()
