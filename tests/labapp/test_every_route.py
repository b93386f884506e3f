"""Every route and socket, tried by every kind of visitor. A new route fails here until it is listed."""

import re
from datetime import timedelta
from html import unescape
from urllib.parse import parse_qsl

import pytest
from asgiref.testing import ApplicationCommunicator
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver, reverse

from labapp import asgi
from labapp.accounts.links import issue_link
from labapp.courses.joining.codes import rotate_code
from labapp.courses.models import SeatLink
from labapp.coursework import attempts
from labapp.coursework.labs.shipped import campaign_sources
from labapp.coursework.models import Assignment, Comment, CourseLab, Extension
from labapp.lti.models import Invitation, Platform
from labapp.postures.models import SavedPosture
from labapp.runs.launching.actions import LaunchRequest, grid_cells, start_launch
from sandboxes.catalogue.terminal import TERMINAL
from sandboxes.policy.presets import OPEN

OWNER = {"owner"}
INSTRUCTOR = {"instructor"}
STAFF = INSTRUCTOR | {"assistant"}
MEMBERS = STAFF | OWNER | {"classmate"}
SIGNED_IN = MEMBERS | {"stranger"}  # The stranger teaches another course, and administers the site.
ANYONE = SIGNED_IN | {"anonymous"}

# Who is let in, what `pk` stands for, and the routes.
ROUTES = [
    (ANYONE, None, "healthz account_login account_logout account_inactive forgotten-password join-code"),
    (ANYONE, None, "join account-link university-login university-callback"),
    (ANYONE, None, "lti-keys lti-login lti-launch lti-answer lti-arrival lti-register"),
    (SIGNED_IN, None, "tokens"),
    (SIGNED_IN, "token", "revoke-token"),  # Each revokes only their own.
    ({"stranger"}, None, "platforms new-platform rotate-key"),
    ({"stranger"}, "platform", "platform remove-platform decide-platform allow-deployment"),
    (STAFF, "course", "course-lti send-scores"),
    (INSTRUCTOR, "course", "sync-roster unlink-course forget-link"),
    ({"anonymous", "stranger"}, None, "seat-link"),  # The rest have a seat in its course already.
    (SIGNED_IN, None, "account account_change_password university-disconnect courses usage history"),
    (SIGNED_IN, None, "new-launch task-panel launch-ladder terminals postures preview-posture"),
    (SIGNED_IN, None, "tradeoff tradeoff-csv published-csv providers choose-provider"),
    (INSTRUCTOR | {"stranger"}, None, "new-course"),
    ({"stranger"}, None, "administration find-student"),
    ({"stranger"}, "user", "remove-administrator erase-account switch-off switch-on"),
    ({"stranger"}, "waiting seat", "erase-seat"),
    (OWNER, "posture", "posture delete-posture"),
    (OWNER, "terminal", "terminal-findings close-terminal"),
    (OWNER | STAFF, "launch", "launch launch-report launch-board cancel-launch repeat-launch"),
    (OWNER | STAFF, "run", "run run-results run-events cancel-run repeat-run compare try-fix"),
    (MEMBERS, "course", "course"),
    (STAFF, "course", "course-people gradebook score-changes course-export class-script"),
    (STAFF, "course", "course-labs lab-preview lab-notes course-scenarios course-concepts concepts-csv"),
    (INSTRUCTOR, "course", "course-settings course-quotas copy-course assign assign-class course-roster"),
    (INSTRUCTOR, "course", "archive-course delete-course cancel-person-links"),
    (INSTRUCTOR, "course", "new-lab lab-upload lab-check lab-edit lab-export lab-delete"),
    (INSTRUCTOR, "course", "new-scenario scenario-upload scenario-check scenario-edit scenario-export"),
    (INSTRUCTOR, "course", "scenario-share scenario-delete assign-campaign"),
    (INSTRUCTOR, "course", "course-code add-person course-matches course-links mail-links cancel-links"),
    (INSTRUCTOR, "course", "person drop-person restore-person unmatch-person person-link mail-person-link"),
    (MEMBERS, "assignment", "lab lab-step lab-step-live start-exam exam-clock hand-in"),
    (MEMBERS, "level", "lab-hint lab-terminal"),
    (STAFF, "assignment", "class-view projector assignment-grades work marking"),
    (INSTRUCTOR, "assignment", "assignment-settings delete-assignment regrade extensions withdraw-extension"),
]
RULES = {name: (allowed, subject) for allowed, subject, names in ROUTES for name in names.split()}
QUERIES = {"compare": "?left={run}&right={run}", "task-panel": "?task=hello"}
SOCKETS = {"/ws/events/?after={run}:0": OWNER | STAFF, "/ws/terminal/{terminal}/0?": OWNER}

ODD_NUMBERS = ["9" * 30, "-" + "9" * 30, "9" * 5000, "nan", "²"]
NUMBERS_IN_QUERIES = ("page", "from", "run", "left", "right", "course", "student", "answer", "back", "seat", "section")
ATTRIBUTE = re.compile(r'([\w-]+)="([^"]*)"')

PRIVATE = "owners-own-words"
LAB = "name: own\ntitle: Own\nminutes: 5\nsteps: [{id: say, kind: explain, title: Say}]"
SCENARIO = "name: own\ntitle: Own\nsteps: [{title: Nothing, python: pass}]"
WRITE = re.compile(r'(INSERT INTO|UPDATE|DELETE FROM) "(?!django_session)')


def all_routes(patterns=None, above=()):
    """Each route's name, with the names of its parameters."""
    for pattern in patterns or get_resolver().url_patterns:
        parameters = (*above, *pattern.pattern.regex.groupindex)
        if not isinstance(pattern, URLResolver):
            yield pattern.name, parameters
        elif pattern.url_patterns and pattern.namespace != "api":  # Its own tests try each of its routes.
            yield from all_routes(pattern.url_patterns, parameters)


@pytest.fixture
def visitors(student, classmate, assistant, instructor, stranger):
    stranger.is_staff = True
    stranger.save()
    named = {"classmate": classmate, "assistant": assistant, "instructor": instructor, "stranger": stranger}
    return {"owner": student, "anonymous": None} | named


@pytest.fixture
def things(broker, course, student, instructor, stranger, visitors, launch_for):
    """The ids of one of everything, which are the owner's where they are anyone's."""
    seat, run = student.enrolments.get(), launch_for(student).runs.get()
    terminal = start_launch(LaunchRequest(student, grid_cells(TERMINAL, ["gvisor"], {"open": OPEN}), is_terminal=True))
    CourseLab.objects.create(course=course, name="own", source=LAB)
    course.scenarios.create(name="own", source=SCENARIO)
    level = Assignment.objects.create(course=course, title="Level", source=next(iter(campaign_sources().values())))
    assignment = Assignment.objects.create(course=course, title="Own", source=LAB)
    work = attempts.work_of(assignment, seat)
    attempts.answer(work, assignment.lab.step("say"), {"text": PRIVATE})
    Comment.objects.create(work=work, step="say", text=PRIVATE)
    Extension.objects.create(assignment=assignment, seat=seat, extra_attempts=1)
    link = SeatLink.draw(timedelta(days=1), seat=course.enrolments.create(role="student", name="Zoë"), by=instructor)
    link.save()
    platform = Platform.objects.create(name="Campus")
    platform.contexts.create(course=course, key="1")
    (invitation := Invitation.draw(timedelta(days=1), by=stranger)).save()
    return {
        "platform": platform.pk,
        "lti-register": invitation.code,
        "token": student.tokens.create(name=PRIVATE).pk,
        "course": course.pk,
        "assignment": assignment.pk,
        "level": level.pk,
        "seat": seat.pk,
        "user": student.pk,
        "waiting seat": link.seat_id,
        "run": run.pk,
        "launch": run.launch_id,
        "terminal": terminal.runs.get().pk,
        "posture": SavedPosture.objects.create(owner=student, name=PRIVATE, values={}).pk,
        "join": rotate_code(course).code,
        "seat-link": link.code,
        "account-link": issue_link(student, "reset").code,
    }


def address_of(name, things):
    values = {"pk": things.get(RULES[name][1]), "seat_pk": things["seat"], "code": things.get(name)}
    values |= {"name": "own", "step_id": "attack" if RULES[name][1] == "level" else "say", "number": 1, "probe": "goal"}
    values |= {"frame": "a", "mark": "a", "link_pk": 1}
    path = reverse(name, kwargs={key: values[key] for key in dict(all_routes())[name]})
    return path + QUERIES.get(name, "").format(**things)


def visit(user, method, address, data=None):
    """Gives the response, and whether it wrote to the database. Whatever it wrote is taken back."""
    with transaction.atomic():
        client = Client()
        if user:
            client.force_login(user)
        with CaptureQueriesContext(connection) as queries:
            response = getattr(client, method)(address, data)
        transaction.set_rollback(True)
    return response, any(WRITE.match(query["sql"]) for query in queries)


def is_refusal(response):
    is_sent_to_sign_in = response.status_code == 302 and response.url.startswith("/accounts/login/?next=")
    return is_sent_to_sign_in or response.status_code in (403, 404, 405)


def test_every_route_and_socket_is_listed():
    assert sorted(name for name, _ in all_routes()) == sorted(RULES)
    assert len(asgi._sockets.routes) == len(SOCKETS) + 1  # The last one refuses all other paths.


def test_each_route_lets_in_whom_it_should(visitors, things, settings):
    settings.LAB_HAS_MAIL = True
    let_in, writers, readers = ({name: set() for name in RULES} for _ in range(3))
    for name in RULES:
        address = address_of(name, things)
        for role, user in visitors.items():
            for method in ("get", "post"):
                response, has_written = visit(user, method, address)
                let_in[name] |= set() if is_refusal(response) else {role}
                writers[name] |= {role} if has_written else set()
                readers[name] |= {role} if PRIVATE.encode() in response.getvalue() else set()
    # With no university configured, its two routes are closed to all. Its own tests go through them.
    closed = dict.fromkeys(("university-login", "university-callback"), frozenset())
    assert let_in == {name: allowed for name, (allowed, _) in RULES.items()} | closed
    assert {name: roles - let_in[name] for name, roles in writers.items() if roles - let_in[name]} == {}
    assert writers["drop-person"] == INSTRUCTOR
    assert set().union(*readers.values()) == OWNER | STAFF


def test_a_number_too_large_for_an_id_is_not_found_on_any_route(visitors, things):
    tried = 0
    for name in RULES:
        address = address_of(name, things)
        for number in re.finditer(r"(?<=/)[0-9]+(?=/|$)", address):
            huge = f"{address[: number.start()]}{2**63}{address[number.end() :]}"
            for method in ("get", "post"):
                assert visit(visitors["instructor"], method, huge)[0].status_code == 404, huge
            tried += 1
    assert tried > 50


@pytest.mark.slow
@pytest.mark.parametrize("odd", ODD_NUMBERS, ids=lambda odd: ascii(f"{odd:.6} of {len(odd)}"))
def test_an_odd_number_in_any_query_or_field_is_no_server_error(visitors, things, odd):
    """Each page is asked with the number under each name, and each form is sent with it in each field."""
    faults = []

    def attempt(user, method, address, data):
        try:
            assert visit(user, method, address, data)[0].status_code < 500
        except Exception as error:
            faults.append(f"{method} {address} {[name for name in data if data[name] == odd]}: {error!r:.100}")

    for name, (allowed, _) in RULES.items():
        user = visitors[next(role for role in ("instructor", "owner", "stranger") if role in allowed)]
        address = address_of(name, things)
        path, _, query = address.partition("?")
        for key in NUMBERS_IN_QUERIES:
            attempt(user, "get", path, dict(parse_qsl(query)) | {key: odd})
        for action, fields in forms_in(visit(user, "get", address)[0].getvalue().decode(errors="replace")):
            for field in fields:
                attempt(user, "post", action or address, fields | {field: odd})
    assert faults == []


def forms_in(page):
    """Each form's address, and its fields as they stand. Forms that hash a password are slow, and take no number."""
    for tag, body in re.findall(r'<form([^>]*method="post"[^>]*)>(.*?)</form>', page, re.DOTALL):
        controls = [dict(ATTRIBUTE.findall(each)) for each in re.findall(r"<(?:input|select|textarea)[^>]*>", body)]
        fields = {each["name"]: each.get("value", "") for each in reversed(controls) if "name" in each}
        fields.pop("csrfmiddlewaretoken", None)
        if not any("password" in name for name in fields):
            yield unescape(dict(ATTRIBUTE.findall(tag)).get("action", "")), fields


def test_an_assignment_that_has_not_opened_is_for_staff_alone(visitors, things):
    Assignment.objects.update(opens_at="2999-01-01T00:00Z")
    for name in ("lab", "lab-step", "lab-step-live"):
        address = address_of(name, things)
        assert {role for role, user in visitors.items() if not is_refusal(visit(user, "get", address)[0])} == STAFF


@pytest.mark.parametrize("role", ["owner", "assistant", "instructor"])
def test_a_dropped_seat_opens_nothing_of_the_course(visitors, things, role):
    visitors[role].enrolments.update(dropped_at="2000-01-01T00:00Z")
    for name in (name for name, (_, subject) in RULES.items() if subject in ("course", "assignment")):
        for method in ("get", "post"):
            assert is_refusal(visit(visitors[role], method, address_of(name, things))[0]), name


async def is_accepted(user, address):
    client = Client()
    if user:
        await client.aforce_login(user)
    cookie = "; ".join(f"{name}={morsel.value}" for name, morsel in client.cookies.items())
    headers = [(b"host", b"localhost"), (b"origin", b"http://localhost"), (b"cookie", cookie.encode())]
    path, query = address.split("?")
    scope = {"type": "websocket", "path": path, "query_string": query.encode(), "headers": headers}
    socket = ApplicationCommunicator(asgi.application, scope)
    await socket.send_input({"type": "websocket.connect"})
    reply = await socket.receive_output(20)
    await socket.send_input({"type": "websocket.disconnect", "code": 1001})
    await socket.wait(20)
    return reply["type"] == "websocket.accept"


@pytest.mark.django_db(transaction=True)
async def test_each_socket_lets_in_whom_it_should(visitors, things):
    for pattern, allowed in SOCKETS.items():
        let_in = {role for role, user in visitors.items() if await is_accepted(user, pattern.format(**things))}
        assert let_in == allowed, pattern
