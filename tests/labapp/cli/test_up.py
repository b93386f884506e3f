"""A running `./lab up`: its logins, its users and its secrets."""

import json
import os
import re
import socket
import stat
from contextlib import ExitStack
from pathlib import Path

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.commands import find_program
from sandboxes.machine.layout import Layout
from sandboxes.machine.uids import WEB_UID
from tests.labapp.cli.kernel_lists import watching
from tests.labapp.cli.visitor import Visitor, stored
from tests.live import LAB, Site, free_port, lab, wait_for
from tests.programs import program
from tests.sandboxes.test_giving_way import share_of_usual


@pytest.mark.parametrize("user", ["instructor", "student"])
def test_the_printed_logins_work(site, user):
    assert Visitor(site, user).is_signed_in
    assert not Visitor(site, user, password=user).is_signed_in


def test_redis_needs_its_password(site):
    with (
        redis.Redis("127.0.0.1", site.redis_port, retry=Retry(NoBackoff(), 0)) as stranger,
        pytest.raises(redis.AuthenticationError),
    ):
        stranger.ping()
    with redis.Redis("127.0.0.1", site.redis_port, password=site.redis_setting("requirepass")) as client:
        assert client.ping()


def test_every_part_of_the_data_folder_is_closed(site):
    parts = {path.name: (path.stat().st_uid, stat.S_IMODE(path.stat().st_mode)) for path in site.data_dir.iterdir()}

    assert parts == {"machine": (0, 0o700), "site": (0, 0o700), "logs": (0, 0o700), "web": (WEB_UID, 0o700)}


def test_a_second_site_on_one_folder_names_the_first(site):
    result = lab("up", "--port", free_port(), data_dir=site.data_dir)

    assert result.returncode == 1
    assert f"already up, at {site.url}" in result.stderr
    assert Visitor(site).outcomes("hello", ["docker"]) == ["completed"]


def test_only_the_runner_is_root_and_no_secret_is_on_a_command_line(new_data_dir):
    data_dir = new_data_dir()
    with watching(data_dir) as lists, Site(data_dir, environment={"CLOUD_TOKEN": "the operator's"}) as site:
        runner = Path(f"/proc/{lists.pid_of('-m labapp.runner')}")
        assert "Uid:\t0\t" in (runner / "status").read_text()
        assert "CLOUD_TOKEN" in (runner / "environ").read_text()
        assert (runner / f"root{data_dir}/site/secrets.json").exists()

        for words in ("-m uvicorn", "-m labapp.worker", "redis-server"):
            process = Path(f"/proc/{lists.pid_of(words)}")
            status = dict(re.findall(r"(\w+):\t(.*)", (process / "status").read_text()))
            assert status["Uid"].split() == [str(WEB_UID)] * 4
            assert (status["NoNewPrivs"], int(status["CapEff"], 16), int(status["CapBnd"], 16)) == ("1", 0, 0)
            assert b"CLOUD_TOKEN" not in (process / "environ").read_bytes()
            assert not (process / f"root{data_dir}/site/secrets.json").exists()
            assert not (process / f"root{data_dir}/machine").exists()

        secret_key = json.loads((data_dir / "site/secrets.json").read_text())["secret_key"]
        for secret in (secret_key, site.redis_setting("requirepass"), *site.passwords.values()):
            assert secret not in " ".join(lists.processes().values())


@pytest.mark.slow
def test_the_site_holds_more_connections_than_a_login_has_descriptors(new_data_dir):
    with Site(new_data_dir(), command=("prlimit", "--nofile=256:", LAB)) as site, ExitStack() as held:
        for _ in range(300):
            held.enter_context(socket.create_connection(("127.0.0.1", site.port)))

        assert Visitor(site).is_signed_in


@pytest.mark.slow
def test_a_second_start_builds_nothing_and_keeps_everything(new_data_dir, site):
    with Site(new_data_dir()) as first:
        student = Visitor(first)
        launch = student.launch("hello", ["wasm"])
        student.finished(launch)
        new = "a much longer password"
        fields = {"oldpassword": first.passwords["instructor"], "password1": new, "password2": new}
        Visitor(first, "instructor").post("/accounts/password/change/", **fields)

    with Site(first.data_dir, port=first.port) as second:
        assert not re.search("Building|Installing", second.output)
        assert second.passwords == {"student": first.passwords["student"]}
        assert "(changed since the first start)" in second.output
        assert Visitor(second, "instructor", new).is_signed_in
        assert student.is_signed_in
        assert student.get(f"/launches/{launch}/").ok
    assert first.passwords["student"] != site.passwords["student"]


def test_the_first_start_measures_a_baseline_for_the_chart(new_data_dir, site):
    measured = "select distinct provider from runs_run where owner_id is null and outcome = 'completed'"

    with Site(new_data_dir(), environment={"LAB_BASELINE": ""}) as first:
        wait_for(lambda: len(stored(first, measured)) == 4, "a baseline run on every provider")
        assert first.stop() == 0
    assert not stored(site, measured)


@pytest.mark.parametrize(
    ("path", "message"),
    [("web/lab.sqlite3", "The database could not be prepared"), ("site/secrets.json", "secrets.json is damaged")],
)
def test_a_damaged_file_is_named_and_kept(new_data_dir, path, message):
    data_dir, content = new_data_dir(), os.urandom(4096)
    (data_dir / path).parent.mkdir()
    (data_dir / path).write_bytes(content)

    result = lab("up", "--port", free_port(), data_dir=data_dir)

    assert result.returncode == 1
    assert message in result.stderr
    assert (data_dir / path).read_bytes() == content


def test_the_web_process_outweighs_the_runner_and_the_sandboxes(site):
    layout = Layout(site.data_dir)
    web, sandboxes = Cgroup(layout.web_cgroup_name), Cgroup(layout.cgroup_name)

    assert program(site, "uvicorn") in web.processes()
    assert site.runner_pid not in web.processes()
    assert (share_of_usual(web), share_of_usual(sandboxes)) == (10, 0.5)


@pytest.mark.parametrize(
    ("script", "reason"),
    [("exit 1", "no platform works here"), ('[ "$*" = --version ] && echo 1', "Its self-test failed")],
)
def test_a_provider_that_fails_its_self_test_costs_no_other(new_data_dir, tmp_path, script, reason):
    """In a mount namespace of the test's own, runsc is a program that fails: at once, or only at a container."""
    (broken := tmp_path / "runsc").write_text(f"#!/bin/sh\necho no platform works here >&2\n{script}\n")
    broken.chmod(0o755)
    replacing = f'mount --bind {broken} {find_program("runsc")} && exec "$0" "$@"'
    with Site(new_data_dir(), command=("unshare", "--mount", "sh", "-c", replacing, LAB)) as site:
        assert re.search(r"Unavailable +[^\n]*gvisor", site.output)
        assert reason in Visitor(site, "instructor").get("/providers/").text
        assert Visitor(site).outcomes("hello", ["none", "docker"]) == ["completed"] * 2
