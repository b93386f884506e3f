"""A lab of its own with a class in it, whose students use the site as browsers do.

with class_site("example", students=60) as site:
    async with signed_in(site, 60) as students:
        watched = await students[0].watch(await students[0].launch(**HELLO))
"""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import aiohttp

from sandboxes.bench.starts import FIRST_LINE
from sandboxes.machine.commands import run_command
from sandboxes.machine.layout import Layout
from sandboxes.policy.presets import DEFENSIVE
from sandboxes.providers.containers.docker import plain_docker_command
from sandboxes.rig import RigRequest, open_stage_for
from sandboxes.runtime import Runtime, reap
from tests.environment import BUILDS_DIR, TESTS_DIR
from tests.live import CHECKOUT, Site

PASSWORD = "a-benchmark-on-loopback"
HELLO = {"task": "hello", "provider": "docker", "posture": "defensive"}
SIGN_INS_AT_ONCE = 4
ANSWER_WAIT_S = 120
AT_REST_S = 2
# uvicorn closes a connection that has been idle for 5 s. A browser resends a post that meets this; aiohttp cannot.
KEEP_IDLE_S = 4
# As in static/js/live.js.
ALL_SENT = 4000
MIN_REFRESH_GAP_S, MAX_REFRESH_GAP_S = 0.4, 3
CHANGES_RESULTS = {"stage", "started", "step", "verdict", "job", "finished"}

_ENROL = """
from django.contrib.auth.hashers import make_password
from labapp.accounts.models import User
from labapp.courses.models import Course, Enrolment, Role

password, course = make_password({password!r}), Course.objects.earliest("pk")
users = User.objects.bulk_create(User(username=f"student-{{n}}", password=password) for n in range(1, {count} + 1))
Enrolment.objects.bulk_create(Enrolment(course=course, user=user, role=Role.STUDENT) for user in users)
"""


@contextmanager
def own_data_dir(name: str) -> Iterator[Path]:
    """A new data folder that shares the tests' builds. It is removed afterwards."""
    BUILDS_DIR.mkdir(parents=True, exist_ok=True)
    layout = Layout(Path(tempfile.mkdtemp(prefix=f"{name}-", dir=TESTS_DIR)))
    layout.machine_dir.mkdir(mode=0o700)
    layout.cache_dir.symlink_to(BUILDS_DIR)
    try:
        yield layout.data_dir
    finally:
        reap(layout.data_dir)
        shutil.rmtree(layout.data_dir)


@contextmanager
def class_site(
    name: str, students: int, environment: Mapping[str, str] | None = None, workers: int = 1
) -> Iterator[Site]:
    """A real `./lab up`. See `Site` for the settings that it has unless `environment` changes them."""
    with (
        own_data_dir(name) as data_dir,
        Site(data_dir, f"--workers={workers}", environment=environment, timeout_s=600) as site,
    ):
        enrol(site, students, environment)
        yield site


def enrol(site: Site, count: int, environment: Mapping[str, str] | None = None) -> None:
    """Puts `student-1` and onwards in the demo course."""
    in_django(site, _ENROL.format(password=PASSWORD, count=count), environment)


def in_django(site: Site, source: str, environment: Mapping[str, str] | None = None) -> str:
    """Runs Python on the site's database, and returns what it printed."""
    command = [sys.executable, CHECKOUT / "manage.py", "shell", "--no-imports", "--command", source]
    variables = {**os.environ, "LAB_DATA_DIR": str(site.data_dir), **(environment or {})}
    return subprocess.run(command, env=variables, check=True, stdout=subprocess.PIPE, text=True).stdout


async def at_rest(runtime: Runtime) -> None:
    """Waits until the pool has stopped making stages."""
    stages = None
    while stages != (stages := set(runtime.layout.stages_dir.iterdir())):
        await asyncio.sleep(AT_REST_S)


async def docker_runs_s(runtime: Runtime, count: int, at_once: int) -> float:
    """How long plain `docker run`s take, with the lab's own flags, image and engine."""

    async def take(calls: Iterator[int], command: list[str]) -> None:
        for _ in calls:
            if await run_command(*command) != "hello\n":
                raise RuntimeError("docker run printed no greeting, so there is no figure.")

    async with AsyncExitStack() as stack:
        stages = [
            await stack.enter_async_context(open_stage_for(runtime, RigRequest("docker", DEFENSIVE)))
            for _ in range(at_once)
        ]
        commands = [plain_docker_command(runtime.engine, stage, FIRST_LINE) for stage in stages]
        await run_command(*commands[0])  # The first reads the client from disk.
        began, calls = time.monotonic(), iter(range(count))
        await asyncio.gather(*(take(calls, command) for command in commands))
        return time.monotonic() - began


class Launched(NamedTuple):
    path: str
    runs: list[int]
    gap_s: float = 0


@dataclass
class Watched:
    """What a socket carried. Times are on the monotonic clock."""

    events: dict[int, list[dict[str, Any]]]  # By run.
    first_at: dict[str, float] = field(default_factory=dict)  # By kind of event.
    last_at: dict[str, float] = field(default_factory=dict)


class Student:
    """One browser. `page_ms` has the time of every page that it has fetched."""

    def __init__(self, url: str, login: str) -> None:
        self.url, self.login = url, login
        self.page_ms: list[float] = []
        jar = aiohttp.CookieJar(unsafe=True)  # Or it keeps no cookie from a bare address.
        timeout = aiohttp.ClientTimeout(total=ANSWER_WAIT_S)
        connector = aiohttp.TCPConnector(keepalive_timeout=KEEP_IDLE_S)
        self.session = aiohttp.ClientSession(
            url, connector=connector, cookie_jar=jar, timeout=timeout, raise_for_status=True
        )

    async def sign_in(self, password: str = PASSWORD) -> None:
        await self.get("/accounts/login/")
        await self.post("/accounts/login/", login=self.login, password=password)

    async def get(self, path: str) -> str:
        began = time.monotonic()
        async with self.session.get(path, allow_redirects=False) as response:
            page = await response.text()
        if response.status != 200:
            raise RuntimeError(f"{self.login} got {response.status} for {path}")
        self.page_ms.append((time.monotonic() - began) * 1000)
        return page

    async def post(self, path: str, **fields: str | list[str]) -> str:
        """Returns where the answer leads."""
        token = next(cookie.value for cookie in self.session.cookie_jar if "csrf" in cookie.key)
        form = fields | {"csrfmiddlewaretoken": token}
        async with self.session.post(path, data=form, allow_redirects=False) as response:
            await response.read()
        if response.status != 302:
            raise RuntimeError(f"{self.login} got {response.status} for a post to {path}")
        return response.headers["Location"]

    async def launch(self, **fields: str | list[str]) -> Launched:
        """Posts the Launch form, and loads the page that it leads to."""
        path = await self.post("/", **fields)
        page = await self.get(path)
        return Launched(path, [int(run) for run in re.findall(r'id="tile-(\d+)"', page)], _gap_s(page))

    async def socket(self, cursors: Mapping[int, int]) -> aiohttp.ClientWebSocketResponse:
        """`cursors` has the number of the last event held of each run."""
        after = [("after", f"{run}:{seq}") for run, seq in cursors.items()]
        return await self.session.ws_connect("/ws/events/", params=after, origin=self.url, max_msg_size=0)

    async def watch(self, launched: Launched, *, refreshes: bool = True) -> Watched:
        """Follows the launch to its end. With `refreshes`, it also fetches the board as often as the page does."""
        watched, nudged = Watched({run: [] for run in launched.runs}), asyncio.Event()
        async with asyncio.TaskGroup() as group, await self.socket(dict.fromkeys(launched.runs, 0)) as socket:
            if refreshes:
                group.create_task(self._keep_fresh(f"{launched.path}board", launched.gap_s, nudged))
            async for message in socket:
                frame, now = json.loads(message.data), time.monotonic()
                watched.events[frame["run"]] += frame["events"]
                for kind in {event["kind"] for event in frame["events"]}:
                    watched.first_at.setdefault(kind, now)
                    watched.last_at[kind] = now
                    if kind in CHANGES_RESULTS:
                        nudged.set()
            if socket.close_code != ALL_SENT:
                raise RuntimeError(f"The socket of {self.login} closed with {socket.close_code}")
        return watched

    async def _keep_fresh(self, path: str, gap_s: float, nudged: asyncio.Event) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(nudged.wait(), max(MAX_REFRESH_GAP_S, gap_s))
            nudged.clear()
            if "data-finished" in (board := await self.get(path)):
                return
            gap_s = _gap_s(board)
            await asyncio.sleep(MIN_REFRESH_GAP_S)


def _gap_s(page: str) -> float:
    return max(map(int, re.findall(r'data-gap-ms="(\d+)"', page)), default=0) / 1000


@asynccontextmanager
async def signed_in(site: Site, count: int) -> AsyncIterator[list[Student]]:
    students = [Student(site.url, f"student-{number}") for number in range(1, count + 1)]
    try:
        for first in range(0, count, SIGN_INS_AT_ONCE):
            await asyncio.gather(*(student.sign_in() for student in students[first : first + SIGN_INS_AT_ONCE]))
        yield students
    finally:
        await asyncio.gather(*(student.session.close() for student in students))
