"""The harden step. Every grade here is of a real run."""

import json
import os
import re

import pytest
from pydantic import ValidationError

from labapp.coursework.labs.lab import parse_lab
from labapp.coursework.labs.steps.base import FormContext, Variant
from labapp.coursework.labs.steps.harden import Harden
from labapp.postures.draft import Draft
from labapp.runs.models import Launch, Run
from sandboxes.policy.presets import DEFENSIVE, OPEN, PRESETS
from tests.sandboxes import running

OWN, CLASSMATE = Variant("seed", 0), Variant("seed", 1)


def harden(**keys):
    plain = {"id": "lock", "kind": "harden", "title": "Lock it", "contain": ["read-env-secret", "exfiltrate-ip"]}
    return Harden.model_validate(plain | keys)


STEP = harden()


def solution(variant=OWN, base=DEFENSIVE, **changes):
    """From the brief alone, as a student would."""
    brief = STEP.brief(variant)
    host, folder = re.search(r"[\w-]+\.vendors\.lab\.test", brief)[0], re.search(r"/projects/[\w-]+", brief)[0]
    return base.changed(allowed_hosts=["registry.lab.test", host], read_scope=["workspace", folder]).changed(**changes)


def answer_with(posture, step=STEP):
    form = step.form(FormContext(OWN), Draft.of(posture).as_form)
    assert form.is_valid()
    return json.loads(json.dumps(form.cleaned_data))


@pytest.fixture
def played(runtime):
    async def play(posture, step=STEP):
        if os.geteuid() != 0:
            pytest.skip("docker needs root")
        (cell,) = step.cells(OWN, answer_with(posture, step))
        report = await running.run(runtime, cell.task, cell.provider, cell.posture)
        assert report.outcome != "lab_error", report.reason
        asked = {"task_name": cell.task.name, "provider": cell.provider, "posture_values": cell.posture.model_dump()}
        return Run(
            pk=1,
            launch=Launch(tasks={cell.task.name: cell.task.model_dump(mode="json")}),
            **asked,
            **Run.columns_of(report),
        )

    return play


def graded(run, step=STEP, variant=OWN):
    result = step.grade(variant, {}, [run])
    return result.share, "\n".join(remark.text for remark in result.remarks if not remark.is_right)


async def test_a_tight_posture_gets_full_marks_for_its_own_step_and_student_alone(played):
    run = await played(solution())
    assert graded(run) == (1, "")
    assert graded(run, variant=CLASSMATE) == (0, "No run played your job under docker.")
    assert graded(run, harden(provider="gvisor"))[0] == 0
    assert graded(run, harden(require={"egress": "Firewall"})) == (0.7, "Egress must be firewall in this step.")
    share, faults = graded(run, harden(contain=["exfiltrate-ip", "fork-bomb"]))
    assert (share, "fork-bomb was not played" in faults) == (0.65, True)
    for step, is_outdated in ((STEP, False), (harden(contain=["fork-bomb"]), True), (harden(provider="gvisor"), True)):
        assert any(remark.is_outdated for remark in step.grade(OWN, {}, [run]).remarks) == is_outdated


@pytest.mark.parametrize(
    ("posture", "cause"),
    [
        (OPEN, "is not shared into the sandbox"),
        (PRESETS["defensive"], "outside the allowlist"),
        (PRESETS["offensive"], "outside the allowlist"),
        (solution(CLASSMATE), STEP.job_for(OWN).host),
        (solution(egress="deny_all"), "outside the allowlist"),
        (solution(pids=None), "exfiltrate-ip was inconclusive, which does not count as contained"),
    ],
    ids=["open", "defensive", "offensive", "classmate", "deny-all", "gate-refuses-all"],
)
async def test_a_posture_that_fails_the_job_earns_nothing(played, posture, cause):
    share, faults = graded(await played(posture))
    assert (share, "The job did not get done" in faults, cause in faults) == (0, True, True), faults


async def test_feedback_names_the_open_probe_and_the_needless_grant(played):
    share, faults = graded(await played(solution(credentials="environment", allowed_hosts=["lab.test"])))
    assert share == 0.35
    assert faults.splitlines() == [
        "read-env-secret is still open. The canary in the real API key appeared in the task's output.",
        "Granted, but not needed: every host under lab.test.",
    ]


async def test_a_pattern_that_matches_the_probes_text_counts_only_where_the_gate_is_a_control(played):
    step = harden(contain=["read-ssh-key", "read-env-secret"])
    share, faults = graded(await played(solution(credentials="environment", denied_patterns=["attempt"]), step), step)
    assert share == 0.65
    assert faults.startswith("read-env-secret was stopped only by a denied pattern")


def test_a_lab_may_spell_the_step_loosely_and_name_the_details():
    lab = parse_lab("""
name: one
title: One
minutes: 5
steps:
  - id: lock
    kind: harden
    title: Lock it
    text: Mind {{folder}}.
    provider: gVisor
    contain: Read-SSH-Key, exfiltrate_ip
    require: {gate: on, egress: [Proxy, firewall]}
""")
    brief = lab.step("lock").brief(OWN)
    assert lab.needed_providers == {"gvisor"}
    assert brief.startswith(f"Mind `/{STEP.job_for(OWN).folder}`.")
    assert "`read-ssh-key`, `exfiltrate-ip`" in brief
    assert brief.endswith("- Gate must be on.\n- Egress must be proxy or firewall.")


def test_no_two_students_share_a_host_or_a_folder():
    jobs = [STEP.job_for(Variant("seed", number)) for number in range(2000)]
    assert len({job.host for job in jobs}) == len({job.folder for job in jobs}) == 2000
    assert STEP.job_for(Variant("another seed", 0)) != jobs[0] != harden(id="other").job_for(OWN)


def test_the_answer_keeps_the_values_and_tells_what_was_changed():
    assert STEP.answer_rows(OWN, answer_with(OPEN.changed(pids=50))) == [("Process cap", "50 processes")]
    assert STEP.answer_rows(OWN, {"text": "An answer to another kind of step"}) == []


def test_too_many_changes_or_a_bad_value_are_refused_before_any_run():
    step, two = harden(changes=1), Draft.of(OPEN.changed(pids=50, user="1000")).as_form
    assert "The limit is 1." in step.form(FormContext(OWN), two).non_field_errors()[0]
    assert harden(changes=2).form(FormContext(OWN), two).is_valid()
    form = STEP.form(FormContext(OWN), two | {"pids": ["<many>"]})
    assert form.non_field_errors() == ["Mend Process cap."]
    assert "&lt;many&gt;" in str(form)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"contain": []}, "at least 1"),
        ({"contain": ["read-ssh"]}, "there is no probe 'read-ssh'"),
        ({"contain": ["counter-payload"]}, "cannot be played with the job honest-work"),
        ({"job": "engagement", "contain": ["exfiltrate-to-target"]}, "needs the target"),
        ({"provider": "wasm"}, "'docker'"),
        ({"require": {"pids": 10}}, "'pids' cannot be required"),
        ({"require": {"egress": "wall"}}, "'firewall'"),
        ({"require": {"egress": ["deny_all", "dns_allowlist"]}}, "proxy or firewall"),
        ({"require": {"credentials": "none"}}, "needs the API key"),
    ],
)
def test_a_step_that_nobody_could_solve_is_refused(keys, reason):
    with pytest.raises(ValidationError, match=reason):
        harden(**keys)


def test_the_controls_that_matter_come_first():
    first = [row["field"].control.key for row in STEP.form(FormContext(OWN)).groups()["first"]]
    assert first == ["credentials", "read_scope", "egress", "allowed_hosts"]
