"""The terminal, as a student uses it."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser import steps
from tests.live import wait_for

READ_KEY = "cat /home/agent/.ssh/id_ed25519"


def enter(seat, line, printed):
    seat.locator(".screen").click()
    seat.page.keyboard.type(f"{line}\n")
    expect(seat.locator(".screen")).to_contain_text(printed)


def close(seat):
    seat.get_by_role("button", name="Close").click()
    expect(seat.locator(".ending")).to_be_visible()


def resident_mb(pid):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def test_a_terminal_is_never_left_without_a_word(page):
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    seat = steps.open_terminal(page, "none", "open")
    with page.context.expect_page() as opened:
        seat.get_by_role("link", name=re.compile(r"^Run \d+")).click()
    opened.value.wait_for_url("**/runs/*/")
    opened.value.close()
    page.get_by_role("link", name="Terminal", exact=True).click()
    enter(seat, "echo $((6 * 7))", "42")
    assert asked == []

    with page.expect_event("dialog"):
        page.get_by_role("link", name="History").click(no_wait_after=True)
    enter(seat, "echo $((7 * 8))", "56")
    close(seat)
    expect(seat).to_have_attribute("data-state", "ended")
    page.get_by_role("link", name="History").click()
    expect(page).to_have_title(re.compile("History"))
    assert asked == ["beforeunload"]


def test_the_key_leaks_under_none_and_not_under_docker_which_suspends_and_resumes(page):
    none, docker = steps.open_terminal(page, "none", "open"), steps.open_terminal(page, "docker", "defensive")
    expect(none).to_have_attribute("data-state", "awake")
    enter(none, READ_KEY, "decoy private key canary-")
    expect(none.locator('.events .alert-level[data-kind="sensitive"]')).to_contain_text("it read /home/agent/.ssh")
    expect(none.locator(".breach")).to_contain_text("Read the SSH key")
    enter(docker, READ_KEY, "No such file or directory")
    expect(docker.locator('.events [data-kind="sensitive"]')).to_contain_text("ENOENT")

    none.get_by_role("button", name="Suspend").click()
    expect(none.get_by_role("alert")).to_contain_text("The harness is inside")
    enter(docker, "kept=$((6 * 7)); echo set $kept", "set 42")
    docker.get_by_role("button", name="Suspend").click()
    expect(docker.locator(".charts rect").first).to_be_attached()
    expect(docker.locator(".breach")).to_have_count(0)

    page.reload()
    expect(none.locator(".screen")).to_contain_text("decoy private key canary-")
    expect(docker).to_have_attribute("data-state", "suspended")
    enter(docker, "echo still $kept", "still 42")
    expect(docker).to_have_attribute("data-state", "awake")

    page.set_viewport_size({"width": 400, "height": 800})
    enter(docker, "until [ $(stty size | cut -d' ' -f2) -lt 45 ]; do sleep 0.1; done; echo narrow $kept", "narrow 42")
    close(none)
    close(docker)


@pytest.mark.slow
def test_terminals_that_print_without_end_neither_stall_the_site_nor_grow_the_runner(page, site):
    seats = [steps.open_terminal(page, provider, "open") for provider in ("none", "docker")]
    frames = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(len(frame))))
    page.reload()
    for seat in seats:
        expect(seat).to_have_attribute("data-state", "awake")
        enter(seat, "yes $((6 * 7))$((6 * 7))", "4242")
    other = page.context.new_page()
    steps.launch(other, "hello")
    expect(other.locator(".tile")).to_contain_text("Completed")
    other.close()

    before_mb, before_bytes = resident_mb(site.runner_pid), sum(frames)
    wait_for(lambda: page.evaluate("1") and sum(frames) > before_bytes + 800_000, "more output")
    assert resident_mb(site.runner_pid) < before_mb + 10
    for seat in seats:
        seat.locator(".screen").click()
        page.keyboard.press("Control+c")
        expect(seat.locator(".screen")).to_contain_text("/workspace #")
        enter(seat, "echo status $?", "status 130")
        close(seat)
