"""Warm starts on the pages, in the figures and in the baseline."""

import csv

import pytest

from labapp.comparison import baseline
from labapp.runs.models import Run, State
from tests.labapp.runs.test_launching import post, refusal
from tests.labapp.runs.test_tradeoff import blast


@pytest.fixture(autouse=True)
def pooled(client, student, add_provider):
    client.force_login(student)
    for name in ("none", "docker"):
        add_provider(name, start_kinds=("cold", "warm"))


def test_a_warm_launch_is_warm_wherever_it_can_be(client):
    post(client, provider=["docker", "gvisor"], start="warm")
    assert [(run.provider, run.start_kind) for run in Run.objects.all()] == [("docker", "warm"), ("gvisor", "cold")]
    assert "has a warm start" in refusal(post(client, provider=["gvisor"], start="warm"))


def test_a_run_is_shown_and_counted_by_the_start_that_it_got(client, student, make_run):
    warm = make_run(student, start_kind="warm", **blast(cold_start_ms=2))
    missed = make_run(student, **blast(cold_start_ms=300))
    Run.objects.update(start_kind="warm")
    for run, kind in ((warm, "warm"), (missed, "cold")):
        assert f'to start <span class="tag">{kind}</span>' in client.get(run.launch.get_absolute_url()).text
        assert f"<dt>{kind.capitalize()} start</dt>" in client.get(run.get_absolute_url()).text

    rows = csv.DictReader(client.get("/tradeoff.csv").text.splitlines())
    assert [(row["start"], float(row["cold_start_ms_median"])) for row in rows] == [("cold", 300), ("warm", 2)]
    page = client.get("/tradeoff/?isolation=exposure&layer=warm")
    cold_mark, warm_mark = page.context["chart"].marks
    assert (cold_mark.title, warm_mark.title, warm_mark.cold) == ("Docker", "Docker (warm)", cold_mark)
    assert "Warm, from a pool" in page.text


def test_the_baseline_has_warm_starts_of_containers():
    assert {wanted.provider for wanted in baseline.missing() if wanted.start_kind == "warm"} == {"docker"}


def test_the_pool_waits_for_a_run_in_line_and_for_the_baseline(launch_for, student):
    assert not baseline.wants_machine()
    launch_for(student)
    assert baseline.wants_machine()
    Run.objects.update(state=State.RUNNING)
    assert not baseline.wants_machine()
    Run.objects.update(owner=None)
    assert baseline.wants_machine()
