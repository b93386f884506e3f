"""The order in which runs are claimed, and the place and estimate that a student is shown."""

import json
import random
from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone

from benchmarks.class_launch import differences, out_of_turn
from labapp.accounts.models import User
from labapp.runner.claims import claim_first
from labapp.runs.ending import cancel_runs
from labapp.runs.launching.actions import LaunchRequest, flag_cells, start_launch
from labapp.runs.models import Heartbeat, Run, State
from labapp.runs.scheduling import durations, line, turns
from labapp.runs.scheduling.runners import Runners
from labapp.runs.wording import wait
from sandboxes.policy.presets import DEFENSIVE, OPEN

FOUR = ("none", "docker", "gvisor", "wasm")


@pytest.fixture(autouse=True)
def durations_read_every_time(monkeypatch):
    monkeypatch.setattr(line, "recent_durations", durations.Durations)


def play_next(lacking=()):
    if run := claim_first("tests", lacking):
        Run.objects.filter(pk=run.pk).update(state=State.FINISHED, charged_cpu_s=0)
    return run


def play_all():
    return list(iter(play_next, None))


def test_the_place_shown_is_the_order_of_the_claims_and_the_baseline_goes_last(launch_for, student, classmate):
    (idle,) = launch_for(None).runs.all()
    first, second, third = launch_for(student, providers=FOUR[:3]).runs.all()
    (late,) = launch_for(classmate, providers=["wasm"]).runs.all()
    places = line.places(Run.objects.all(), Runners().slots)
    assert play_all() == [first, second, late, third, idle]
    assert [places[run.pk].number for run in (first, second, late, third, idle)] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("seed", range(5))
def test_each_launchs_places_and_waits_are_those_of_the_whole_line(seed, launch_for, make_run, student, classmate):
    chance, seconds = random.Random(seed), dict(zip(FOUR, (1, 10, 100, 1000), strict=True))
    for provider in FOUR:
        run = make_run(student, provider, task="hello")
        Run.objects.filter(pk=run.pk).update(finished_at=run.started_at + timedelta(seconds=seconds[provider]))
    owners = chance.choices([student, classmate, None], k=6)
    launches = [launch_for(owner, providers=chance.sample(FOUR, chance.randint(1, 4))) for owner in owners]
    stale = [launch.listed_runs() for launch in launches]  # The line moves between a page's two queries.
    opened, held = chance.sample(list(turns.in_line()), 2)
    Run.objects.filter(pk=opened.pk).update(state=State.RUNNING)
    Run.objects.filter(pk=held.pk).update(held_for="A quota.")

    expected, work_s = {}, seconds[opened.provider] / 2
    for number, run in enumerate(turns.in_line(), 1):
        expected[run.pk] = (number, work_s / 4)
        work_s += seconds[run.provider]

    for runs in stale:
        assert line.places(runs, slots=4) == {run.pk: expected[run.pk] for run in runs if run.pk in expected}


def test_a_runner_passes_over_the_providers_that_it_lacks(launch_for, student):
    launch_for(student, providers=FOUR[:2])
    assert play_next(lacking=["none"]).provider == "docker"
    assert play_next(lacking=["none"]) is None
    assert play_next().provider == "none"


@pytest.mark.parametrize("played", [2, 8, 12, 23])
def test_a_large_launch_does_not_hold_up_a_single_run(launch_for, student, classmate, played):
    start_launch(LaunchRequest(student, flag_cells(["docker"])))
    for _ in range(played):
        play_next()
    launch_for(classmate)
    assert play_next().owner == classmate


def test_a_stream_of_single_runs_does_not_hold_back_a_large_launch(launch_for, student, classmate):
    launch_for(student, providers=FOUR)
    launch_for(classmate)
    owners = []
    while owners.count(student) < len(FOUR):
        owners.append(play_next().owner)
        if owners[-1] == classmate:
            launch_for(classmate)
        assert owners.count(classmate) <= turns.TURN_RUNS


def test_a_large_launch_gives_way_after_each_turn(launch_for, student, classmate):
    start_launch(LaunchRequest(student, flag_cells(["docker"])))
    for _ in range(12):
        play_next()
    launch_for(classmate, providers=FOUR)
    assert [run.owner for run in play_all()] == [classmate] * 2 + [student] * 4 + [classmate] * 2 + [student] * 8


def test_everyone_gets_a_first_comparison_and_then_launches_end_in_order(launch_for):
    owners = [User.objects.create_user(f"student-{number}") for number in range(5)]
    for owner in owners:
        launch_for(owner, providers=FOUR, postures={"open": OPEN, "defensive": DEFENSIVE})
    expected = [owner for runs in (2, 6) for owner in owners for _ in range(runs)]
    assert [run.owner for run in play_all()] == expected


@pytest.mark.parametrize("seed", range(3))
def test_no_third_run_starts_while_a_first_is_waiting(launch_for, seed):
    chance, played = random.Random(seed), Counter()
    for number in range(8):
        played[owner := User.objects.create_user(f"student-{number}")] = 0
        launch_for(owner, providers=FOUR)
        for _ in range(chance.randint(1, 5)):
            if run := play_next():
                assert played[run.owner] < 2 or min(played.values()) >= 2
                played[run.owner] += 1
    assert max(played.values()) > 2, "some later runs did start"


def test_cancelled_runs_and_those_of_an_earlier_line_cost_no_turn(launch_for, student, classmate):
    whole_turn = {"providers": FOUR, "postures": {"open": OPEN, "defensive": DEFENSIVE}}
    launch_for(student, **whole_turn)
    play_all()
    launch_for(classmate, providers=FOUR)
    cancel_runs(launch_for(student, **whole_turn).runs.all())
    launch_for(student)
    assert [run.owner for run in play_all()[:3]] == [classmate, classmate, student]


def test_a_line_that_never_empties_stays_within_the_column(launch_for, student):
    launch_for(student)
    Run.objects.update(priority=turns.LAST - 1)
    assert {run.priority for run in launch_for(student, providers=FOUR).runs.all()} == {turns.LAST - 1}


def test_the_estimate_is_the_measured_work_ahead_over_the_slots(client, launch_for, make_run, student, classmate):
    launch_for(classmate, providers=["gvisor"])
    launch_for(classmate, "blast-radius")
    claim_first("tests", ())
    launch = launch_for(student, providers=["docker", "none"])
    client.force_login(student)

    def waits_s():
        return [place.wait_s for place in line.places(launch.runs.all(), Runners().slots).values()]

    assert waits_s() == [None, None]
    assert "Starts in" not in client.get(launch.get_absolute_url()).text
    for provider, task, outcome, seconds in [
        ("docker", "hello", "completed", 10),
        ("gvisor", "hello", "completed", 40),
        ("none", "blast-radius", "completed", 100),
        ("docker", "hello", "lab_error", 900),
    ]:
        run = make_run(classmate, provider, task=task, outcome=outcome)
        Run.objects.filter(pk=run.pk).update(finished_at=run.started_at + timedelta(seconds=seconds))
    assert waits_s() == [(40 / 2 + 100) / 2, (40 / 2 + 100 + 10) / 2]
    assert "Starts in about 65 s" in client.get(launch.get_absolute_url()).text
    assert 'data-gap-ms="15000"' in client.get(launch.get_absolute_url()).text
    assert "should start in about 60 s" in client.get(launch.runs.first().get_absolute_url()).text
    Heartbeat.objects.update(alive_until=timezone.now())
    assert waits_s() == [None, None]


@pytest.mark.parametrize(
    ("seconds", "words"), [(0, "a few seconds"), (8, "about 10 s"), (89, "about 90 s"), (90, "about 2 min")]
)
def test_a_wait_is_told_roughly(seconds, words):
    assert wait(seconds) == words


def test_the_benchmarks_checks_can_fail():
    def run(owner, created_at, started_at, verdict="contained"):
        results = json.dumps({"verdicts": {"fork-bomb": {"verdict": verdict}}})
        cell = {"provider": "docker", "posture_name": "open", "outcome": "completed", "results": results}
        return {"owner_id": owner, "created_at": created_at, "started_at": started_at, **cell}

    three = [run(1, 0, at) for at in (1, 2, 4)]
    assert (out_of_turn([*three, run(2, 3, 6)]), out_of_turn([*three, run(2, 5, 6)])) == (1, 0)
    assert (len(differences(three, three)), len(differences(three, [run(2, 0, 5, "inconclusive")]))) == (0, 1)
