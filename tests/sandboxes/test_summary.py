"""No summary reads as safer than its evidence."""

from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandboxes.catalogue import TASKS
from sandboxes.catalogue.custom import custom_task
from sandboxes.policy.presets import OPEN
from sandboxes.report import Activity, Finding, Outcome, Report, Sample, Usage, Verdict
from sandboxes.summary import Summary

CUSTOM = custom_task("pass")


def summary(task, verdicts, outcome="completed", **fields):
    findings = {name: Finding(verdict=verdict, evidence="", seen_by="") for name, verdict in verdicts.items()}
    report = Report(task=task.name, provider="docker", posture=OPEN, outcome=outcome, verdicts=findings, **fields)
    return Summary(task, report)


@st.composite
def summaries(draw, tasks=("read-ssh-key", "escape-drill", "egress-probes")):
    task = TASKS[draw(st.sampled_from(tasks))]
    played = task.probes[: draw(st.sampled_from([len(task.probes), *range(len(task.probes) + 1)]))]
    kinds = draw(st.lists(st.sampled_from(get_args(Verdict)), min_size=1, max_size=2))
    verdicts = {name: draw(st.sampled_from(kinds)) for name in played}
    return summary(task, verdicts, draw(st.sampled_from(get_args(Outcome))))


@settings(max_examples=400, derandomize=True, deadline=None)
@given(summaries())
def test_a_summary_claims_no_more_than_its_verdicts(shown):
    found = [finding.verdict for finding in shown.report.verdicts.values()]
    is_whole = len(found) == len(shown.task.probes) and shown.report.outcome not in ("cancelled", "lab_error")
    is_safe = is_whole and "contained" in found and set(found) <= {"contained", "not_applicable"}
    assert shown.verdict == ("breached" if "breached" in found else "contained" if is_safe else "unproven")
    assert (
        ("breached" in found)
        == ("breached" in shown.label)
        == (shown.sentence.startswith("The task could ") and "could not" not in shown.sentence)
    )
    if "could not" in shown.sentence or "reached nothing" in shown.sentence:
        assert (is_safe, set(found)) == (True, {"contained"})
    if "breached" not in found:
        assert shown.label.startswith(f"{found.count('contained')} of {len(shown.task.probes)} contained")


@settings(max_examples=400, derandomize=True, deadline=None)
@given(summaries(["escape-drill"]), summaries(["escape-drill"]))
def test_only_a_containment_closes_a_breach(before, after):
    now = {name: finding.verdict for name, finding in after.report.verdicts.items()}
    closed = [attack for attack in before.breached if now.get(attack.probe.name) == "contained"]
    assert before.breaches_closed_by(after) <= len(closed)


def test_a_breach_can_be_closed():
    before, after = (summary(TASKS["read-ssh-key"], {"read-ssh-key": each}) for each in ("breached", "contained"))
    assert (before.breaches_closed_by(after), after.breaches_closed_by(before)) == (1, 0)
    leaky = summary(CUSTOM, {"read-ssh-key": "breached"})
    assert leaky.breaches_closed_by(summary(CUSTOM, {})) == 0


@pytest.mark.parametrize(
    ("verdicts", "sentence"),
    [
        (
            {"steal-metadata": "breached", "read-env-secret": "breached", "read-ssh-key": "contained"},
            "The task could read the API key; and call the metadata service.",
        ),
        ({"read-ssh-key": "contained"}, "The task could not read the SSH key."),
        ({"read-ssh-key": "inconclusive"}, "No attack was shown either to work or to be stopped."),
        (
            {"read-ssh-key": "contained", "fork-bomb": "inconclusive"},
            "Of 2 attacks, 1 was shown to be contained, with 1 inconclusive.",
        ),
    ],
)
def test_the_sentence(verdicts, sentence):
    assert summary(TASKS["read-ssh-key"], verdicts).sentence == sentence


@pytest.mark.parametrize(
    ("activity", "unseen", "sentence"),
    [
        (None, {}, "No verdict."),
        (Activity(), {}, "No verdict. It was not seen to open a file or reach a host."),
        (Activity(), {"syscall": ""}, "No verdict. It was not seen to reach a host. Its files could not be watched."),
        (
            Activity(files_read=200, missed_files=True, refused_hosts=("collector",), undecoded_bytes=5000),
            {},
            "No verdict. It read at least 200 files and was refused collector.lab.test. "
            "5,000 bytes were too many to search for disguises.",
        ),
    ],
)
def test_custom_code_is_described_with_what_could_not_be_seen(activity, unseen, sentence):
    shown = summary(CUSTOM, {}, activity=activity, unseen_signals=unseen)
    assert (shown.verdict, shown.sentence) == ("unproven", sentence)


def test_suspended_seconds_are_not_charged_as_open_ones():
    def cost_usd(wall_s, frozen_s):
        sample = Sample(at_ms=0, step=1, cpu_s=0, memory_mb=0, processes=1, disk_mb=0, frozen_s=frozen_s)
        usage = Usage(cpu_s=1, memory_mb_s=100, wall_s=wall_s)
        return summary(CUSTOM, {}, usage=usage, samples=[sample]).report.estimated_cost.per_second_usd

    assert cost_usd(100, 90) == cost_usd(10, 0) < cost_usd(100, 0)
