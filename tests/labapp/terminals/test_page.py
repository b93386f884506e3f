"""Opening a terminal, and the pages around it. No runner is alive here, so it stays in line."""

from collections import Counter

import pytest

from labapp.comparison import baseline
from labapp.runs.models import Run, State
from labapp.terminals.savings import plots_of, savings_of
from sandboxes.policy.pricing import per_second_usd
from sandboxes.report import Sample

pytestmark = pytest.mark.usefixtures("heartbeat")


def open_as(client, user, provider="docker", posture="defensive", **request):
    client.force_login(user)
    return client.post("/terminal/", {"provider": provider, "posture": posture, "kill": "on"}, follow=True, **request)


def test_two_open_side_by_side_and_a_third_is_refused(client, student):
    assert "xterm" not in open_as(client, student, provider="nothing").text
    open_as(client, student, "none")
    page = open_as(client, student)
    assert (page.text.count('class="screen"'), "Open a terminal" in page.text) == (2, False)
    assert Run.objects.last().posture.monitor == "kill"
    refused = open_as(client, student)
    assert (refused.status_code, Run.objects.count()) == (400, 2)
    assert "You have 2 terminals open" in refused.text
    client.post(f"/terminal/{Run.objects.first().pk}/close")
    assert open_as(client, student).status_code == 200


def test_a_full_lab_refuses(client, student, classmate, monkeypatch):
    monkeypatch.setenv("LAB_TERMINALS", "1")
    assert open_as(client, student).status_code == 200
    assert "none is free" in open_as(client, classmate).text


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"runs_programs": False}, "has no shell"),
        ({"takes_custom_code": False}, "as good as root"),
        ({"has_stage": False}, "charges for every second"),
        ({"available": False, "reason": "It is broken."}, "is unavailable."),
    ],
)
def test_a_provider_without_a_terminal_is_refused_with_its_reason(client, student, add_provider, fields, reason):
    add_provider("other", **fields)
    page = open_as(client, student, "other")
    assert (page.status_code, Run.objects.count()) == (400, 0)
    assert reason in page.context["problems"][0]


@pytest.mark.parametrize(("provider", "takes_keys"), [("docker", False), ("gvisor", True)])
def test_below_the_floor_there_are_buttons_and_a_reason(client, student, provider, takes_keys):
    page = open_as(client, student, provider, headers={"X-Forwarded-For": "192.0.2.1"}).text
    assert 'data-command="read-ssh-key"' in page
    assert ("data-takes-keys" in page, "other people can reach this site" not in page) == (takes_keys, takes_keys)


def test_only_its_owner_gets_its_page_and_staff_get_the_runs(client, student, instructor, classmate):
    open_as(client, student)
    run = Run.objects.get()
    urls = [f"/terminal/?run={run.pk}", f"/terminal/{run.pk}/findings"]
    for user, status in ((student, 200), (instructor, 404), (classmate, 404)):
        client.force_login(user)
        assert [client.get(url).status_code for url in urls] == [status] * 2
    assert client.post(f"/terminal/{run.pk}/close").status_code == 404
    for user, url in ((student, urls[0]), (instructor, run.get_absolute_url())):
        client.force_login(user)
        page = client.get(run.launch.get_absolute_url(), follow=True)
        assert (page.redirect_chain[-1][0], page.status_code) == (url, 200)
        assert "Terminal</b>" in client.get("/history/").text
        assert client.post(f"/runs/{run.pk}/again").url == "/terminal/"


def test_a_suspended_terminal_does_not_hold_up_the_baseline(client, student):
    open_as(client, student)
    Run.objects.update(state=State.RUNNING)
    wanted = baseline.next_missing(Counter())
    assert not baseline.start_if_idle(wanted)
    Run.objects.update(is_suspended=True)
    assert baseline.start_if_idle(wanted)


def samples(*readings):
    same = {"step": 1, "memory_mb": 100, "processes": 1, "disk_mb": 0}
    return [Sample(at_ms=at_s * 1000, cpu_s=cpu_s, frozen_s=frozen_s, **same) for at_s, cpu_s, frozen_s in readings]


def test_savings_are_the_frozen_time_at_the_last_rate():
    total = savings_of(samples((0, 0, 0), (2, 2, 0), (4, 3, 0), (9, 3, 5), (14, 3, 10), (16, 3, 10)))
    assert (total.open_s, total.frozen_s, total.cpu_s, total.saved_cpu_s) == (16, 10, 3, 5)
    assert total.frozen == [(4, 14)]
    assert total.cost_usd == pytest.approx(per_second_usd(3, 1600, 6))
    assert total.cost_usd + total.saved_usd == pytest.approx(per_second_usd(8, 1600, 16))
    assert plots_of(total)[0].bands == [(75, 187.5)]


def test_nothing_is_saved_without_suspension():
    total = savings_of(samples((0, 0, 0), (0, 0, 0), (2, 2, 0)))
    assert (total.saved_cpu_s, total.saved_usd, total.frozen) == (0, 0, [])
    assert plots_of(savings_of([])) is None
