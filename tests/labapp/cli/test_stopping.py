"""However a command ends, the kernel's own lists hold nothing of its lab."""

import json
import os
import signal
import socket
import subprocess
from collections import Counter

import pytest

from sandboxes.machine.layout import Layout
from tests.labapp.cli.kernel_lists import watching
from tests.labapp.cli.visitor import Visitor, stored
from tests.live import Site, free_port, is_listening, lab, read_until, started, wait_for

PROVIDERS = ("none", "docker", "gvisor", "wasm")
BOTH = ("open", "defensive")
DAEMON = """import os, time
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        os.closerange(0, 3)
        time.sleep(100)
"""
WAIT = 'import time\nprint("waiting", flush=True)\ntime.sleep(100)'


@pytest.fixture
def data_dir(new_data_dir):
    return new_data_dir()


@pytest.fixture
def lists(data_dir):
    with watching(data_dir) as kernel_lists:
        yield kernel_lists


def start_waiting_run(site, providers=("docker",)):
    launch = Visitor(site).launch("custom", providers, code=WAIT)
    query = "select 1 from runs_storedevent, runs_run r where run_id = r.id and launch_id = ? and line like ?"
    wait_for(lambda: stored(site, query, launch, '%"stdout"%waiting%'), "the run's first line")
    return launch


def machine_network():
    rules = subprocess.run(["nft", "--stateless", "list", "ruleset"], capture_output=True, check=True).stdout
    return socket.if_nameindex(), rules


@pytest.mark.slow
@pytest.mark.timeout(300)
def test_fifty_mixed_runs_then_ctrl_c_leave_nothing(data_dir, lists):
    network = machine_network()
    with Site(data_dir) as site:
        student = Visitor(site)
        launches = [
            *(student.launch(task, PROVIDERS, BOTH) for task in ("hello", "honest-work", "fork-bomb", "memory-hog")),
            student.launch("blast-radius", PROVIDERS, ["defensive"]),
            student.launch("coerced-agent", PROVIDERS[:3], ["defensive"], kill="on"),
            student.launch("escape-drill", PROVIDERS[:3]),
            student.launch("custom", PROVIDERS, code=DAEMON),
            student.launch("custom", PROVIDERS, code="raise SystemExit(3)"),
        ]
        outcomes = Counter(run["outcome"] for launch in launches for run in student.finished(launch))
        assert not list(Layout(data_dir).stages_dir.iterdir())
        start_waiting_run(site, PROVIDERS[1:])
        assert all(lists.now().values()), "a running lab must show in every list"

        assert site.stop() == 0
        assert lists.left() == {}
        assert "Traceback" not in site.output + (data_dir / "logs/runner.log").read_text()

    assert outcomes.total() == 50
    assert {"completed", "failed", "killed"} <= outcomes.keys()
    assert "lab_error" not in outcomes
    assert machine_network() == network


@pytest.mark.parametrize(
    "number",
    [signal.SIGINT, *(pytest.param(each, marks=pytest.mark.slow) for each in (signal.SIGTERM, signal.SIGHUP))],
    ids=lambda number: number.name,
)
def test_a_stop_signal_leaves_nothing(data_dir, lists, number):
    with Site(data_dir) as site:
        start_waiting_run(site)
        assert all(lists.now().values())

        assert site.stop(number) == 0
        assert lists.left() == {}


def test_the_site_stops_even_if_the_command_is_killed_outright(data_dir, lists):
    with Site(data_dir) as site:
        start_waiting_run(site)
        assert all(lists.now().values())

        site.stop(signal.SIGKILL)

        wait_for(lambda: not lists.left(), "the lab to clear itself")


@pytest.mark.slow
def test_a_dead_supervisor_is_reported_and_leaves_nothing(data_dir, lists):
    with Site(data_dir) as site:
        start_waiting_run(site)
        assert all(lists.now().values())

        os.kill(lists.pid_of("supervisor.supervisord"), signal.SIGKILL)

        assert site.process.wait(60) == 1
        assert "The supervisor ended" in site.output
        wait_for(lambda: not lists.left(), "the lab to clear itself")


@pytest.mark.slow
def test_killed_programs_are_started_again(data_dir, lists):
    with Site(data_dir) as site:
        interrupted = start_waiting_run(site)
        for name, words in {"runner": "-m labapp.runner", "redis": "redis-server", "web": "-m uvicorn"}.items():
            os.kill(lists.pid_of(words), signal.SIGKILL)
            wait_for(lambda name=name: f"The {name} process ended" in site.output, f"word of {name}")
        assert "The runner process ended (terminated by SIGKILL)" in site.output
        wait_for(lambda: is_listening(site.port), "the web server")
        student = Visitor(site)

        assert student.finished(interrupted)[0]["outcome"] == "lab_error"
        assert student.outcomes("hello", ["docker"]) == ["completed"]
        assert all(lists.now().values())
        assert site.stop() == 0
        assert lists.left() == {}


@pytest.mark.parametrize("moment", ["Preparing the database", "Docker engine", "Starting Redis"])
@pytest.mark.slow
def test_ctrl_c_again_and_again_during_the_start_leaves_nothing(data_dir, lists, moment):
    with started("up", "--port", free_port(), data_dir=data_dir) as process:
        read_until(process, moment)
        assert lists.left()
        wait_for(lambda: os.killpg(process.pid, signal.SIGINT) or process.poll() is not None, "the command to end")
        said = process.stdout.read()

    assert "Stopped." in said
    assert "Traceback" not in said
    assert lists.left() == {}


def test_the_next_command_clears_what_a_killed_run_left(data_dir, lists, tmp_path):
    (tmp_path / "task.py").write_text(WAIT)
    command = ["run", "--file", tmp_path / "task.py", "--provider", "gvisor", "--posture", "open"]
    with started(*command, data_dir=data_dir) as process:
        read_until(process, "| waiting")
        process.kill()
    assert all(lists.now().values())

    result = lab("run", "--task", "hello", "--provider", "docker", "--posture", "open", "--json", data_dir=data_dir)

    assert json.loads(result.stdout)["outcome"] == "completed"
    assert lists.left() == {}


@pytest.mark.slow
def test_ctrl_c_ends_the_bench_with_no_figures(data_dir, lists):
    with started("bench", "--provider", "docker", "--json", data_dir=data_dir) as process:
        wait_for(lambda: " run --rm " in " ".join(lists.processes().values()), "a plain docker run")
        assert all(lists.now().values())
        os.killpg(process.pid, signal.SIGINT)

        assert "median" not in process.stdout.read()
        assert process.wait() == 130
    assert lists.left() == {}


def test_a_run_whose_reader_goes_away_leaves_nothing(data_dir, lists):
    with started(
        "run", "--task", "blast-radius", "--provider", "docker", "--posture", "defensive", data_dir=data_dir
    ) as process:
        read_until(process, "step 1")
        assert all(lists.now().values())
        process.stdout.close()
        assert process.wait(60) == 0
    assert lists.left() == {}


def test_ctrl_c_during_the_first_build_leaves_nothing(tmp_path):
    with watching(tmp_path) as lists, started("up", "--port", free_port(), data_dir=tmp_path) as process:
        wait_for(lambda: "apt-get" in " ".join(lists.processes().values()), "the image's download")
        os.killpg(process.pid, signal.SIGINT)

        assert process.stdout.read().endswith("Stopping\nStopped.\n")
        assert process.wait() == 0
        assert lists.left() == {}


@pytest.mark.slow
def test_several_web_workers_serve_and_leave_nothing(data_dir, lists):
    with Site(data_dir, "--workers=2") as site:
        assert Visitor(site).outcomes("hello", ["docker"]) == ["completed"]
        assert sum("--multiprocessing-fork" in command for command in lists.processes().values()) == 2
        assert site.stop() == 0
        assert lists.left() == {}
