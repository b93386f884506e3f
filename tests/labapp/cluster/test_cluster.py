"""One PostgreSQL, one Redis, two `web` commands and two runners, each with a data folder of its own."""

import json
import os
import re
import secrets
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import psycopg
import pytest
import redis
import requests
from psycopg.rows import namedtuple_row
from websockets.sync.client import connect

from labapp.config.stores import POSTGRES_POOL
from sandboxes.machine.uids import WEB_UID
from tests.labapp.cli.visitor import Visitor
from tests.live import ENDING_WITH_PARENT, LAB, Site, free_port, lab, wait_for
from tests.postgres import Postgres

pytestmark = [pytest.mark.slow, pytest.mark.alone, pytest.mark.timeout(600)]

PASSWORD = "chosen-through-the-link"
ENDLESS = "import time\nprint('begun', flush=True)\ntime.sleep(600)"


class Role:
    """`./lab web` or `./lab runner`, with its standard error in a file."""

    def __init__(self, cluster, arguments, data_dir, **settings):
        self.data_dir, self._log = data_dir, cluster.logs_dir / secrets.token_hex(4)
        environment = cluster.environment | {"LAB_DATA_DIR": str(data_dir)} | settings
        with self._log.open("w") as log:
            self.process = subprocess.Popen([*ENDING_WITH_PARENT, LAB, *arguments], env=environment, stderr=log)
        cluster.stack.callback(self._end)

    @property
    def said(self):
        return self._log.read_text()

    def wait_to_say(self, words):
        def has_said():
            has_ended = self.process.poll() is not None
            assert words in self.said or not has_ended, self.said
            return words in self.said

        wait_for(has_said, repr(words), 200)

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(60)

    def _end(self):
        self.stop()
        print(self.process.args, self.said, sep="\n")


class Cluster:
    def __init__(self, stack, redis_url, logs_dir):
        self.stack, self.logs_dir, self.postgres = stack, logs_dir, stack.enter_context(Postgres())
        self.redis = stack.enter_context(redis.Redis.from_url(redis_url))
        self.redis.flushall()
        self._secret_key = secrets.token_hex(32)
        stores = {"DATABASE_URL": self.postgres.url, "LAB_REDIS_URL": redis_url}
        self.environment = os.environ | stores | {"LAB_BASELINE": "off", "LAB_CUSTOM_CODE_FLOOR": "off"}

    def web(self, name):
        port = str(free_port())
        web = Role(self, ["web", "--port", port], self.logs_dir / name, LAB_SECRET_KEY=self._secret_key)
        web.url = f"http://127.0.0.1:{port}"
        return web

    def runner(self, data_dir, providers, **settings):
        return Role(self, ["runner"], data_dir, **{"LAB_PROVIDERS": providers, "LAB_POOL_MB": "0"} | settings)

    def rows(self, query, *values):
        with closing(psycopg.connect(self.postgres.url, autocommit=True, row_factory=namedtuple_row)) as database:
            return database.execute(query, values).fetchall()

    def runs(self, launch):
        return self.rows("select * from runs_run where launch_id = %s order by id", launch)

    def once_all(self, launch, state):
        wait_for(lambda: {run.state for run in self.runs(launch)} == {state}, f"launch {launch} to be {state}", 120)
        return self.runs(launch)


@pytest.fixture
def cluster(new_data_dir, redis_url, tmp_path):
    with ExitStack() as stack:
        yield Cluster(stack, redis_url, tmp_path)


def name_of(runner):
    return (runner.data_dir / "runner-name").read_text()


def choose_password(link):
    with requests.Session() as browser:
        browser.trust_env = False
        fields = dict.fromkeys(re.findall(r'type="password" name="(\w+)"', browser.get(link).text), PASSWORD)
        assert browser.post(link, fields | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}).ok


def listener_uid(web):
    port = f":{int(web.url.rpartition(':')[2]):04X}"
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    return next(int(row[7]) for row in sockets if row[1].endswith(port) and row[3] == "0A")


def watch(web, visitor, run):
    cookie = "; ".join(f"{name}={value}" for name, value in visitor.cookies.items())
    address = f"{web.url.replace('http', 'ws')}/ws/events/?after={run.id}:0"
    with connect(address, origin=web.url, additional_headers={"Cookie": cookie}, proxy=None) as socket:
        while True:
            yield from json.loads(socket.recv(60)).get("events", [])


def test_two_web_processes_and_two_runners(cluster, new_data_dir):
    one = cluster.runner(new_data_dir(), "none,wasm")
    two = cluster.runner(new_data_dir(), "none,docker")
    one.wait_to_say("Waiting for")
    first, second = cluster.web("first"), cluster.web("second")
    for role in (first, second, one, two):
        role.wait_to_say("is ready")
    assert listener_uid(first) == WEB_UID

    # They started together, and only one made the accounts. A sign-in at one holds at the other.
    [link] = re.findall(r"student +(http\S+)", first.said + second.said)
    choose_password(link)
    here, there = Visitor(first, password=PASSWORD), Visitor(second, password="wrong")
    assert not there.is_signed_in
    there._session.cookies.update(here._session.cookies)
    assert there.is_signed_in
    reset = lab("sign-in-link", "instructor", env=cluster.environment | {"LAB_PUBLIC_URL": second.url})
    choose_password(reset.stdout.strip())
    assert Visitor(first, "instructor", PASSWORD).is_signed_in

    check_each_run_is_played_once_where_it_can_be(cluster, here, one, two)
    check_a_launch_is_watched_and_cancelled_elsewhere(cluster, here, there, second)
    check_connections_are_bounded(cluster, here, there)

    cluster.postgres.stop()
    cluster.postgres.start()
    check_each_run_is_played_once_where_it_can_be(cluster, there, one, two)

    abandoned = here.launch("custom", ["wasm"], code=ENDLESS)
    cluster.once_all(abandoned, "running")
    one.stop(signal.SIGKILL)
    went_on = cluster.once_all(there.launch("hello", ["none", "docker"]), "finished")
    assert {(run.outcome, run.runner) for run in went_on} == {("completed", name_of(two))}
    # The sweeps, too, have come through the database's restart.
    assert [run.outcome for run in cluster.once_all(abandoned, "finished")] == ["lab_error"]

    (one.data_dir / "runner-name").write_text(name_of(two))
    copy = cluster.runner(one.data_dir, "none")
    copy.wait_to_say("Another runner is named")

    cluster.rows("insert into django_migrations (app, name, applied) values ('runs', '9999', now()) returning id")
    two.wait_to_say("A later version")
    two.process.wait(60)
    assert [web.stop() for web in (first, second)] == [0, 0]


def check_each_run_is_played_once_where_it_can_be(cluster, visitor, one, two):
    able = {"none": {name_of(one), name_of(two)}, "wasm": {name_of(one)}, "docker": {name_of(two)}}
    for run in cluster.once_all(visitor.launch("hello", list(able), ["open", "defensive"]), "finished"):
        assert (run.outcome, run.runner in able[run.provider]) == ("completed", True), run.results
        lines = cluster.rows("select line from runs_storedevent where run_id = %s", run.id)
        kinds = [json.loads(line)["kind"] for (line,) in lines]
        assert (kinds.count("started"), kinds.count("finished")) == (1, 1)


def check_a_launch_is_watched_and_cancelled_elsewhere(cluster, here, there, second):
    launch = here.launch("custom", ["docker"], code=ENDLESS)
    with closing(watch(second, there, cluster.runs(launch)[0])) as events:
        assert any("begun" in event["message"] for event in events)
        assert there.submit(f"/launches/{launch}/cancel").ok
        assert next(event for event in events if event["kind"] == "finished")["data"]["outcome"] == "cancelled"


def check_connections_are_bounded(cluster, *visitors):
    with ThreadPoolExecutor(80) as threads:
        assert all(threads.map(lambda visitor: visitor.get("/history/").ok, visitors * 60))
    [(count,)] = cluster.rows("select count(*) from pg_stat_activity where usename = 'lab' and client_port > 0")
    sweeps, runners, this_query = 2, 2, 1
    assert 10 < count <= 2 * POSTGRES_POOL["max_size"] + sweeps + runners + this_query


def test_up_on_postgres_measures_its_baseline(cluster, new_data_dir):
    settings = {"DATABASE_URL": cluster.postgres.url, "LAB_PROVIDERS": "none", "LAB_BASELINE": ""}
    with Site(new_data_dir(), environment=settings) as site:
        [run] = cluster.once_all(Visitor(site).launch("hello", ["none"]), "finished")
        assert run.outcome == "completed"
        measured = "select id from runs_run where owner_id is null and outcome = 'completed' and runner = %s"
        wait_for(lambda: cluster.rows(measured, run.runner), "the baseline's first run")
