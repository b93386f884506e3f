from datetime import timedelta

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from labapp.accounts.links import issue_link
from labapp.api.models import MAX_TOKENS, Token
from labapp.runs.models import Run, StoredEvent
from sandboxes.events import Event
from tests.labapp.coursework.classroom import LAB, Classroom

HELLO = {"task": "hello", "providers": ["docker"], "postures": ["open"]}
PASSWORD = "a long enough password"


@pytest.fixture
def room(db, heartbeat):
    return Classroom()


def test_a_token_is_shown_once_stored_hashed_and_revoked_by_its_owner_alone(student, classmate, client, broker):
    client.force_login(student)
    secret = client.post(reverse("tokens"), {"name": "notebook"}).context["secret"]
    token, program = Token.objects.get(), Client(headers={"Authorization": f"Bearer {secret}"})
    assert secret not in client.get(reverse("tokens")).text + str(vars(token))
    assert client.get("/api/v1/me").status_code == 401  # A session is no token.
    for user, status in ((classmate, 200), (student, 401)):
        client.force_login(user)
        client.post(reverse("revoke-token", args=[token.pk]))
        assert program.get("/api/v1/me").status_code == status
    statuses = [client.post(reverse("tokens"), {"name": "more"}).status_code for _ in range(MAX_TOKENS + 1)]
    assert statuses[-2:] == [200, 400]


@pytest.mark.parametrize("cause", ["reset", "change", "switch-off"])
def test_a_new_password_or_switching_off_revokes_tokens(student, stranger, caller, client, cause):
    student.set_password("the old password")
    student.save()
    call, new = caller(student), {"password1": PASSWORD, "password2": PASSWORD}
    assert call("get", "/me").json() == {"username": "student", "is_administrator": False}
    if cause == "reset":
        client.post(issue_link(student, "reset", "").get_absolute_url(), new)
    elif cause == "change":
        client.force_login(student)
        client.post(reverse("account_change_password"), new | {"oldpassword": "the old password"})
    else:
        stranger.is_staff = True
        stranger.save()
        client.force_login(stranger)
        for route in ("switch-off", "switch-on"):
            client.post(reverse(route, args=[student.pk]))
    assert call("get", "/me").status_code == 401


def test_a_launch_keeps_to_the_floor_the_quotas_and_the_limits(student, course, caller, heartbeat, settings):
    call, code = caller(student), HELLO | {"task": "custom", "code": "print(1)"}
    settings.LAB_IS_SHARED = True
    assert "other people can reach this site" in call("post", "/launches", code).json()["problems"]["provider"]
    assert [each["name"] for each in call("get", "/providers").json()["items"] if each["takes_your_code"]] == [
        "gvisor",
        "wasm",
    ]
    call("post", "/postures", {"name": "mine", "values": {"base": "defensive", "monitor": "kill"}})
    made = call("post", "/launches", code | {"providers": ["gvisor"], "postures": ["mine"], "course": course.pk})
    run = call("get", f"/runs/{made.json()['runs'][0]}").json()
    assert (run["state"], run["course"], run["posture_values"]["monitor"]) == ("queued", course.pk, "kill")
    assert call("post", f"/launches/{run['launch']}/cancel").json()["is_finished"]
    assert "no seat" in call("post", "/launches", HELLO | {"course": course.pk + 1}).json()["detail"]
    assert (
        "holds 48"
        in call("post", "/launches", HELLO | {"task": "each-flag", "providers": ["none", "docker", "wasm"]}).text
    )
    course.student_cpu_minutes = 0
    course.save()
    assert "CPU" in call("post", "/launches", HELLO).json()["problems"]["launch"]
    assert Run.objects.count() == 1


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"name": "a", "values": {}, "colour": 1}', "colour: Extra inputs"),
        ('{"name": "a", "values": {"egres": "proxy"}}', "egres"),
        ('{"name": "a\\u0000", "values": {}}', "NUL"),
        ('{"name": "\\ud800", "values": {}}', "surrogates"),
        ('{"name": "a", "values": {"cpus": NaN}}', "Out of range"),
        ('{"name": ', "Cannot parse"),
        ("[" * 100_000, "Cannot parse"),
        (" " * 5_000_000, "over 4 MB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_body_is_refused_with_its_cause(student, caller, body, cause):
    response = caller(student)("post", "/postures", body)
    assert (response.status_code, cause in response.json()["detail"]) == (400, True), response.text


def test_runs_and_events_come_in_pages(student, caller, make_run):
    runs, call = [make_run(student, provider) for provider in ("docker", "wasm", "docker", "docker")], caller(student)
    page = call("get", "/runs?provider=docker&limit=2&offset=1").json()
    assert ([run["id"] for run in page["items"]], page["count"]) == ([runs[2].pk, runs[3].pk], 3)
    assert call("get", "/runs?limit=501").json()["problems"].keys() == {"limit"}
    events = (Event(seq=seq, at_ms=0, step=0, signal="lifecycle", kind="stdout", message="\0") for seq in range(1, 503))
    StoredEvent.objects.bulk_create(StoredEvent.of(runs[0].pk, event) for event in events)
    pages = [call("get", f"/runs/{runs[0].pk}/events?after={after}").json() for after in (0, 500)]
    assert [(page["items"][-1]["seq"], page["is_last"]) for page in pages] == [(500, False), (502, True)]


def test_a_roster_is_previewed_and_then_applied_unless_it_is_stale(room, caller):
    call, path, body = (
        caller(room.instructor.user),
        f"/courses/{room.course.pk}/roster",
        {"text": "Name;E-mail\nZoë;z@example.edu"},
    )
    preview = call("post", path, body).json()
    assert (preview["added"], room.course.students.count()) == (["Zoë"], 0)
    body["fingerprint"] = preview["fingerprint"]
    assert [call("post", path, body).status_code for _ in range(2)] == [200, 409]
    assert call("get", path).json()["items"][-1]["email"] == "z@example.edu"


def test_settings_change_as_on_the_page_and_grades_are_the_gradebooks(room, caller):
    late, idle, call = room.seat("Late"), room.seat("Idle"), caller(room.instructor.user)
    room.pick(late)
    room.write(late)
    path, dates = (
        f"/assignments/{room.assignment.pk}",
        {"opens_at": "2020-01-01T00:00Z", "due_at": "2020-01-02T01:00+01:00"},
    )
    assert call("patch", path, {"late_percent": 50}).json()["problems"].keys() == {"late_percent"}
    call("patch", path, dates)
    changed = call("patch", path, {"late_percent": 50}).json()
    assert (changed["due_at"], changed["title"]) == ("2020-01-02T00:00:00Z", "A first lab")
    first, second = call("get", f"{path}/grades").json()["items"]
    assert [(step["points"], step["flags"]) for step in first["steps"]] == [
        (None, []),
        (1, ["late"]),
        (None, ["to mark"]),
    ]
    assert (first["points"], second["points"]) == (1, None)
    assert call("put", f"{path}/grades/{idle.pk}/pick", {"points": 3, "reason": "Too many"}).status_code == 400
    for points in (0, 1.5, None):
        assert (
            call("put", f"{path}/grades/{idle.pk}/pick", {"points": points, "reason": "So"}).json()["points"] == points
        )


def test_reopening_a_debrief_must_be_agreed_to(room, caller):
    room.change(attempts=1, source=LAB.replace("title: Pick one", "title: Pick one\n    debrief: This."))
    room.pick(room.seat("Wrong"), right=False)
    call, path = caller(room.instructor.user), f"/assignments/{room.assignment.pk}"
    assert "let Wrong answer" in call("patch", path, {"attempts": 2}).json()["detail"]
    assert call("patch", path, {"attempts": 2, "reopen": True}).json()["attempts"] == 2


def test_an_exam_shuts_the_api_and_then_holds_the_grade(room, caller, client):
    room.change(exam_minutes=10, closes_at=timezone.now() + timedelta(hours=1))
    call, grades = caller((seat := room.seat("Sitter")).user), f"/assignments/{room.assignment.pk}/grades"
    client.force_login(seat.user)
    client.post(room.url("start-exam"))
    room.pick(seat)
    assert [call("get", "/runs").status_code, call("post", "/launches", HELLO).status_code] == [403, 403]
    client.post(room.url("hand-in"))
    assert call("get", grades).json()["items"] == []
    room.change(closes_at=timezone.now())
    assert call("get", grades).json()["items"][0]["points"] == 2
