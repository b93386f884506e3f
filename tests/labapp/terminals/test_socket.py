"""From the socket, through a real Redis and the runner's player, to a real shell."""

import asyncio
import base64
import json

import pytest
from asgiref.sync import sync_to_async
from asgiref.testing import ApplicationCommunicator
from channels.layers import get_channel_layer
from django.contrib.sessions.models import Session
from django.test import Client

from labapp.accounts.models import User
from labapp.asgi import application
from labapp.runner import terminals as runner_terminals
from labapp.runs.launching.actions import Cell
from labapp.runs.models import Heartbeat, Run, State
from labapp.runs.scheduling.runners import Runners
from labapp.runs.sockets.events import ALL_SENT
from labapp.terminals import consumer
from labapp.terminals.messages import Keys, TerminalMessage, terminal_group
from labapp.terminals.opening import open_terminal
from sandboxes.catalogue.terminal import SCROLLBACK_BYTES, TERMINAL, Limits
from sandboxes.machine.cgroups import Cgroup
from sandboxes.policy.presets import OPEN
from tests.sandboxes.running import declare

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("broker", "heartbeat")]

HOST = "localhost:8000"
WAIT_S = 60


class Page(ApplicationCommunicator):
    async def say(self, **message):
        await self.send_input({"type": "websocket.receive", "text": json.dumps(message)})

    async def frame(self):
        return json.loads((await self.receive_output(WAIT_S))["text"])

    async def read_until(self, text):
        """Returns all that came, refusals too."""
        seen = ""
        while text not in seen:
            frame = await self.frame()
            seen += frame.get("refused") or base64.b64decode(frame["output"]).decode()
            await self.say(wish="more")
        return seen

    async def leave(self):
        await self.send_input({"type": "websocket.disconnect", "code": 1001})
        await self.wait(WAIT_S)


@pytest.fixture
async def attach():
    """Gives the page's socket, or None if it is refused."""
    pages = []

    async def attach(user, run, **headers):
        client = Client()
        if user:
            await client.aforce_login(user)
        cookie = "; ".join(f"{name}={morsel.value}" for name, morsel in client.cookies.items())
        headers = {"host": HOST, "origin": f"http://{HOST}", "cookie": cookie} | headers
        scope = {"type": "websocket", "path": f"/ws/terminal/{run.pk}/0", "query_string": b""}
        pages.append(
            page := Page(application, scope | {"headers": [(k.encode(), v.encode()) for k, v in headers.items()]})
        )
        await page.send_input({"type": "websocket.connect"})
        return page if (await page.receive_output(WAIT_S))["type"] == "websocket.accept" else None

    yield attach
    for page in pages:
        if not page.future.done():
            await page.leave()


@sync_to_async
def opened(owner, via_proxy=False):
    return open_terminal(owner, Cell(TERMINAL, Runners().statuses[0].name, "open", OPEN), via_proxy=via_proxy)


async def test_only_its_owner_may_attach(attach, student, instructor, classmate, launch_for):
    run = await opened(student)
    for user, may in ((student, True), (instructor, False), (classmate, False), (None, False)):
        assert bool(await attach(user, run)) == may, user
    assert not await attach(student, run, origin="http://localhost:8001")
    assert not await attach(student, await (await sync_to_async(launch_for)(student)).runs.aget())


@pytest.mark.parametrize("end", ["sign out", "reset"])
async def test_the_socket_ends_with_its_session(attach, student, monkeypatch, end):
    monkeypatch.setattr(consumer, "ASK_EVERY_S", 0.05)
    page = await attach(student, await opened(student))
    assert await page.receive_nothing(0.3)
    await (Session.objects.all().adelete() if end == "sign out" else User.objects.aupdate(password="another"))
    assert (await page.receive_output(WAIT_S))["code"] == ALL_SENT


async def test_its_job_ends_while_it_stays_open_and_a_new_page_gets_the_scrollback(attach, executor, student):
    run = await opened(student)
    await executor.play()
    page = await attach(student, run)
    await page.read_until("# ")
    sizes = [{"rows": rows, "columns": 1} for rows in (0, 10**30, -(10**30), 1e400, 1.5)]
    for bad in ({"keys": 1}, *sizes, {"command": "id"}, {"after": 0}, {"wish": "suspend"}):
        await page.say(**bad)
        while "refused" not in await page.frame():
            pass
    await page.say(wish="more")
    await page.say(keys="echo $((6 * 7))\r")
    await page.read_until("42")
    await page.leave()
    again = await attach(student, run)
    await again.read_until("42")
    await again.say(keys="echo $((7 * 7)); exit\r")
    await again.read_until("49")
    await executor.until_idle()
    assert (await Run.objects.aget()).outcome == "completed"


async def test_a_page_that_does_not_draw_is_sent_nothing_more(attach, executor, student):
    run = await opened(student)
    await executor.play()
    stalled, reading = await attach(student, run), await attach(student, run)
    first = await stalled.frame()
    await reading.read_until("# ")
    await reading.say(command="flood")
    while (await reading.frame())["end"] < SCROLLBACK_BYTES * 1.2:
        await reading.say(wish="more")
    assert await stalled.receive_nothing()
    await stalled.say(wish="more")
    late = await stalled.frame()
    assert len(base64.b64decode(late["output"])) == SCROLLBACK_BYTES == late["end"] - first["end"] - late["cut"]


@pytest.mark.parametrize("via_proxy", [True, False])
async def test_the_runner_holds_the_floor_by_itself(attach, executor, student, via_proxy):
    run = await opened(student, via_proxy)
    await executor.play()
    page = await attach(student, run, via="a proxy")
    await page.read_until("# ")
    await page.say(keys="echo $((6 * 7))$((6 * 7))\r")
    assert "4242" not in await page.read_until("other people can reach this site")
    past_the_web_check = TerminalMessage(reply_to="nobody", body=Keys(keys="echo $((7 * 7))$((7 * 7))\r"))
    await get_channel_layer().group_send(terminal_group(run.pk), past_the_web_check.model_dump())
    await page.say(command="read-ssh-key")
    seen = await page.read_until("decoy private key")
    assert ("4242" in seen, "4949" in seen) == (False, not via_proxy)


async def test_closing_the_page_leaks_no_sandbox(attach, executor, student, runtime, monkeypatch):
    monkeypatch.setattr(runner_terminals, "LIMITS", limits := Limits())
    sandboxes, run = Cgroup(runtime.layout.cgroup_name).child("sandboxes"), await opened(student)
    await executor.play()
    page = await attach(student, run)
    await page.read_until("# ")
    assert sandboxes.processes()
    await page.leave()
    object.__setattr__(limits, "unwatched_s", 0.5)
    await executor.until_idle()
    assert "page was closed" in (await Run.objects.aget()).report.reason
    assert not sandboxes.processes()


async def test_the_runner_checks_the_provider_and_its_own_room(executor, student, runtime, monkeypatch):
    declare(monkeypatch, runtime.providers["dind"], is_heavy=False)  # So it is on offer with no build.
    await Heartbeat.objects.aupdate(runner="one")  # Or the terminal would be left to a second runner.
    forged = await opened(student)
    await Run.objects.aupdate(provider="dind")
    await executor.play()
    await executor.until_idle()
    first, second = await opened(student), await opened(student)
    monkeypatch.setenv("LAB_TERMINALS", "1")
    await executor.play()
    await executor.play()
    while await Run.objects.filter(pk=second.pk, state=State.RUNNING).aexists():
        await asyncio.sleep(0.02)
    forged, first, second = [run async for run in Run.objects.all()]
    assert "as good as root" in forged.report.reason
    assert first.state == State.RUNNING
    assert "none is free" in second.report.reason
