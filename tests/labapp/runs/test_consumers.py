"""The websocket, through the real ASGI application and a real Redis."""

import json

import pytest
from asgiref.sync import sync_to_async
from asgiref.testing import ApplicationCommunicator
from django.contrib.sessions.models import Session
from django.test import Client

from labapp.accounts.models import User
from labapp.asgi import application
from labapp.courses.models import Enrolment
from labapp.runs.announce import announce_events
from labapp.runs.ending import end_runs
from labapp.runs.models import Run, State, StoredEvent
from labapp.runs.sockets import base, rounds
from labapp.runs.sockets import events as consumers
from sandboxes.events import Event

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("broker")]

HOST = "localhost:8000"
WAIT_S = 20


class Socket(ApplicationCommunicator):
    async def next_numbers(self):
        return [event["seq"] for event in json.loads((await self.receive_output(WAIT_S))["text"])["events"]]

    async def close_code(self):
        return (await self.receive_output(WAIT_S))["code"]


@pytest.fixture
def run(broker, launch_for, student):
    launch_for(student).runs.update(state=State.RUNNING)
    return Run.objects.select_related("owner").get()


@pytest.fixture
async def connect(monkeypatch):
    """Gives the socket, or None if it is refused. The slow catch-up is off, so that it can hide no fault."""
    monkeypatch.setattr(rounds, "EVERY_S", 3600)
    opened = []

    async def connect(user, query, origin=f"http://{HOST}", path="/ws/events/"):
        client = Client()
        if user:
            await client.aforce_login(user)
        cookie = "; ".join(f"{name}={morsel.value}" for name, morsel in client.cookies.items())
        headers = [(k.encode(), v.encode()) for k, v in {"host": HOST, "origin": origin, "cookie": cookie}.items() if v]
        scope = {"type": "websocket", "path": path, "query_string": query.encode(), "headers": headers}
        opened.append(socket := Socket(application, scope))
        await socket.send_input({"type": "websocket.connect"})
        return socket if (await socket.receive_output(WAIT_S))["type"] == "websocket.accept" else None

    yield connect
    for socket in opened:
        await socket.send_input({"type": "websocket.disconnect", "code": 1000})
        await socket.wait(WAIT_S)


async def store(run, *numbers):
    events = [Event(seq=seq, at_ms=0, step=0, signal="lifecycle", kind="stdout", message="x") for seq in numbers]
    return await StoredEvent.objects.abulk_create([StoredEvent.of(run.pk, event) for event in events])


async def test_only_the_owner_and_their_instructor_may_listen(connect, run, instructor, classmate, stranger):
    for user, may in ((run.owner, True), (instructor, True), (classmate, False), (stranger, False), (None, False)):
        assert bool(await connect(user, f"after={run.pk}:0")) == may, user


async def test_one_foreign_run_refuses_the_whole_socket(connect, run, launch_for, classmate):
    own = await (await sync_to_async(launch_for)(classmate)).runs.aget()
    assert await connect(classmate, f"after={own.pk}:0")
    assert not await connect(classmate, f"after={own.pk}:0&after={run.pk}:0")


@pytest.mark.parametrize(
    "origin", ["http://elsewhere.test", "http://localhost:8001", f"http://{HOST}.test", "null", ""]
)
async def test_another_origin_is_refused_even_when_any_host_is_allowed(connect, run, settings, origin):
    settings.ALLOWED_HOSTS = ["*"]
    assert not await connect(run.owner, f"after={run.pk}:0", origin)


async def test_the_public_address_is_an_origin_of_its_own(connect, run, settings):
    settings.CSRF_TRUSTED_ORIGINS = ["https://lab.test"]
    assert await connect(run.owner, f"after={run.pk}:0", "https://lab.test")


@pytest.mark.parametrize("query", ["", "after={}", "after={}:-1", "after={}:x", "after={}:" + "9" * 30, "after=0:0"])
async def test_a_malformed_request_is_refused(connect, run, query):
    assert not await connect(run.owner, query.format(run.pk))


async def test_an_unknown_path_is_refused(connect, run):
    assert not await connect(run.owner, f"after={run.pk}:0", path="/ws/other/")


async def test_it_replays_from_the_cursor_and_never_repeats(connect, run):
    stored = await store(run, 1, 2, 3)
    socket = await connect(run.owner, f"after={run.pk}:1")
    assert await socket.next_numbers() == [2, 3]
    await announce_events(stored, are_last=False)
    await announce_events([stored[-1], *await store(run, 4)], are_last=False)
    assert await socket.next_numbers() == [4]
    await sync_to_async(end_runs)(Run.objects.all(), "cancelled", "Stopped")
    assert await socket.next_numbers() == [5]
    assert await socket.close_code() == consumers.ALL_SENT


async def test_a_gap_is_filled_from_the_database(connect, run):
    await store(run, 1)
    socket = await connect(run.owner, f"after={run.pk}:0")
    assert await socket.next_numbers() == [1]
    await store(run, 2, 3)
    await announce_events(await store(run, 4), are_last=False)
    assert await socket.next_numbers() == [2, 3, 4]


async def test_a_lost_last_message_is_only_late(connect, run, monkeypatch):
    monkeypatch.setattr(rounds, "EVERY_S", 0.05)
    await store(run, 1)
    socket = await connect(run.owner, f"after={run.pk}:0")
    assert await socket.next_numbers() == [1]
    await store(run, 2)
    await Run.objects.aupdate(state=State.FINISHED)
    assert await socket.next_numbers() == [2]
    assert await socket.close_code() == consumers.ALL_SENT


async def test_a_socket_hears_only_its_own_runs(connect, run, launch_for):
    other = await (await sync_to_async(launch_for)(run.owner)).runs.aget()
    socket = await connect(run.owner, f"after={run.pk}:0")
    await announce_events(await store(other, 1, 2), are_last=False)
    await announce_events(await store(run, 1), are_last=False)
    assert await socket.next_numbers() == [1]


async def test_an_instructor_who_leaves_the_course_is_cut_off(connect, run, instructor, monkeypatch):
    monkeypatch.setattr(rounds, "EVERY_S", 0.05)
    socket = await connect(instructor, f"after={run.pk}:0")
    await Enrolment.objects.filter(user=instructor).adelete()
    assert await socket.close_code() == consumers.ALL_SENT


@pytest.mark.parametrize("end", ["sign out", "reset"])
async def test_the_socket_ends_with_its_session(connect, run, monkeypatch, end):
    monkeypatch.setattr(rounds, "EVERY_S", 0.01)
    socket = await connect(run.owner, f"after={run.pk}:0")
    for number in (1, 2):  # Each comes by a catch-up, so the session has passed a check between them.
        await store(run, number)
        assert await socket.next_numbers() == [number]
    await (Session.objects.all().adelete() if end == "sign out" else User.objects.aupdate(password="another"))
    assert (await socket.receive_output(WAIT_S))["type"] == "websocket.close"


async def test_a_user_has_only_so_many_sockets(connect, run, instructor, monkeypatch):
    monkeypatch.setattr(base, "SOCKETS_PER_USER", 2)
    await store(run, 1)
    first, second, third = [await connect(run.owner, f"after={run.pk}:0") for _ in range(3)]
    assert await third.close_code() == base.TOO_MANY
    for socket in (first, second, await connect(instructor, f"after={run.pk}:0")):
        assert await socket.next_numbers() == [1]
    await first.send_input({"type": "websocket.disconnect", "code": 1001})
    await first.wait(WAIT_S)
    assert await (await connect(run.owner, f"after={run.pk}:0")).next_numbers() == [1]


async def test_what_a_socket_has_no_room_for_comes_from_the_database_in_pieces(connect, run, monkeypatch):
    (first,) = await store(run, 1)
    socket = await connect(run.owner, f"after={run.pk}:0")
    assert await socket.next_numbers() == [1]
    monkeypatch.setattr(consumers, "WAITING_CHARS", 2 * len(first.line))
    await announce_events(await store(run, 2, 3, 4, 5, 6), are_last=False)
    assert [await socket.next_numbers() for _ in range(3)] == [[2, 3], [4, 5], [6]]


async def test_a_run_whose_events_were_pruned_sends_what_is_left(connect, run):
    await store(run, 5, 9)
    await Run.objects.aupdate(state=State.FINISHED)
    socket = await connect(run.owner, f"after={run.pk}:0")
    assert await socket.next_numbers() == [5, 9]
    assert await socket.close_code() == consumers.ALL_SENT


def test_a_round_takes_three_queries_for_a_whole_class(launch_for, django_assert_num_queries):
    asked = []
    for number in range(10):
        (client := Client()).force_login(user := User.objects.create(username=f"student-{number}"))
        asked.append(({"user": user, "session": client.session}, {launch_for(user).runs.get().pk}))
    client.logout()
    with django_assert_num_queries(3):
        answers = rounds._look(asked)
    assert [heads and set(heads) for heads in answers] == [*(run_ids for _, run_ids in asked[:-1]), None]
