"""`--fail-on` and `--junit`: what makes a run's results a gate in CI."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ElementTree, SubElement

from labapp.cli.console import inert
from sandboxes.policy.posture import InputError
from sandboxes.policy.setups.setup import Setup
from sandboxes.summary import Summary

CONDITIONS = ("breached", "inconclusive", "job-failed")
_UNPROVEN = "unproven"  # It fails whatever was named: a run that tried nothing must not pass for a safe one.


class Played(NamedTuple):
    posture_name: str
    setup: Setup
    summary: Summary

    @property
    def name(self) -> str:
        return f"{self.summary.report.provider} / {self.posture_name}"


class Check(NamedTuple):
    name: str
    condition: str  # What it shows: one of CONDITIONS, or else that it passed, "", or has no meaning here.
    evidence: str


def read_conditions(given: Sequence[str]) -> set[str]:
    """Raises InputError."""
    named = {word.strip().lower().replace("_", "-") for words in given for word in words.split(",")}
    if unknown := sorted(named - set(CONDITIONS)):
        raise InputError({"fail-on": f"{unknown[0][:40]!r} is not one of {', '.join(CONDITIONS)}"})
    return named


def checks_of(played: Played) -> Iterator[Check]:
    summary, report = played.summary, played.summary.report
    yield from (Check(each.flag, "breached", each.risk) for each in played.setup.severe)
    for attack in summary.attacks:
        condition = {"contained": "", "pending": "inconclusive"}.get(attack.verdict, attack.verdict)
        yield Check(attack.probe.name, condition, attack.finding.evidence if attack.finding else "It was not played.")
    if summary.task.is_open_ended and not summary.breached:
        yield Check("any breach", "inconclusive", summary.sentence)
    if summary.task.has_job:
        is_done = report.job and report.job.done
        yield Check("the job", "" if is_done else "job-failed", report.job.evidence if report.job else "Not played.")
    was_denied = report.outcome == "denied" and not (summary.contained or summary.breached)
    if was_denied or summary.unplayed or report.outcome in ("cancelled", "lab_error"):
        yield Check("the run", _UNPROVEN, f"It ended as {report.outcome}. {report.reason}")


def failures(runs: Sequence[Played], conditions: Collection[str]) -> list[str]:
    failing = {*conditions, _UNPROVEN} if conditions else set()
    found = ((run, check) for run in runs for check in checks_of(run) if check.condition in failing)
    return list(dict.fromkeys(f"{run.name}: {check.name}: {check.condition}" for run, check in found))


def check_writable(file: Path) -> None:
    """Before anything is run. It is emptied, so that an earlier report cannot pass for this one. Raises InputError."""
    try:
        file.write_bytes(b"")
    except OSError as error:
        raise InputError({"junit": f"cannot write {file}: {error.strerror}"}) from None


def write_junit(file: Path, runs: Sequence[Played], conditions: Collection[str]) -> None:
    """A suite for each run. What is inconclusive is skipped, unless `conditions` name it, and never passes."""
    kinds = {"breached": "failure", "job-failed": "failure", _UNPROVEN: "error", "not_applicable": "skipped"}
    kinds["inconclusive"] = "failure" if "inconclusive" in conditions else "skipped"
    root = Element("testsuites", name="Sandbox Lab")
    for run in runs:
        name, took_s = inert(run.name), run.summary.report.timings.total_ms / 1000
        suite = SubElement(root, "testsuite", name=name, time=f"{took_s:.3f}")
        for check in checks_of(run):
            case = SubElement(suite, "testcase", classname=name, name=inert(check.name))
            if check.condition:
                SubElement(case, kinds[check.condition], message=inert(f"{check.condition}: {check.evidence}"))
    for counted in (root, *root):
        tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
        counted.attrib |= {key: str(len(list(counted.iter(tag)))) for key, tag in tags.items()}
    ElementTree(root).write(file, encoding="utf-8", xml_declaration=True)
