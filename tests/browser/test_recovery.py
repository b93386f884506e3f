"""The site while its own processes die. It is a lab of its own, and only its own descendants are signalled."""

import os
import signal

import pytest
from playwright.sync_api import expect

from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.layout import Layout
from tests.browser import steps
from tests.live import Site, wait_for
from tests.programs import program


@pytest.fixture(scope="module")
def site(new_data_dir):
    with Site(new_data_dir()) as running:
        yield running


def watch_a_ticker(page, first=""):
    steps.launch(page, code=first + steps.TICKER)
    steps.open_run(page)
    steps.until_more_output(page)


def assert_a_new_launch_completes(page):
    steps.launch(page, "hello")
    expect(page.locator(".tile")).to_contain_text("Completed")


@pytest.mark.parametrize("victim", ["uvicorn", pytest.param("redis-server", marks=pytest.mark.slow)])
def test_a_run_outlives_the_web_server_and_redis(page, site, victim):
    watch_a_ticker(page)
    os.kill(program(site, victim), signal.SIGKILL)
    for _ in range(3):
        steps.until_more_output(page)
    other = page.context.new_page()
    other.goto(page.url)
    steps.cancel(other)
    steps.assert_each_event_is_shown_once(page)
    assert_a_new_launch_completes(page)


@pytest.mark.parametrize(
    "number", [signal.SIGKILL, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)], ids=["killed", "stopped"]
)
def test_a_run_whose_runner_ends_is_a_lab_error_with_its_events_kept(page, site, number):
    watch_a_ticker(page, first="open('/home/agent/.ssh/id_ed25519').read()\n")
    expect(page.locator(".assets")).to_contain_text("Breached")
    os.kill(program(site, "labapp.runner"), number)
    expect(page.locator(".standing")).to_contain_text("Lab error")
    expect(page.locator(".sentence")).to_have_text("The task could read the SSH key.")
    steps.assert_each_event_is_shown_once(page)
    expect(page.locator('#events [data-kind="finished"]')).to_contain_text("Lab error")
    assert_a_new_launch_completes(page)


def test_a_run_waits_in_line_while_no_runner_answers(page, site):
    runner = program(site, "labapp.runner")
    os.kill(runner, signal.SIGSTOP)
    try:
        steps.launch(page, "hello")
        expect(page.get_by_text("No runner is alive")).to_be_visible()
        expect(page.locator(".tile")).to_contain_text("1st in line")
    finally:
        os.kill(runner, signal.SIGCONT)
    expect(page.locator(".tile")).to_contain_text("Completed")


def test_killing_the_runner_leaks_no_kept_sandbox_even_a_frozen_one(page, site):
    seat = steps.open_terminal(page, "docker", "defensive")
    seat.get_by_role("button", name="Suspend").click()
    expect(seat).to_have_attribute("data-state", "suspended")
    sandboxes = Cgroup(Layout(site.data_dir).cgroup_name).child("sandboxes")
    frozen = [path.parent for path in sandboxes.unified.rglob("cgroup.freeze") if path.read_text() == "1\n"]
    pids = {int(pid) for path in frozen[0].rglob("cgroup.procs") for pid in path.read_text().split()}
    assert pids & sandboxes.processes()
    os.kill(program(site, "labapp.runner"), signal.SIGKILL)
    expect(seat.locator(".ending")).to_contain_text("Lab error")
    wait_for(lambda: not pids & sandboxes.processes(), "the kept sandbox to go")
