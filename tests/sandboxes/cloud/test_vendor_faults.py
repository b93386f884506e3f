"""A vendor that refuses, dies or says nothing. The fixture fails any test that leaves a sandbox alive."""

import asyncio
import logging

import pytest

from sandboxes.catalogue import TASKS
from sandboxes.policy.presets import OPEN
from sandboxes.providers.cloud import provider, rental
from sandboxes.providers.cloud.allowance import LONGEST_LIFE_S
from tests.sandboxes import running
from tests.sandboxes.running import open_rig

HANG = "import time\nprint('ready')\ntime.sleep(100)"


@pytest.fixture
def hello(runtime, vendor):
    return lambda **options: running.run(runtime, TASKS["hello"], vendor, OPEN, **options)


@pytest.fixture
def used_s(runtime, vendor):
    return lambda: runtime.providers[vendor]._allowance.used_s()


async def test_a_bad_key_makes_it_unavailable_and_is_never_shown(stand_in, vendor, hello, runtime, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    variable = runtime.providers[vendor].key_variables[-1]
    monkeypatch.setenv(variable, "a-wrong-key")
    assert (await runtime.status(vendor)).available
    report = await hello()
    status = await runtime.status(vendor)

    assert (report.outcome, status.available, stand_in.creations) == ("lab_error", False, 0)
    for reason in (report.reason, status.reason):
        assert "refused the key" in reason
        assert variable in reason
    assert "a-wrong-key" not in f"{report} {status} {caplog.text}"


async def test_a_call_to_any_other_host_ends_at_the_tests_proxy(stand_in, hello, monkeypatch):
    """The control for the fixture's check that no SDK calls out. The address is the proxy's own, to be safe."""
    port = stand_in.dead_end.port
    for variable in stand_in.environment.keys() & {"E2B_API_URL", "MODAL_SERVER_URL"}:
        monkeypatch.setenv(variable, f"https://localhost:{port}")
    monkeypatch.setattr(provider, "SIGN_IN_WAIT_S", 1)

    assert (await hello()).outcome == "lab_error"
    assert b"localhost" in stand_in.dead_end.hosts


async def test_an_error_that_quotes_the_key(stand_in, hello, caplog):
    stand_in.refusal = "fault"
    report = await hello()
    assert report.outcome == "lab_error"
    assert "No luck for [key]" in report.reason
    assert stand_in.key not in f"{report} {caplog.text}"


async def test_a_rate_limit_is_reported_and_not_waited_out(stand_in, hello, used_s):
    stand_in.refusal = "rate limit"
    report = await hello()
    assert (report.outcome, report.cold_start_ms, stand_in.creations) == ("lab_error", None, 1)
    assert "rate limit" in report.reason
    assert used_s() < LONGEST_LIFE_S


async def test_a_sandbox_that_dies_is_a_crash_and_not_a_timeout(stand_in, start, vendor):
    running = await start(HANG, vendor)
    await stand_in.destroy(stand_in.box)
    report = await running.report
    assert (report.outcome, report.stdout) == ("crashed", "ready\n")


async def test_a_guest_that_cannot_start_says_why(stand_in, hello):
    stand_in.program = ["/usr/bin/python3", "-c", "raise SystemExit('This template is too old.')"]
    report = await hello()
    assert (report.outcome, stand_in.box.is_destroyed) == ("lab_error", True)
    assert "guest did not start. This template is too old." in report.reason


async def test_silence_from_the_guest(stand_in, hello, monkeypatch):
    monkeypatch.setattr(rental, "REPLY_WAIT_S", 0.5)
    stand_in.is_mute = True
    report = await hello()
    assert (report.outcome, report.cold_start_ms, stand_in.box.is_destroyed) == ("lab_error", None, True)
    assert "silent for 0.5 s" in report.reason


async def test_a_sandbox_whose_creation_was_never_answered_is_found_and_destroyed(stand_in, hello, used_s, monkeypatch):
    monkeypatch.setattr(rental, "CREATE_WAIT_S", 1)
    stand_in.may_answer.clear()
    report = await hello()
    assert (report.outcome, stand_in.box.is_destroyed, used_s()) == ("lab_error", True, LONGEST_LIFE_S)
    assert "did not answer in time" in report.reason


async def test_a_cancel_during_the_creation_still_destroys_it(stand_in, hello, used_s):
    stand_in.may_answer.clear()
    cancel = asyncio.Event()
    running = asyncio.create_task(hello(cancel=cancel))
    await stand_in.asked.wait()
    cancel.set()
    assert not (await asyncio.wait([running], timeout=0.1))[0]
    assert stand_in.alive

    stand_in.may_answer.set()
    assert ((await running).outcome, stand_in.box.is_destroyed) == ("cancelled", True)
    assert 0 < used_s() < LONGEST_LIFE_S


async def test_a_kill_destroys_the_sandbox_before_its_rig_is_closed(stand_in, runtime, vendor):
    async with open_rig(runtime, vendor, OPEN) as rig:
        assert stand_in.alive
        rig.sandbox.subject.kill()
        await stand_in.destroyed.wait()


@pytest.mark.parametrize(("failures", "outcome"), [(2, "completed"), (3, "lab_error")])
async def test_destroying_is_tried_again(stand_in, hello, used_s, monkeypatch, failures, outcome):
    monkeypatch.setattr(rental, "DESTROY_PAUSES_S", (0, 0, 0))
    stand_in.failing_destroys = failures
    report = await hello()
    is_left = outcome == "lab_error"

    assert (report.outcome, bool(stand_in.alive), used_s() == LONGEST_LIFE_S) == (outcome, is_left, is_left)
    assert (f"{stand_in.box.label} could not be destroyed" in report.reason) == is_left
    await stand_in.clear()
