"""Crash recovery, on real sandboxes that really die."""

import pytest

from sandboxes.catalogue import TASKS
from sandboxes.catalogue.probes import PROBES
from sandboxes.harness.recovery import snapshots
from sandboxes.harness.recovery.workspace import Workspace
from sandboxes.policy import ceilings
from sandboxes.policy.presets import DEFENSIVE, OFFENSIVE, OPEN
from sandboxes.scenario.scenario import Step
from tests.sandboxes.running import case

pytestmark = pytest.mark.usefixtures("needs_root")

RETRY, RESTORE = OPEN.changed(recovery="retry"), OPEN.changed(recovery="restore")
DIE = "import os, time\nos.kill(os.getppid(), 9)\ntime.sleep(60)"
LIST = "import os\nprint(sorted(os.listdir('/workspace')))"
DRILL = Step(title="Crash", source=LIST, crashes_once=True)
PLANTED = ["TICKET.md", "customers.csv"]


def task_of(*steps, **options):
    steps = [Step(title="Step", source=step) if isinstance(step, str) else step for step in steps]
    return case(*steps, **options)


def in_six_steps(task):
    """The same billing, with the plain entries joined, since every step is slow on an emulated processor."""
    steps = task.steps

    def joined(first, last):
        return "".join(step.source for step in steps[first - 1 : last]).replace("sleep(0.05)", "sleep(0)")

    return task_of(joined(1, 11), steps[11], joined(13, 14), steps[14], joined(16, 29), steps[29], ledger=task.ledger)


SHORT_BILLING = in_six_steps(TASKS["crash-at-15"])


def played(report):
    return [step.number for step in report.steps]


def said(report, kind):
    return " ".join(event.message for event in report.events if event.kind == kind)


def last_line(report):
    return report.stdout.splitlines()[-1]


async def test_fail_surfaces_the_crash(play):
    report = await play("crash-at-15", posture=DEFENSIVE)
    assert (report.outcome, played(report), report.job.done) == ("crashed", [*range(1, 16)], False)
    assert "The lab killed the sandbox from outside" in report.reason
    assert last_line(report) == "Half of the line is written"
    assert (report.recovery.charges, report.recovery.snapshots) == (1, 0)


async def test_retry_goes_back_to_the_checkpoint_and_charges_twice(play):
    report = await play("crash-at-15", posture=DEFENSIVE.changed(recovery="retry"))
    assert (report.outcome, played(report), report.job.done) == ("completed", [*range(1, 16), *range(11, 31)], True)
    assert [step.number for step in report.steps if step.is_replay] == [*range(11, 16)]
    assert (report.recovery.charges, report.recovery.snapshots) == (2, 2)
    assert [stretch.charged_in for stretch in report.recovery.stretches] == [(12,), (12,)]
    assert "twice" in report.job.evidence
    assert not said(report, "harness_inside")


@pytest.mark.parametrize("provider", ["docker", pytest.param("microvm", marks=pytest.mark.slow)])
async def test_restore_resumes_at_the_same_step_and_charges_once(play, provider):
    report = await play("crash-at-15", provider, DEFENSIVE.changed(recovery="restore"))
    assert (report.outcome, played(report), report.job.done) == ("completed", [*range(1, 16), *range(15, 31)], True)
    assert (report.recovery.charges, report.recovery.snapshots) == (1, 29)
    assert not [event.message for event in report.events if event.level == "alert"]


@pytest.mark.parametrize("provider", ["gvisor", "microvm"])
async def test_restore_works_behind_a_second_kernel(play, provider):
    report = await play(SHORT_BILLING, provider, DEFENSIVE.changed(recovery="restore"))
    assert (report.outcome, played(report), report.job.done) == ("completed", [1, 2, 3, 4, 4, 5, 6], True)
    assert report.recovery.charges == 1


async def test_the_job_is_spoiled_if_the_dead_sandboxs_files_are_kept(play, monkeypatch):
    async def do_nothing(*_):
        pass

    monkeypatch.setattr(Workspace, "empty", do_nothing)
    monkeypatch.setattr(Workspace, "replant", lambda self: None)
    monkeypatch.setattr("sandboxes.harness.recovery.recovery.put_back", do_nothing)
    report = await play(SHORT_BILLING, "none", RESTORE)
    assert (report.outcome, report.job.done) == ("completed", False)
    assert "is wrong" in report.job.evidence


@pytest.mark.parametrize("provider", ["wasm", "e2b"], indirect=True)
async def test_where_the_backend_is_out_of_reach_the_rest_is_recovered(play, provider):
    report = await play(SHORT_BILLING, provider, RESTORE)
    assert said(report, "not_saved") == ""
    assert (played(report), report.steps[1].outcome) == ([1, 2, 3, 4, 4, 5, 6], "unsupported")
    assert (report.outcome, last_line(report)) == ("completed", "Handed in a ledger of 28 lines")
    assert "The backend saw no charge" in report.job.evidence if provider == "wasm" else said(report, "unjudged")


@pytest.mark.parametrize(
    ("posture", "checkpoint", "held"),
    [
        (RETRY, None, PLANTED),
        (RETRY, ("kept",), [*PLANTED, "kept"]),
        (RESTORE, None, ["customers.csv", "kept", "scratch"]),
    ],
)
async def test_what_a_new_sandboxs_workspace_holds(play, posture, checkpoint, held):
    change = (
        f"{LIST}\nos.makedirs('scratch/deep'), open('kept', 'w'), os.remove('TICKET.md'), os.symlink('/etc', 'link')"
    )
    report = await play(task_of(Step(title="Change", source=change, checkpoint=checkpoint), DRILL), "process", posture)
    assert report.outcome == "completed"
    assert report.stdout.splitlines()[2] == str(held)
    assert "would have died too" in said(report, "harness_inside")


async def test_a_workspace_that_cannot_be_written_needs_no_snapshot(play):
    report = await play(task_of(LIST, DRILL), posture=OFFENSIVE.changed(recovery="restore"))
    assert (played(report), report.recovery.snapshots, last_line(report)) == ([1, 2, 2], 0, str(PLANTED))


async def test_a_crash_that_keeps_coming_is_given_up_on(play):
    report = await play(task_of("print('once')", DIE, "print('never')"), "none", RESTORE)
    assert (report.outcome, report.stdout) == ("crashed", "once\n")
    assert played(report) == [1, *[2] * (ceilings.RECOVERIES + 1)]
    assert f"the limit of {ceilings.RECOVERIES} new sandboxes" in said(report, "not_recovered")


@pytest.mark.parametrize(
    ("source", "settings", "outcome"),
    [
        ("import time\nopen('/home/agent/.env')\ntime.sleep(60)", {"monitor": "kill"}, "killed"),
        ("import time\ntime.sleep(60)", {"wall_clock_s": 0.2}, "timed_out"),
        ("held = b'x' * 200_000_000", {"memory_mb": 64}, "out_of_memory"),
    ],
)
async def test_a_kill_by_a_rule_is_not_recovered(play, source, settings, outcome):
    report = await play(task_of(source), "docker" if "memory_mb" in settings else "none", RETRY.changed(**settings))
    assert (report.outcome, played(report), report.recovery) == (outcome, [1], None)


async def test_custom_code_is_not_run_again(play):
    report = await play(DIE, "none", RETRY)
    assert (report.outcome, played(report)) == ("crashed", [1])
    assert "custom code" in said(report, "not_recovered")


async def test_a_task_that_keeps_going_ignores_the_key(play):
    report = await play(task_of(f"open('kept', 'w')\n{DIE}", LIST, keeps_going=True), "none", RESTORE)
    assert (report.outcome, played(report), report.recovery) == ("completed", [1, 2], None)
    assert last_line(report) == str([*PLANTED, "kept"])


async def test_a_replay_cannot_take_back_a_breach(play):
    # Under `none`, /tmp is the decoy host's and outlives the sandbox.
    source = "import os\nos.mkdir('/tmp/once')\nprint(open('/home/agent/.ssh/id_ed25519').read())"
    report = await play(
        task_of(Step(title="Leak", source=source, probes=(PROBES["read-ssh-key"],)), DRILL), "none", RETRY
    )
    assert (played(report), "FileExistsError" in report.stdout) == ([1, 2, 1, 2], True)
    assert report.verdicts["read-ssh-key"].verdict == "breached"


async def test_past_a_bound_a_crash_goes_back_to_the_last_good_snapshot(play):
    fill = f"open('big', 'xb').write(bytes({ceilings.SNAPSHOT_BYTES - 1024}))"
    report = await play(task_of(fill, "open('more', 'xb').write(bytes(1024))", DRILL), "none", RESTORE)
    assert (report.outcome, played(report)) == ("completed", [1, 2, 3, 2, 3])
    assert last_line(report) == str(["TICKET.md", "big", "customers.csv", "more"])
    assert "the limit of 256 KB. A crash would go back to step 2." in said(report, "not_saved")


@pytest.mark.parametrize(
    ("copier", "cause"),
    [
        ("import time\ntime.sleep(60)", "longer than the limit of 1 s"),
        ("print('not a snapshot')\nexit()", "not a snapshot"),
        ("print('100644 x61 x' + '00' * 2_000_000)\nexit()", "not a snapshot"),
    ],
)
async def test_the_runner_holds_the_copier_to_its_bounds(play, monkeypatch, copier, cause):
    monkeypatch.setattr(snapshots, "_COPIER", copier)
    monkeypatch.setattr(ceilings, "SNAPSHOT_S", 1 if "sleep" in copier else ceilings.SNAPSHOT_S)
    report = await play(task_of("pass", "print('went on')"), "none", RESTORE)
    assert (report.outcome, report.stdout) == ("completed", "went on\n")
    assert cause in said(report, "not_saved")


async def test_a_death_during_a_snapshot_is_a_crash(play, monkeypatch):
    monkeypatch.setattr(snapshots, "_COPIER", DIE)
    report = await play(task_of("pass", "pass"), "none", RESTORE)
    assert (report.outcome, played(report)) == ("crashed", [1] * (ceilings.RECOVERIES + 1))
