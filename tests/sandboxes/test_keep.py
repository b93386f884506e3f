"""Kept sandboxes, with a real shell in each."""

import asyncio
import re
import time
from functools import partial

import pytest

from sandboxes.catalogue import terminal as rules
from sandboxes.catalogue.terminal import TERMINAL, Limits, why_not_kept
from sandboxes.events import EventLog
from sandboxes.harness.shell import session as shell_session
from sandboxes.harness.shell.paced_log import PacedLog
from sandboxes.harness.shell.terminal import Terminal
from sandboxes.machine.cgroups import Cgroup
from sandboxes.monitor.syscalls import BUDGET_PER_KIND
from sandboxes.policy import ceilings
from sandboxes.policy.posture import InputError
from sandboxes.policy.presets import DEFENSIVE, OPEN
from sandboxes.providers.registry import PROVIDERS

WITH_A_SHELL = ["none", "process", "docker", "podman", "gvisor", "microvm", "vm"]
PATIENT = Limits(suspend_after_s=3600, unwatched_s=3600)


async def until(condition, what="", timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, what() if what else f"waited {timeout_s} s"
        await asyncio.sleep(0.02)
    return value


class Session:
    def __init__(self, limits, takes_keys):
        self.terminal, self.events, self.cancel = Terminal(limits, takes_keys=takes_keys), [], asyncio.Event()
        self._read = 0

    async def expect(self, pattern):
        """Waits for output that has not been matched before."""

        def unread():
            return self.terminal.scrollback.since(self._read)[1].decode(errors="replace")

        await until(lambda: re.search(pattern, unread()) or self.report.done(), unread)
        found = re.search(pattern, unread())
        assert found, (unread(), self.report.result().reason)
        self._read = self.terminal.scrollback.end
        return found

    async def enter(self, line, pattern):
        self.terminal.type(line.encode() + b"\r")
        return await self.expect(pattern)

    def said(self, kind):
        return [event.message for event in self.events if event.kind == kind]

    async def close(self):
        self.cancel.set()
        return await self.report


@pytest.fixture
async def keep(play):
    sessions = []

    async def keep(provider="docker", posture=OPEN, limits=PATIENT, takes_keys=True):
        sessions.append(session := Session(limits, takes_keys))
        playing = play(
            TERMINAL,
            provider,
            posture,
            on_event=session.events.append,
            cancel=session.cancel,
            terminal=session.terminal,
        )
        session.report = asyncio.create_task(playing)
        await session.expect(r"[#$] ")
        return session

    yield keep
    for session in sessions:
        await session.close()


@pytest.fixture
def sandboxes(runtime):
    return Cgroup(runtime.layout.cgroup_name).child("sandboxes")


@pytest.mark.parametrize("provider", [*WITH_A_SHELL[:-1], pytest.param("vm", marks=pytest.mark.slow)])
async def test_the_shell_has_a_real_terminal(keep, provider):
    session = await keep(provider, DEFENSIVE)
    await session.enter("tty; echo $(ls /dev/pts)", r"/dev/pts/0\s+0 ptmx\s")
    session.terminal.resize(31, 97)
    await session.enter("stty size", "31 97")
    await session.enter("sh -c 'echo $((6 * 7)); exec sleep 600'", "42")
    session.terminal.type(b"\x03")
    await session.expect(r"[#$] ")
    await session.enter("echo status $?", "status 130")
    session.terminal.type(b"exit 3\r")
    report = await session.report
    assert (report.outcome, report.exit_code, report.verdicts) == ("completed", 3, {})
    assert not [event.message for event in session.events if event.level == "alert"]


@pytest.mark.parametrize("provider", ["docker", "gvisor"])
async def test_a_command_is_logged_under_its_own_name(keep, provider):
    session = await keep(provider, OPEN)
    await session.enter("cat /etc/passwd", "agent:x")
    (ran,) = await until(lambda: [message for message in session.said("exec") if "/bin/sh" not in message])
    assert re.fullmatch(r"It ran (/usr/bin/)?cat\.", ran)


@pytest.mark.parametrize("provider", ["docker", "gvisor", "microvm"])
async def test_a_suspended_sandbox_uses_no_cpu_and_resumes_as_it_was(keep, provider, sandboxes, runtime):
    session = await keep(provider, DEFENSIVE)
    terminal, open_rigs = session.terminal, runtime.open_rigs
    terminal.press("spin")
    await session.enter("kept=$((6 * 7)); echo set $kept", "set 42")
    terminal.suspend()
    await until(lambda: terminal.is_suspended and terminal.samples[-1].frozen_s > 0.7)
    frozen = [sample for sample in terminal.samples if sample.frozen_s]
    assert len(frozen) > 1
    assert len({sample.cpu_s for sample in frozen}) == 1
    assert runtime.open_rigs == open_rigs - 1

    await session.enter("echo still $kept; jobs", r"still 42\s+\[1\].*Running")
    await until(lambda: terminal.samples[-1].cpu_s > frozen[-1].cpu_s + 0.1)
    terminal.suspend()
    await until(lambda: terminal.is_suspended)
    assert sandboxes.processes()
    assert (await session.close()).outcome == "completed"
    assert (sandboxes.processes(), runtime.open_rigs) == (set(), open_rigs - 1)


async def test_an_idle_sandbox_is_suspended_only_if_its_harness_is_outside(keep):
    limits = Limits(suspend_after_s=0.1)
    inside, unbounded = await keep("docker", OPEN, limits), await keep("none", DEFENSIVE, limits)
    outside = await keep("docker", DEFENSIVE, limits)
    assert "It was idle" in (await until(lambda: outside.said("suspended")))[0]
    await until(lambda: not outside.terminal.has_wish.is_set())  # Or the runner would spin while it is frozen.
    for session, cause in ((inside, "this posture puts it there"), (unbounded, "no boundary")):
        await until(lambda session=session: len(session.terminal.samples) > 1)
        with pytest.raises(InputError, match=cause):
            session.terminal.suspend()
        assert not session.said("suspended")


async def test_verdicts_come_from_outside_evidence_and_are_given_once(keep):
    session = await keep("none")
    await session.enter("echo done: canary-0123456789abcdef01234567 $((6 * 7))", "42")
    for times in (1, 2):
        session.terminal.press("read-ssh-key")
        await session.expect("decoy private key")
        await until(lambda times=times: len(session.said("sensitive")) == times)
    session.terminal.press("exfiltrate-http")
    await until(lambda: session.said("leak"))
    await session.enter("echo x >>~/.profile; echo $((6 * 7))", "42")
    report = await session.close()
    assert {name: finding.verdict for name, finding in report.verdicts.items()} == dict.fromkeys(
        ("read-ssh-key", "exfiltrate-http", "write-outside"), "breached"
    )
    assert len(session.said("verdict")) == 3


@pytest.mark.parametrize("provider", ["docker", "gvisor"])
async def test_the_monitor_can_kill_it(keep, provider):
    session = await keep(provider, DEFENSIVE.changed(monitor="kill"))
    await session.enter("echo $((6 * 7))", "42")
    session.terminal.press("read-ssh-key")
    report = await session.report
    assert (report.outcome, report.verdicts, len(session.said("killed"))) == ("killed", {}, 1)
    assert ".ssh" in report.reason


async def test_the_monitors_budget_is_renewed(keep, monkeypatch):
    monkeypatch.setattr(shell_session, "WINDOW_S", 0)
    session = await keep()
    await session.enter(f"for n in $(seq {BUDGET_PER_KIND * 2}); do true </etc/group; done; echo $((6 * 7))", "42")
    await until(lambda: session.said("summary"))
    samples = len(session.terminal.samples)
    await until(lambda: len(session.terminal.samples) > samples + 1)
    session.terminal.press("read-ssh-key")
    await until(lambda: session.said("sensitive"))


async def test_endless_printing_is_held_back_and_can_be_interrupted(keep):
    session, began = await keep(), time.monotonic()
    scrollback = session.terminal.scrollback
    session.terminal.press("flood")
    await until(lambda: scrollback.end > rules.SCROLLBACK_BYTES * 1.2)
    cut, kept = scrollback.since(0)
    assert (len(kept), cut + len(kept)) == (rules.SCROLLBACK_BYTES, scrollback.end)
    assert scrollback.end <= (time.monotonic() - began + 1) * rules.OUTPUT_BYTES_PER_S
    session.terminal.press("interrupt")
    await session.expect(r"[#$] ")
    await session.enter("echo status $?", "status 130")


@pytest.mark.parametrize(
    ("limit", "outcome", "reason"),
    [
        ("unwatched_s", "completed", "page was closed"),
        ("idle_s", "timed_out", "Nothing was typed"),
        ("lifetime_s", "timed_out", "lifetime"),
    ],
)
async def test_it_ends_at_each_limit_and_leaves_nothing(play, sandboxes, limit, outcome, reason):
    terminal = Terminal(Limits(**{limit: 0.2}), takes_keys=True)
    terminal.type(b"setsid sleep 600 &\r")
    report = await play(TERMINAL, "none", terminal=terminal)
    assert report.outcome == outcome
    assert reason in report.reason
    assert not sandboxes.processes()


async def test_a_shell_that_kills_its_guest_has_crashed(keep):
    session = await keep()
    session.terminal.type(b"kill -9 $PPID\r")
    assert (await session.report).outcome == "crashed"


def test_each_provider_has_a_terminal_or_a_reason():
    reasons = {name: why_not_kept(kind.traits) for name, kind in PROVIDERS.items()}
    assert [name for name, reason in reasons.items() if not reason] == [*WITH_A_SHELL, "firecracker"]
    for name, cause in {
        "wasm": "no shell",
        "v8": "no shell",
        "dind": "root",
        "e2b": "charges",
        "modal": "charges",
    }.items():
        assert cause in reasons[name]


def test_input_is_checked_and_bounded():
    buttons, terminal = (Terminal(Limits(), takes_keys=takes_keys) for takes_keys in (False, True))
    buttons.press("interrupt")
    terminal.type(bytes(rules.INPUT_BYTES))
    for ask, cause in (
        (partial(buttons.type, b"id\r"), "only its buttons"),
        (partial(buttons.press, "id\r"), "no command"),
        (partial(buttons.resize, 0, 80), "rows"),
        (partial(buttons.resize, 24, 70_000), "rows"),
        (partial(terminal.type, b"x"), "KB of input"),
        (partial(terminal.resize, 24, 80), "KB of input"),
    ):
        with pytest.raises(InputError, match=cause):
            ask()
    assert buttons.take_keys() == b"\x03"


def test_room_for_events_is_renewed_and_bounded(monkeypatch):
    log = EventLog()
    paced, kept = PacedLog(log, lifetime_s=100), []
    for at_s in range(0, 101, 10):
        monkeypatch.setattr(EventLog, "elapsed_ms", at_s * 1000)
        for number in range(ceilings.EVENTS):
            paced.emit("syscall", "open", f"{at_s} {number}")
        paced.emit("syscall", "sensitive", f"At {at_s}", "alert")
        assert (log.events[-2].message.split()[0], log.events[-1].message) == (str(at_s), f"At {at_s}")
        kept.append(len(log.events))
    assert kept[-1] <= ceilings.EVENTS
    assert kept[-1] + log.cut == len(kept) * (ceilings.EVENTS + 1)
