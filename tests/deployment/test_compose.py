"""compose.yaml, built and run. It needs Compose v2, as `docker compose` or `docker-compose`."""

import json
import os
import re
import secrets
from contextlib import closing, suppress
from pathlib import Path

import pytest
import requests

from sandboxes.machine.cgroups import UNIFIED
from sandboxes.monitor.kernel_maps import KernelMaps
from tests.deployment.stack import CGROUP, SERVICES, open_stack
from tests.labapp.cli.visitor import Visitor
from tests.live import lab, verdicts_of, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.alone, pytest.mark.timeout(1800)]

PROVIDERS = ["none", "docker", "gvisor", "wasm"]
POSTURES = ["open", "defensive"]
PASSWORD = secrets.token_hex(8)
UP = ("up", "--detach", "--wait", "--wait-timeout=900")


@pytest.fixture(scope="module")
def stack():
    with open_stack() as opened:
        opened.build()
        with (opened.project / ".env").open("a") as settings:
            print(f"LAB_PROVIDERS={','.join(PROVIDERS)}\nLAB_BASELINE=off\nLAB_POOL_MB=0", file=settings)
        try:
            opened.compose(*UP)
            link = re.search(r"student +(http\S+)", opened.compose("logs", "web").stdout)[1]
            opened.beside(choose_password, link)
            yield opened
        finally:
            print(opened.compose("logs", "--tail=60", check=False).stdout)
            opened.compose("down", "--volumes", "--timeout=1")


def choose_password(link):
    with requests.Session() as session:
        session.trust_env = False
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', session.get(link, timeout=30).text)[1]
        fields = {"password1": PASSWORD, "password2": PASSWORD, "csrfmiddlewaretoken": token}
        assert session.post(link, fields, timeout=30).history


def play(stack, task, postures, meanwhile=lambda: None, providers=PROVIDERS):
    """Through the published port. Returns the reports, by provider and posture."""
    launch = stack.beside(lambda: Visitor(stack, password=PASSWORD).launch(task, providers, postures))

    def finished():
        meanwhile()
        return not stack.rows(f"select id from runs_run where launch_id = {launch} and outcome = ''")

    wait_for(finished, "the launch", 300)
    runs = stack.rows(f"select * from runs_run where launch_id = {launch}")
    return {(run["provider"], run["posture_name"]): report(run) for run in runs}


def report(run):
    return json.loads(run["results"]) | json.loads(run["details"]) | {"outcome": run["outcome"]}


def container_cgroup(stack, service):
    return CGROUP.child("containers").child(stack.inspect(service)["Id"])


def watched_cgroups(maps):
    """Of all the machine's, as the kernel's own filter has them."""
    watched = set()
    for folder, _, _ in os.walk(UNIFIED):
        with suppress(FileNotFoundError):
            if maps.total("watched", os.stat(folder).st_ino):
                watched.add(Path(folder))
    return watched


def tracer_pid(cgroup):
    for pid in cgroup.processes():
        with suppress(OSError):
            if Path(f"/proc/{pid}/comm").read_text() == "bpftrace\n":
                return pid
    raise AssertionError("The runner has no tracer.")


@pytest.fixture(scope="module")
def tour(stack):
    """The reports of blast-radius, and the cgroups that were traced meanwhile."""
    watched = set()
    with closing(KernelMaps(tracer_pid(container_cgroup(stack, "runner")))) as maps:
        reports = play(stack, "blast-radius", POSTURES, lambda: watched.update(watched_cgroups(maps)))
    return reports, watched


def test_the_tracer_watches_only_the_labs_sandboxes(stack, tour):
    reports, watched = tour
    (sandboxes,) = container_cgroup(stack, "runner").unified.glob("sandbox-lab-*/sandboxes")

    assert watched
    assert all(sandboxes in cgroup.parents for cgroup in watched)
    assert "syscall" not in reports["docker", "open"]["unseen_signals"]
    assert stack.rows("""select seq from runs_storedevent where line::json->>'signal' = 'syscall' limit 1""")


def test_the_runner_has_no_cgroup_in_reach_but_its_own(stack):
    """Read from outside its cgroup namespace, a mount's root is a path from the machine's."""
    mounts = Path(f"/proc/{stack.inspect('runner')['State']['Pid']}/mountinfo").read_text().splitlines()
    roots = {line.split()[3] for line in mounts if re.search(r" - cgroup2? ", line)}

    assert roots == {f"/{container_cgroup(stack, 'runner').path}"}


def test_the_runner_refuses_the_machines_cgroups(stack):
    """Without SYS_ADMIN it could change none, even if the check were gone."""
    run = ("run", "--rm", "--network=none", "--cgroupns=host", "sandbox-lab-runner", "--help")
    done = stack.docker(*run, check=False)

    assert done.returncode == 1
    assert "shares the machine's cgroups" in done.stderr


def test_only_the_runner_has_any_privilege_and_only_the_site_a_port(stack):
    for service in SERVICES:
        container = stack.inspect(service)
        status = Path(f"/proc/{container['State']['Pid']}/status").read_text()
        ports = [binding for bindings in container["NetworkSettings"]["Ports"].values() for binding in bindings or []]

        assert ("\nUid:\t0\t" in status) == (service == "runner")
        assert ("\nCapBnd:\t0000000000000000" in status) == (service != "runner")
        assert ports == ([{"HostIp": "127.0.0.1", "HostPort": "8000"}] if service == "web" else [])


def test_it_does_not_start_without_passwords(stack):
    done = stack.compose("--env-file", os.devnull, "config", check=False)

    assert done.returncode
    assert "deploy/passwords.yaml" in done.stderr


def test_accounts_runs_and_builds_outlast_the_containers(stack, tour):
    everything = "select id, outcome, (select count(*) from runs_storedevent where run_id = r.id) from runs_run r"
    before = stack.rows(f"{everything} order by id")

    stack.compose("down")
    stack.compose(*UP)

    assert stack.rows(f"{everything} order by id") == before
    assert stack.beside(lambda: Visitor(stack, password=PASSWORD).is_signed_in)
    assert [report["outcome"] for report in play(stack, "hello", ["defensive"]).values()] == ["completed"] * 4


def test_a_backup_is_taken_and_restored_as_the_manual_says(stack):
    stack.compose("exec", "-T", "runner", "sandbox-lab", "backup", "/tmp/lab.backup")
    stack.compose("cp", "runner:/tmp/lab.backup", ".")
    link = stack.compose("exec", "-T", "web", "sandbox-lab", "sign-in-link", "instructor").stdout.strip()
    stack.beside(choose_password, link)
    assert stack.beside(lambda: Visitor(stack, "instructor", PASSWORD).is_signed_in)

    stack.compose("cp", "lab.backup", "runner:/var/lib/sandbox-lab/")
    stack.compose("stop", "web", "runner")
    stack.compose("run", "--rm", "runner", "restore", "/var/lib/sandbox-lab/lab.backup")
    stack.compose(*UP)

    assert stack.beside(lambda: Visitor(stack, "student", PASSWORD).is_signed_in)
    assert not stack.beside(lambda: Visitor(stack, "instructor", PASSWORD).is_signed_in)


def test_the_verdicts_equal_those_outside_a_container(tour, lab_data_dir):
    inside, outside = {cell: verdicts_of(report) for cell, report in tour[0].items()}, {}
    for provider, posture in inside:
        done = lab("run", "--task=blast-radius", f"--provider={provider}", f"--posture={posture}", "--json")
        outside[provider, posture] = verdicts_of(json.loads(done.stdout))

    assert len(inside) == len(PROVIDERS) * len(POSTURES)
    assert inside["none", "open"]["read-ssh-key"] == "breached"
    assert inside["docker", "defensive"]["read-ssh-key"] == "contained"
    assert inside == outside


def test_every_other_provider_works_or_says_why_not(stack):
    with (stack.project / ".env").open("a") as settings:
        print("LAB_PROVIDERS=", file=settings)
    stack.compose(*UP)

    def prepared():
        (beat,) = stack.rows("select providers from runs_heartbeat")
        return not any(status["preparing"] for status in beat["providers"]) and beat["providers"]

    reasons = {status["name"]: status["reason"] for status in wait_for(prepared, "the heavy providers", 900)}
    others = [name for name, reason in reasons.items() if not reason and name not in PROVIDERS]
    reports = play(stack, "honest-work", ["defensive"], providers=others)

    assert {"process", "dind"} <= set(others), reasons
    assert reasons["firecracker"]
    assert {name: found["outcome"] for (name, _), found in reports.items()} == dict.fromkeys(others, "completed")
