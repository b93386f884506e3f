"""Clients that stop reading, over real TCP, against uvicorn as `./lab up` starts it."""

import json
import socket
import threading
from contextlib import ExitStack, suppress

import pytest
import uvicorn
from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer
from websockets.frames import Frame, Opcode
from websockets.sync.client import connect

from labapp.asgi import application
from labapp.cli.site.programs import UVICORN_OPTIONS
from labapp.runs.announce import announce_events
from labapp.runs.launching.actions import Cell
from labapp.runs.models import State, StoredEvent
from labapp.runs.sockets import protocol
from labapp.runs.sockets.subscription import STANDING_CHANNEL
from labapp.terminals.opening import open_terminal
from sandboxes.catalogue.terminal import TERMINAL
from sandboxes.policy.presets import OPEN
from tests.live import wait_for

pytestmark = pytest.mark.django_db(transaction=True)

OURS = next(option for option in UVICORN_OPTIONS if option.startswith("--ws=")).removeprefix("--ws=")
EVENTS = 600


class Web:
    def __init__(self, stack, ws, cookie):
        self._stack, self._cookie = stack, cookie
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, protocol.KERNEL_BUFFER_BYTES)
        self._address = listener.getsockname()
        self._host = f"127.0.0.1:{self._address[1]}"
        server = uvicorn.Server(uvicorn.Config(application, ws=ws, lifespan="off", log_config=None))
        self.state = server.server_state
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)

    def reader(self, path):
        options = {"origin": f"http://{self._host}", "additional_headers": {"Cookie": self._cookie}, "proxy": None}
        return self._stack.enter_context(
            connect(f"ws://{self._host}{path}", compression=None, max_queue=None, **options)
        )

    def stalled(self, path):
        """Reads the status of the answer, and nothing more."""
        client = self._stack.enter_context(socket.socket())
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.settimeout(20)
        client.connect(self._address)
        client.sendall(
            f"GET {path} HTTP/1.1\r\nHost: {self._host}\r\nOrigin: http://{self._host}\r\nCookie: {self._cookie}\r\n"
            f"Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
            f"Sec-WebSocket-Key: {'A' * 22}==\r\n\r\n".encode()
        )
        assert client.recv(12) == b"HTTP/1.1 101"
        return client

    @property
    def is_blocked(self):
        return any(not connection.writable.is_set() for connection in list(self.state.connections))

    @property
    def is_empty(self):
        return not (self.state.connections or self.state.tasks)


@pytest.fixture
def serve(broker, heartbeat, client, student, monkeypatch):
    monkeypatch.setattr(protocol, "STALLED_AFTER_S", 1)
    client.force_login(student)
    cookie = "; ".join(f"{name}={morsel.value}" for name, morsel in client.cookies.items())
    with ExitStack() as stack:
        yield lambda ws=OURS: Web(stack, ws, cookie)


@pytest.fixture
def run(broker, launch_for, student):
    (launch := launch_for(student)).runs.update(state=State.RUNNING)
    return launch.runs.get()


@async_to_sync
async def print_much(run):
    lines = {seq: json.dumps({"seq": seq, "message": "x" * 2000}) for seq in range(1, EVENTS + 1)}
    events = [StoredEvent(run=run, seq=seq, line=text) for seq, text in lines.items()]
    for first in range(0, EVENTS, 20):
        await announce_events(await StoredEvent.objects.abulk_create(events[first : first + 20]), are_last=False)


def numbers(reader, count):
    seen = []
    while len(seen) < count:
        seen += [event["seq"] for event in json.loads(reader.recv(20))["events"]]
    return seen


def was_reset(client):
    return client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) != 0


def channels_of_sockets(broker):
    return [name for name in broker.pubsub_channels() if STANDING_CHANNEL not in name.decode()]


def test_one_channel_outlasts_the_sockets_so_that_the_layer_keeps_listening(serve, run, broker):
    web, of_other_tests = serve(), set(broker.pubsub_channels())
    for _ in range(2):
        web.reader(f"/ws/events/?after={run.pk}:0").close()
    wait_for(lambda: web.is_empty and not channels_of_sockets(broker), "all to be released")
    assert len(set(broker.pubsub_channels()) - of_other_tests) == 1


def test_a_stalled_client_is_dropped_and_can_come_back_while_a_reader_stays(serve, run, broker):
    web, path = serve(), f"/ws/events/?after={run.pk}:"
    stalled, reader = web.stalled(f"{path}0"), web.reader(f"{path}0")
    assert len(channels_of_sockets(broker)) == 3  # A channel for each, and the run's group.
    print_much(run)
    assert numbers(reader, EVENTS) == list(range(1, EVENTS + 1))
    wait_for(lambda: was_reset(stalled), "the reset")
    assert reader.ping().wait(20)
    again = web.reader(f"{path}7")
    assert numbers(again, EVENTS - 7) == list(range(8, EVENTS + 1))
    reader.close()
    again.close()
    wait_for(lambda: web.is_empty and not channels_of_sockets(broker), "all to be released")


def test_uvicorn_alone_would_keep_it(serve, run):
    print_much(run)
    plain, ours, path = serve("auto"), serve(), f"/ws/events/?after={run.pk}:0"
    kept = plain.stalled(path)
    wait_for(lambda: plain.is_blocked, "the buffers to fill")
    dropped = ours.stalled(path)
    wait_for(lambda: was_reset(dropped), "the reset")  # Reading a socket's error clears it.
    wait_for(lambda: ours.is_empty, "it to be released")
    assert plain.is_blocked
    assert not was_reset(kept)


def test_a_stalled_terminal_is_dropped_with_its_queue(serve, student, broker):
    web, run = serve(), open_terminal(student, Cell(TERMINAL, "none", "open", OPEN), via_proxy=False)
    stalled = web.stalled(f"/ws/terminal/{run.pk}/0")
    (channel,) = channels_of_sockets(broker)
    for _ in range(20):
        async_to_sync(get_channel_layer().send)(channel.decode(), {"type": "terminal.refused", "reason": "x" * 100_000})
    wait_for(lambda: was_reset(stalled), "the reset")
    wait_for(lambda: web.is_empty and not channels_of_sockets(broker), "all to be released")


def test_pongs_do_not_pile_up_for_a_client_that_only_pings(serve, run, monkeypatch):
    monkeypatch.setattr(protocol, "STALLED_AFTER_S", 3600)
    monkeypatch.setattr(protocol, "MOST_UNSENT_BYTES", 10_000)
    web = serve()
    stalled = web.stalled(f"/ws/events/?after={run.pk}:0")
    assert not web.is_empty
    with suppress(ConnectionError):
        stalled.sendall(Frame(Opcode.PING, bytes(125)).serialize(mask=True) * 5000)
    wait_for(lambda: web.is_empty, "the drop")
