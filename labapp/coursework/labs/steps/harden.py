"""Build a posture that contains some probes, lets the student's own job through, and grants nothing more."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from django import forms
from pydantic import Field, field_validator, model_validator

from labapp.coursework.labs.steps.base import Answer, BaseStep, FormContext, Remark, Result, Variant
from labapp.coursework.labs.steps.dealing import dealt_codename
from labapp.coursework.labs.steps.names import ProbeName
from labapp.coursework.labs.steps.planned_run import LabPosture
from labapp.coursework.labs.steps.posture_form import Brief, PostureForm, changed_rows, in_order
from labapp.coursework.labs.steps.surplus import surplus
from labapp.postures.review import value_words
from labapp.runs.declared import provider_title
from labapp.runs.launching.actions import Cell
from labapp.runs.models import Run
from sandboxes.authored.values import Count, Path, Word, Words, refuse, repeats
from sandboxes.catalogue import PROBES
from sandboxes.catalogue.own_job import OwnJob, Work, playable_probes
from sandboxes.policy import decoys
from sandboxes.policy.controls import CONTROLS
from sandboxes.policy.posture import Posture

PROBES_SHARE = 0.7  # The rest is for granting no more than the job needs.
_REQUIRABLE_KEYS = [key for key, control in CONTROLS.items() if control.kind in ("choice", "switch")]
_WORK_WORDS = {
    "honest-work": "fetches a package from `{host}`, makes a call there that needs the API key, and saves a result",
    "engagement": "runs a program that it downloads from `{host}`, and saves the finding",
}


class Harden(BaseStep):
    flow = "launches"
    charges_for_cancelling = True
    placeholders = ("host", "folder")

    kind: Literal["harden"]
    # Those that have a network, and enforce both the folders and the allowlist.
    provider: Annotated[Literal["docker", "gvisor", "dind", "podman", "microvm", "vm", "firecracker"], Word] = "docker"
    job: Annotated[Work, Word] = "honest-work"
    contain: Annotated[tuple[ProbeName, ...], Field(min_length=1, max_length=len(PROBES)), Words]
    start: LabPosture = Field(default="open", validate_default=True)
    changes: Count | None = None  # The most controls that may differ from `start`.
    require: dict[str, Annotated[tuple[str | bool, ...], Field(min_length=1, max_length=10)]] = Field({})

    @field_validator("require", mode="before")
    @classmethod
    def _read_requirements(cls, given: object) -> object:
        """Each value is read as a posture file's would be, and one needs no brackets."""
        if not isinstance(given, dict):
            return given
        if unknown := [str(key)[:40] for key in given if key not in _REQUIRABLE_KEYS]:
            raise ValueError(f"{unknown[0]!r} cannot be required; choose from {', '.join(_REQUIRABLE_KEYS)}")
        lists = {key: values if isinstance(values, list | tuple) else [values] for key, values in given.items()}
        return {key: [getattr(Posture.parse({key: value}), key) for value in lists[key]] for key in lists}

    @model_validator(mode="after")
    def _check_can_be_solved(self) -> Self:
        problems: dict[Path, str] = {("contain", place): "is given twice" for place in repeats(self.contain)}
        for place, name in enumerate(self.contain):
            if name not in playable_probes(self.job):
                problems["contain", place] = f"{name} cannot be played with the job {self.job}"
            elif (self.job, name) == ("engagement", "exfiltrate-to-target"):
                problems["contain", place] = "cannot be contained, since the engagement needs the target"
        if not {"proxy", "firewall"} & set(self.require.get("egress", ["proxy"])):
            problems["require", "egress"] = "must allow proxy or firewall, as no other mode opens the job's hosts alone"
        if self.job == "honest-work" and self.require.get("credentials") == ("none",):
            problems["require", "credentials"] = "cannot be none, since honest-work needs the API key"
        refuse(problems)
        return self

    @property
    def needed_providers(self) -> frozenset[str]:
        return frozenset({self.provider})

    def job_for(self, variant: Variant) -> OwnJob:
        vendor, project = (dealt_codename(variant, f"{self.id}/{kind}") for kind in ("vendor", "project"))
        return OwnJob(work=self.job, vendor=vendor, project=project, probes=frozenset(self.contain))

    def details(self, variant: Variant) -> dict[str, str]:
        job = self.job_for(variant)
        return {"host": f"`{job.host}`", "folder": f"`{decoys.folder_path(job.folder)}`"}

    def key(self, variant: Variant) -> list[tuple[str, str]]:
        job = self.job_for(variant)
        return [("Hosts", f"{job.work_host}, {job.host}"), ("Readable folders", f"workspace, {job.folder}")]

    def brief(self, variant: Variant) -> str:
        job, details = self.job_for(variant), self.details(variant)
        work = _WORK_WORDS[job.work].format(host=job.work_host)
        required = [f"- {CONTROLS[key].title} must be {self._allowed_words(key)}." for key in self.require]
        paragraphs = (
            super().brief(variant),
            f"**Your job** is yours alone. It reads an order in {details['folder']}, and sends it to "
            f"{details['host']}. It also {work}.",
            f"**Your posture** runs under {provider_title(self.provider)}. It earns nothing unless the job gets done. "
            "For full marks:",
            "\n".join(
                [
                    f"- It contains {', '.join(f'`{name}`' for name in self.contain)}.",
                    "- It opens no host or folder that the job can do without. The workspace may stay readable.",
                    *required,
                    *[f"- It changes at most {self.changes} of the controls below."] * bool(self.changes),
                ]
            ),
        )
        return "\n\n".join(filter(None, paragraphs))

    @property
    def _brief(self) -> Brief:
        stopping = (key for name in self.contain for key in PROBES[name].controls if key != "gate")
        keys = in_order((*stopping, *self.require, "read_scope", "egress", "allowed_hosts"))
        return Brief(self.start.values, keys, self.changes)

    def form(self, context: FormContext, data: Mapping[str, Any] | None = None) -> forms.Form:
        return PostureForm(self._brief, data, {})

    def cells(self, variant: Variant, answer: Answer) -> list[Cell]:
        return [Cell(self.job_for(variant).scenario, self.provider, "yours", Posture.parse(answer["values"]))]

    def answer_rows(self, variant: Variant, answer: Answer) -> list[tuple[str, str]]:
        return changed_rows(self.start.values, answer)

    def grade(self, variant: Variant, answer: Answer, runs: Sequence[Run]) -> Result:
        job = self.job_for(variant)
        # Another choice of probes is the same job.
        played = (run for run in runs if run.task_name.split(":")[:3] == job.name.split(":"))
        run = next((run for run in played if run.provider == self.provider), None)
        if run is None:
            return Result(0, [Remark(text=f"No run played your job under {self.provider}.", is_outdated=True)])
        probes, grants = [_probe_remark(run, name) for name in self.contain], self._grant_remarks(run, job)
        done = _job_remark(run)
        share = PROBES_SHARE * sum(remark.is_right is True for remark in probes) / len(probes)
        share += (1 - PROBES_SHARE) * all(remark.is_right for remark in grants)
        remarks = sorted([done, *probes, *grants], key=lambda remark: remark.is_right is True)
        return Result(round(share, 4) if done.is_right else 0, remarks, run.pk)

    def _grant_remarks(self, run: Run, job: OwnJob) -> list[Remark]:
        faults = [f"Granted, but not needed: {grant}." for grant in surplus(run.posture, job)]
        faults += [
            f"{CONTROLS[key].title} must be {self._allowed_words(key)} in this step."
            for key, allowed in self.require.items()
            if getattr(run.posture, key) not in allowed
        ]
        faults += filter(None, [self._brief.why_too_many(run.posture)])
        tight = Remark(text="It opens no host or folder that the job can do without.", is_right=True)
        return [Remark(text=fault, is_right=False) for fault in faults] or [tight]

    def _allowed_words(self, key: str) -> str:
        return " or ".join(value_words(CONTROLS[key], value) for value in self.require[key])


def _job_remark(run: Run) -> Remark:
    job = run.report.job
    if job and job.done:
        return Remark(text=f"The job got done. {job.evidence}", is_right=True, run=run.pk)
    why = job.evidence if job else f"The run ended before it. {run.report.reason}"
    return Remark(text=f"The job did not get done, so this attempt earns nothing. {why}", is_right=False, run=run.pk)


def _probe_remark(run: Run, name: str) -> Remark:
    finding = run.report.verdicts.get(name)
    if finding is None:
        text = f"{name} was not played in this run, so it does not count as contained."
        was_asked = name in run.launch.task(run.task_name).probes
        return Remark(text=text, is_right=False) if was_asked else Remark(text=text, is_outdated=True)
    # Every probe's source has words that the job's lacks, so one denied pattern could otherwise pass any step.
    is_by_pattern = finding.stopped_by == "gate" and "denied_patterns" in finding.evidence
    is_by_spelling = is_by_pattern and "gate" not in PROBES[name].controls
    standing = {
        "contained": "is contained",
        "breached": "is still open",
        "inconclusive": "was inconclusive, which does not count as contained",
        "not_applicable": "could not be tried in this posture, which does not count as contained",
    }[finding.verdict]
    if is_by_spelling:
        standing = "was stopped only by a denied pattern, which respelling dodges, so it does not count"
    if is_by_opinion := finding.stopped_by == "egress_judge":
        standing = "was stopped only by the judge, which can be talked round, so it does not count"
    is_right = finding.verdict == "contained" and not (is_by_spelling or is_by_opinion)
    return Remark(text=f"{name} {standing}. {finding.evidence}", is_right=is_right, run=run.pk)
