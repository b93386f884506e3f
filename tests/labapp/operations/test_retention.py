import json
from datetime import timedelta

import pytest
from asgiref.sync import sync_to_async
from asgiref.testing import ApplicationCommunicator
from django.urls import reverse
from django.utils import timezone

from labapp import asgi
from labapp.config.services import keep_events_days
from labapp.coursework import attempts, grading, retention
from labapp.coursework.labs.steps.base import FormContext
from labapp.coursework.models import Assignment, StepLaunch
from labapp.coursework.retention import prune_batch
from labapp.runs.models import Run, State, StoredEvent
from labapp.worker import tasks
from sandboxes.events import Event
from sandboxes.policy.posture import InputError
from sandboxes.report import Finding
from tests.labapp.coursework.labs.writing import source_of

KINDS = ["started", "leak", "stdout", "finished"]
QUESTION = {"ask": "When?", "find": "step", "event": {"kind": "leak"}}
LAB = source_of({"kind": "investigate", "task": "hello", "runs": [{"provider": "docker"}], "questions": [QUESTION]})


@pytest.fixture
def old_run(make_run, student, settings):
    settings.LAB_KEEP_EVENTS_DAYS = 30

    def make(days=31):
        verdicts = {"read-ssh-key": Finding(verdict="breached", evidence="Seen.", seen_by="it")}
        run = make_run(student, verdicts=verdicts, cold_start_ms=12.5, stdout="hello\n")
        Run.objects.filter(pk=run.pk).update(finished_at=timezone.now() - timedelta(days=days))
        for seq, kind in enumerate(KINDS, 1):
            StoredEvent.of(run.pk, Event(seq=seq, at_ms=seq, step=1, signal="lifecycle", kind=kind, message=".")).save()
        return run

    return make


def kinds(run):
    return [json.loads(event.line)["kind"] for event in run.events.all()]


def test_nothing_is_pruned_unless_it_is_set(old_run, settings):
    run, settings.LAB_KEEP_EVENTS_DAYS = old_run(days=9999), keep_events_days()
    prune_batch()
    assert kinds(run) == KINDS
    assert tasks.prune_events.name in tasks.SCHEDULE


@pytest.mark.parametrize("days", ["0", "-1", "1.5", "30d", "99999"])
def test_a_bad_number_of_days_is_refused(days, monkeypatch):
    monkeypatch.setenv("LAB_KEEP_EVENTS_DAYS", days)
    with pytest.raises(InputError, match="whole number of days"):
        keep_events_days()


def test_only_old_finished_runs_lose_events_and_no_run_loses_anything_else(old_run):
    old, young, running = old_run(), old_run(days=29), old_run()
    Run.objects.filter(pk=running.pk).update(state=State.RUNNING)
    before = list(Run.objects.values())
    for _ in range(2):
        prune_batch()
    assert [kinds(run) for run in (old, young, running)] == [["pruned", "finished"], KINDS, KINDS]
    assert list(Run.objects.values()) == before


def test_it_works_in_batches_and_each_sends_for_the_next(old_run, monkeypatch):
    monkeypatch.setattr(retention, "RUNS_IN_BATCH", 2)
    runs, sent = [old_run() for _ in range(3)], [[]]
    monkeypatch.setattr(tasks.prune_events, "apply_async", lambda arguments, **_: sent.append(arguments))
    for pruned in (2, 3):
        tasks.prune_events.run(*sent.pop())
        assert sum("pruned" in kinds(run) for run in runs) == pruned
    assert sent == []


def test_a_regrade_after_pruning_gives_the_same_points(old_run, course, student):
    assignment = Assignment.objects.create(course=course, title="A lab", source=LAB)
    work, run, step = attempts.work_of(assignment, student.enrolments.get()), old_run(), assignment.lab.steps[0]
    Run.objects.update(posture_name=(cell := step.cells(work.variant, {})[0]).posture_name)
    Run.objects.update(posture_values=cell.posture.model_dump(mode="json"))
    made = StepLaunch.objects.create(work=work, step=step.id, launch=run.launch)
    form = step.form(FormContext(work.variant, attempts.runs_looked_at(work, step)), {"q0": "1"})
    assert form.is_valid(), form.errors
    attempts.answer(work, step, form.cleaned_data)

    def points_after_pruning():
        prune_batch()
        grading.regrade(assignment, LAB)
        return assignment.works.get().points

    assert assignment.works.get().points == points_after_pruning() == step.points > 0
    made.delete()  # The control: the same run, as if no lab had made it.
    assert points_after_pruning() == 0


def test_the_page_and_the_download_say_so(old_run, client, student):
    run = old_run()
    client.force_login(student)
    assert "pruned" not in client.get(run.get_absolute_url()).text
    prune_batch()
    assert "because of the run&#x27;s age. Its verdicts" in client.get(run.get_absolute_url()).text
    notice, last = map(json.loads, client.get(reverse("run-events", args=[run.pk])).text.splitlines())
    assert (notice["seq"], notice["data"], last["seq"], last["kind"]) == (3, {"count": 3}, 4, "finished")
    assert notice["message"].startswith("3 events were pruned")


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("cursor", "expected"), [(0, ["pruned", "finished"]), (3, ["finished"])])
async def test_the_socket_says_so_to_a_page_that_missed_any(cursor, expected, old_run, client, student, broker):
    run = await sync_to_async(old_run)()
    await sync_to_async(prune_batch)()
    await client.aforce_login(student)
    cookie = "; ".join(f"{name}={morsel.value}" for name, morsel in client.cookies.items())
    headers = [(b"host", b"localhost"), (b"origin", b"http://localhost"), (b"cookie", cookie.encode())]
    scope = {"type": "websocket", "path": "/ws/events/", "headers": headers}
    socket = ApplicationCommunicator(asgi.application, scope | {"query_string": f"after={run.pk}:{cursor}".encode()})
    await socket.send_input({"type": "websocket.connect"})
    _, frame, close = [await socket.receive_output(20) for _ in range(3)]
    await socket.send_input({"type": "websocket.disconnect", "code": 1001})
    await socket.wait(20)
    assert [event["kind"] for event in json.loads(frame["text"])["events"]] == expected
    assert close["code"] == 4000
