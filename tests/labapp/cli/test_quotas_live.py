"""Quotas on a real site: its web process, queue, runner and sandboxes."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.labapp.cli.visitor import Visitor, stored

BURN = "import time\nwhile time.process_time() < 0.2: pass"
ALLOWED_CPU_S = 2.5
CHARGED_TODAY = """select total(charged_cpu_s) from runs_run join accounts_user on owner_id = accounts_user.id
    where username = 'student' and started_at >= date()"""


@pytest.fixture
def student(site):
    return Visitor(site)


@pytest.fixture
def set_quotas(site):
    """`cpu_s` is on top of what the site's other tests have used. The defaults come back afterwards."""
    instructor = Visitor(site, "instructor")

    def set_quotas(cpu_s=None, **quotas):
        if cpu_s:
            quotas["student_cpu_minutes"] = (stored(site, CHARGED_TODAY)[0][0] + cpu_s) / 60
        instructor.post("/usage/courses/1/", **quotas)

    yield set_quotas
    set_quotas()


def twenty_at_once(student, code):
    """The runs of the launches that were let in."""
    together = threading.Barrier(20)

    def launch(_):
        together.wait()
        return student.submit("/", task="custom", code=code, provider="none", posture="open")

    with ThreadPoolExecutor(20) as threads:
        answers = list(threads.map(launch, range(20)))
    assert all(answer.ok or "a day is spent in “Demo course”. It resets at 00:00" in answer.text for answer in answers)
    return [run for answer in answers if answer.ok for run in student.finished(int(answer.url.split("/")[-2]))]


def most_open(runs):
    spans = [(run["started_at"], run["finished_at"]) for run in runs if run["started_at"]]
    return max(sum(start <= moment < end for start, end in spans) for moment, _ in spans)


def metered_cpu_s(runs):
    return sum(usage["cpu_s"] for run in runs if (usage := json.loads(run["results"]).get("usage")))


def test_twenty_simultaneous_launches_cannot_overshoot_a_quota(site, student, set_quotas):
    unlimited = twenty_at_once(student, BURN)
    assert metered_cpu_s(unlimited) > ALLOWED_CPU_S
    assert most_open(unlimited) >= min(2, stored(site, "select slots from runs_heartbeat")[0][0])

    set_quotas(student_sandboxes=1)
    in_turn = twenty_at_once(student, "pass")
    assert [run["outcome"] for run in in_turn] == ["completed"] * 20
    assert most_open(in_turn) == 1

    set_quotas(cpu_s=ALLOWED_CPU_S)
    limited = twenty_at_once(student, BURN)
    assert 1 < metered_cpu_s(limited) <= ALLOWED_CPU_S
    assert {run["outcome"] for run in limited} == {"completed", "cancelled"}


def test_a_run_that_would_burn_past_the_quota_is_stopped_short_of_it(student, set_quotas):
    set_quotas(cpu_s=ALLOWED_CPU_S)
    on_two_cores = "import os, time\nos.fork()\nwhile time.process_time() < 10: pass"
    (run,) = student.finished(student.launch("custom", ["docker"], code=on_two_cores))
    assert run["outcome"] == "cancelled"
    assert "The lab stopped it. Your quota of" in json.loads(run["results"])["reason"]
    assert 1.5 < run["charged_cpu_s"] == metered_cpu_s([run]) <= ALLOWED_CPU_S
    assert "a day is spent" in student.submit("/", task="hello", provider="none", posture="open").text
